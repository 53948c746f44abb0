"""A table and a mobility file, saved again in each way that people do, as `stoa inspect` shows them."""

import csv
import gzip
import json
import re
from datetime import date, datetime

import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from tests.mechanisms.ingest.saving import as_csv, as_parquet, as_workbook

SHOPS = ["Leeds", "Zürich", "York"]
TABLE = [["customer", "shop", "visited", "paid", "items"]] + [
    [f"{n % 7:03}", SHOPS[n % 3], date(2024, n % 12 + 1, n + 8), n * 237.25 + 0.5, None if n == 4 else n % 5]
    for n in range(12)
]
RECORDS = [["user", "time", "lat", "lon", "mode"]] + [
    [f"u{n % 3}", datetime(2024, 3, n + 8, 2 * n, 15), (4070 + n) / 100, (-73901 - 10 * n) / 1000, mode]
    for n, mode in enumerate(["bus", "vélo", None] * 4)
]
SCHEMAS = {
    "table": {
        "fields": [
            {"name": "customer"},
            {"name": "shop", "constraints": {"enum": SHOPS}},
            {"name": "visited", "type": "date", "format": "%d/%m/%Y"},
            {"name": "paid", "type": "number"},
            {"name": "items", "type": "integer"},
        ],
        "privacy": {"person": "customer"},
    },
    "mobility": {
        "fields": [
            {"name": "user"},
            {"name": "time", "type": "datetime", "format": "%d/%m/%Y %H:%M"},
            {"name": "lat", "type": "number"},
            {"name": "lon", "type": "number"},
            {"name": "mode", "constraints": {"enum": ["bus", "vélo"]}},
        ],
        "privacy": {"person": "user"},
        "mobility": {"time": "time", "latitude": "lat", "longitude": "lon", "mode": "mode", "timezone": "Asia/Tokyo"},
    },
}
FILES = {"table": TABLE, "mobility": RECORDS}


def dates(pattern):
    def spell(cell):
        return cell.strftime(pattern + " %H:%M" * isinstance(cell, datetime)) if isinstance(cell, date) else cell

    return spell


def german(cell):
    return f"{cell:,}".translate(str.maketrans(",.", ".,")) if isinstance(cell, float) else dates("%d.%m.%Y")(cell)


def shouted(cell):
    return cell.upper() if cell in (*SHOPS, "bus", "vélo") else cell


WAYS = {
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "pipes and quotes": lambda rows: as_csv(rows, delimiter="|", quoting=csv.QUOTE_ALL),
    "German": lambda rows: as_csv(rows, german, delimiter=";"),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "Parquet": as_parquet,
    "byte-order mark": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "cp1252": lambda rows: as_csv(rows).encode("cp1252"),
    "utf-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "title": lambda rows: as_csv([["Export of May", *[""] * 4], [], *rows]),
    "second header": lambda rows: as_csv([["", "Who", "When", "What", "What"], *rows]),
    "full second header": lambda rows: as_csv([["Q1", "Q2", "Q3", "Q4", "Q5"], *rows]),
    "blank rows": lambda rows: as_csv([*rows[:3], [], [""] * 5, *rows[3:], []]),
    "stray spaces": lambda rows: as_csv(rows, lambda cell: f" {'' if cell is None else cell}\xa0"),
    "upper-case header": lambda rows: as_csv([[name.upper() for name in rows[0]], *rows[1:]]),
    "upper-case categories": lambda rows: as_csv(rows, shouted),
    "day first": lambda rows: as_csv(rows, dates("%d/%m/%Y")),
    "month names": lambda rows: as_csv(rows, dates("%b %d, %Y")),
    "NULL": lambda rows: as_csv(rows, lambda cell: "NULL" if cell is None else cell),
    "workbook": lambda rows: as_workbook({"Data": [["Export of May"], [], *rows], "Empty": []}, corner=(1, 1)),
}
GUESSED = ("German", "Parquet", "title", "second header", "full second header", "day first", "NULL", "workbook")
CASES = [(kind, way, True) for kind in FILES for way in WAYS] + [("table", way, False) for way in GUESSED]
CASES += [("mobility", way, False) for way in ("German", "second header", "day first")]
_clean = {}


@pytest.fixture
def inspect(save):
    def run(content, schema=None, *options):
        given = ["--schema", str(save(json.dumps(schema)))] if schema else []
        return CliRunner().invoke(stoa, ["inspect", str(save(content)), *given, *options])

    return run


def shown(result):
    assert result.exit_code == 0, result.output
    return re.sub(r"  Read the (sheet|text) .*\n", "", result.output).lower()


@pytest.mark.parametrize(("kind", "way", "declared"), CASES)
def test_a_file_saved_another_way_shows_the_same(inspect, kind, way, declared):
    rows, schema = FILES[kind], SCHEMAS[kind] if declared else None
    if (kind, declared) not in _clean:
        _clean[kind, declared] = shown(inspect(as_csv(rows), schema))
    assert "read 12 rows" in _clean[kind, declared]
    options = ["--encoding", way] if way in ("cp1252", "utf-16") else []
    assert shown(inspect(WAYS[way](rows), schema, *options)) == _clean[kind, declared]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (as_csv(TABLE).encode("cp1252"), [], ["Line 3 is not UTF-8", "--encoding"]),
        (as_csv(TABLE).encode("utf-16"), [], ["not UTF-8", "--encoding"]),
        (as_csv(TABLE), ["--encoding", "utf-16"], ["not UTF-16", "--encoding"]),
        (as_csv(TABLE), ["--encoding", "zip"], ["not a known encoding", "cp1252"]),
        ("shop,visited\nYork,03/04/2024\nYork,05/06/2024\n", [], ['"visited"', "03/04/2024", "format"]),
    ],
    ids=["cp1252", "utf-16", "wrong pick", "no encoding", "day or month"],
)
def test_what_is_ambiguous_gets_a_question(inspect, content, options, words):
    output = inspect(content, None, *options).output
    assert all(word in output for word in words), output


def test_a_first_row_with_one_odd_word_is_not_taken_for_the_header(inspect):
    assert "read 4 rows" in shown(inspect("town,age\nYork,unknown\nLeeds,31\nYork,45\nHull,27\n"))
