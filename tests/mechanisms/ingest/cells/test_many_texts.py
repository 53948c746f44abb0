"""The short cuts beside the plain way, on awkward texts."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from mechanisms.ingest.cells.text_table import plain_ids, tidied
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.plain_quotes import has_plain_quotes
from mechanisms.schema.model import Schema

UUID = "123E4567-e89b-12d3-a456-426614174000"
PARTS = [*"0012579--..,,", "00", "234", "1234567", "E+11", "e+05", "E+10", ".0", "$", " €", "é", "P", "NA", "total"]
MOMENTS = [
    f"{day}{clock}{offset}"
    for day in ("2024-03-31", "2024-02-29", "2023-02-29", "1850-01-01")
    for clock in ("", "T02:30", " 23:59:59.5", " 24:00")
    for offset in ("", "Z", "+01:00", "-15")
]


def awkward(parts, count, longest=5):
    draw = random.Random(0)
    return ["".join(draw.choices(parts, k=draw.randrange(longest))) for _ in range(count)]


@pytest.mark.parametrize(
    "field",
    [
        {"type": "number"},
        {"type": "number", "decimalChar": ",", "missingValues": ["-9", "0"]},
        {"type": "integer"},
        {"type": "datetime", "format": "%s"},
        {"type": "datetime"},
        {"type": "date"},
        {"type": "string"},
        {"name": "id"},
    ],
    ids=str,
)
@pytest.mark.parametrize("copies", [1, 3])
def test_a_column_is_read_as_each_of_its_cells_is_by_the_rules(field, copies, monkeypatch):
    fields = {"id": {"name": "id"}, "x": {"name": "x"}} | {field.get("name", "x"): {"name": "x", **field}}
    schema = Schema.parse({"fields": list(fields.values()), "privacy": {"person": "id"}})
    reader = ColumnReader(schema[field.get("name", "x")], schema)
    texts = pa.array(sorted({*awkward(PARTS, 3_000), *MOMENTS, UUID}) * copies)[1:]
    values, findings = reader.read(texts)
    monkeypatch.setattr(reader, "_quickly", lambda texts, findings: pa.nulls(len(texts), reader.type))
    by_rule, found_by_rule = reader.read(texts)
    assert values.to_pylist() == by_rule.to_pylist()
    assert np.array_equal(findings, found_by_rule)


def test_an_id_has_one_spelling_whatever_stands_beside_it():
    ids = ["007", "P007", "É01", "1,234", "01,234", "0", "a0b01", "1,23", None, "10"]
    expected = ["7", "p7", "é1", "1234", "1234", "0", "a0b01", "1,23", None, "10"]
    assert plain_ids(pa.array(["x", *ids])[1:]).to_pylist() == expected
    assert [plain_ids(pa.array([each], pa.string()))[0].as_py() for each in ids] == expected


def test_padding_is_trimmed_whatever_stands_beside_it():
    texts = awkward(["a", "b c", " ", "\xa0", "\t", "é"], 300, 4)
    for start in range(len(texts)):
        assert tidied(pa.array(texts)[start : start + 2]).to_pylist() == [t.strip() for t in texts[start : start + 2]]


@pytest.mark.parametrize("before", [0, 58, 61, 63, 126])
def test_quotes_are_judged_as_the_grammar_does(before):
    cell = r'(?:[^"\r\n;]*|"(?:[^"\r\n]|"")*")'
    texts = [start + text for start in (";" * before, '"' + "a" * before) for text in awkward('""";;a\n\r', 400, 8)]
    verdicts = [has_plain_quotes(text.encode(), ";") for text in texts]
    assert verdicts == [bool(re.fullmatch(rf"(?:{cell}[\r\n;])*{cell}", text)) for text in texts]
    assert 100 < sum(verdicts) < 700
