import gzip
import io
from collections import Counter
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import check_fit, ingest
from mechanisms.schema.model import Schema
from tests.support.machine import real_data

SCHEMA = {
    "fields": [
        {"name": "id"},
        {"name": "city", "constraints": {"enum": ["Zürich", "Paris"]}},
        {"name": "day", "type": "date"},
        {"name": "paid", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    ],
    "privacy": {"person": "id", "maxRowsPerPerson": 3},
}
HEADER = "id,city,day,paid\n"
CLEAN = HEADER + "0,Zürich,1970-01-02,1.5\n1,Paris,1970-01-03,\n2,Paris,1970-01-04,250\n"
ROWS = [("0", "Zürich", 1, 1.5), ("1", "Paris", 2, None), ("2", "Paris", 3, 250)]


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def many(row, count=20):
    return HEADER + "".join(f"p{number},{row}\n" for number in range(count))


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "excel": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes and carriage returns": CLEAN.replace(",", " | ").replace("\n", "\r"),
    "titles": 'Paid by "city,,,\n\nid,,,\n' + CLEAN + ",,,\n\n",
    "header case": CLEAN.replace(HEADER, ' ID , "City" ,DAY,paid\n'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals and a second header": CLEAN + HEADER + "Total,,,251.5\n",
    "space after quotes": CLEAN.replace("Paris", '"Paris" '),
    "parquet": parquet(
        paid=[1.5, float("nan"), 250],
        id=["0", "1", "2"],
        city=["Zürich", "paris", "Paris"],
        day=[date(1970, 1, day) for day in (2, 3, 4)],
        extra=[[1], [2], []],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_users_save_it_gives_the_same_rows(stored, form):
    assert stored(SAVED[form], SCHEMA)[0] == ROWS


ODD_ROWS = {
    "junk": "x,\x00\x1b,soon,lots\n" * 500,
    "extremes": "x,Paris,9999-12-31,1e999\nx,Paris,0001-01-01,NaN\nx,,,-1e300\n",
    "ambiguous": 'x,Paris,03/04/2024,"1,234"\n' * 500,
    "other decimal mark": 'x,Paris,,"1,5"\nx,Paris,,1.234\n' * 500,
    "huge": f"x,{'é' * 3_000_000},,\n",
    "misshapen": "".join(f"x,{number}\nx,1,2,3,4,{number}\n" for number in range(500)),
    "other separator": "x;Paris;1970-01-01;1\n" * 500,
    "line endings": "x,Paris,,\rx,Paris,,\r\n",
    "forged row in quotes": 'x,"a\n9,Paris,1970-01-01,1\nb",,\n',
    "stray quotes": 'x,5" nail,,\nx,"Big" Apple,,\n',
}


@pytest.mark.parametrize("odd", ODD_ROWS)
def test_one_persons_rows_neither_fail_the_ingest_nor_change_others(stored, odd):
    rows, _ = stored(CLEAN.replace(HEADER, HEADER + ODD_ROWS[odd]), SCHEMA)
    assert [row for row in rows if row[0] != "x"] == ROWS
    assert len(rows) <= len(ROWS) + 3


REFUSED = {
    "latin-1": (CLEAN.encode("latin-1"), "file", "Line 2 is not UTF-8"),
    "utf-16": (CLEAN.encode("utf-16"), "file", "Line 1 is not UTF-8"),
    "open quote": (CLEAN.replace("1,Paris", '1,"Paris'), "file", "line 3 opens a quote"),
    "open quote at the end": (CLEAN + '3,Paris,,"1', "file", "line 5 opens a quote"),
    "paired stray quotes": (HEADER + '1,"a,,\n2,b,,\n3,c",,\n', "file", "line 2 opens a quote"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "file", "cut short"),
    "cut parquet": (SAVED["parquet"][:-20], "file", "cut short"),
    "workbook": (b"PK\x03\x04", "file", "workbook"),
    "empty": ("", "file", "empty"),
    "no rows": (HEADER, "file", "no rows"),
    "unquoted commas": (many("Paris,,1,5"), "file", "4 fields, unlike 20 rows, first at line 2"),
    "absent column": (CLEAN.replace("paid", "cost"), "schema", 'no column "paid".*"cost"'),
    "repeated column": ("id,city,day,paid,paid\n1,,,1,2\n", "schema", r'"paid \(1\)", "paid \(2\)"'),
    "no person": (HEADER + ",Paris,,\n", "schema", "always blank"),
    "ambiguous dates": (many("Paris,03/04/2024,"), "schema", '"day".*"03/04/2024" at line 2.*format'),
    "ambiguous numbers": (many('Paris,,"1,234"'), "schema", '"paid".*"1,234".*decimalChar'),
    "points beside commas": (many('Paris,,"2,5"') + "a,,,1.234\nb,,,2.000\n", "schema", '"1.234".*decimalChar'),
    "wrong type": (many("Paris,,cash"), "schema", '"paid".*"cash".*type'),
    "wrong enum": (many("Oslo,,"), "schema", '"city".*"Oslo".*enum'),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_cause_and_writes_nothing(save, tmp_path, case):
    content, field, message = REFUSED[case]
    with pytest.raises(InputError, match=message) as refusal:
        ingest(save(content), Schema.parse(SCHEMA), tmp_path / "out")
    assert refusal.value.field == field
    assert str(tmp_path) not in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_a_gzip_bomb_is_refused(stored):
    with pytest.raises(InputError, match="unpacks to more than"):
        stored(gzip.compress(CLEAN.encode()) + gzip.compress(b"x,,,\n" * 2_000_000) * 100, SCHEMA)


def test_a_rare_odd_value_of_every_person_is_no_misfit(stored):
    content = many("Oslo,soon,1") + many("Paris,1970-01-01,1").removeprefix(HEADER) * 19
    assert len(stored(content, SCHEMA)[0]) == 60


def test_total_is_kept_where_it_could_be_a_category(stored):
    rows, report = stored("surgery,side,age\nTotal,left,70\nPartial,left,60\n", {"fields": [{"name": "surgery"}]})
    assert rows == [("Total",), ("Partial",)]
    assert 'Kept 1 row with a word such as "Total" in column "surgery"' in report.notes[1]


@pytest.mark.parametrize("sign", ["-", "–", "?"])
def test_a_sign_for_missing_is_no_person(stored, sign):
    rows, report = stored(CLEAN.replace(HEADER, f"{HEADER}{sign},,,{sign}\n"), SCHEMA)
    assert rows == ROWS
    assert "Dropped 1 row with no person, first at line 2." in report.notes


def test_an_id_that_is_a_far_timestamp_does_not_fail_the_ingest(stored):
    content = parquet(id=pa.array([datetime(2024, 3, 4), datetime(9999, 1, 1)], pa.timestamp("ms")), x=[1, 2])
    fields = [{"name": "id", "type": "datetime"}, {"name": "x", "type": "integer"}]
    rows, _ = stored(content, {"fields": fields, "privacy": {"person": "id"}})
    assert rows == [("2024-03-04 00:00:00.000", 1), ("9999-01-01 00:00:00.000", 2)]


def test_check_fit_judges_the_header_alone(save):
    check_fit(save(HEADER.encode() + b'\xff"'), Schema.parse(SCHEMA))
    with pytest.raises(InputError, match='no column "paid"'):
        check_fit(save("id,city,day\n"), Schema.parse(SCHEMA))


def test_the_notes_tell_every_loss(stored):
    notes = "\n".join(stored(CLEAN + ",Paris,,\n3,Paris\n" + "4,Oslo,soon,\n" * 4, SCHEMA)[1].notes)
    for told in (
        "Read 8 rows",
        "1 row with no person, first at line 5",
        "4 fields, first at line 6",
        '"Oslo" at line 7',
        '"soon" at line 7',
        "such as 250.0, will be clamped",
        "Dropped 1 row of 1 person",
        "Kept 6 rows of 4 people",
    ):
        assert told in notes


def test_the_cap_owes_nothing_to_file_order_or_other_people(stored):
    lines = [f"p{person},Paris,,{paid}\n" for person in range(200) for paid in range(10)]
    rows, _ = stored(HEADER + "".join(lines), SCHEMA)
    without_first, _ = stored(HEADER + "".join(reversed(lines[10:])), SCHEMA)
    assert set(Counter(row[0] for row in rows).values()) == {3}
    assert set(without_first) == {row for row in rows if row[0] != "p0"}
    assert all(35 < kept < 85 for kept in Counter(row[3] for row in rows).values())


def test_the_cap_keeps_repeated_rows_in_proportion(stored):
    rows, _ = stored(many("Paris,,1", 200) + many("Paris,,2", 200).removeprefix(HEADER) * 9, SCHEMA)
    assert 35 < sum(row[3] == 1 for row in rows) < 85


def test_a_person_is_capped_across_appended_files(stored):
    _, first = stored(CLEAN + "x,Paris,,1\n" * 3, SCHEMA)
    rows, _ = stored(HEADER + "x,Paris,,2\n" * 3 + "y,,,\n", SCHEMA, first.partitions)
    assert Counter(row[0] for row in rows) == {"0": 1, "1": 1, "2": 1, "x": 3, "y": 1}


def test_a_person_lies_in_one_partition(stored, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 50)
    rows, report = stored(many("Paris,,1", 100) + many("Paris,,2", 100).removeprefix(HEADER), SCHEMA)
    files = [pq.ParquetFile(path) for path in report.partitions]
    assert (len(rows), len(files)) == (200, 4)
    assert sum(len(set(file.read()["id"].to_pylist())) for file in files) == 100
    assert files[0].metadata.metadata[b"stoa.format"] == b"1"


def test_parquet_values_keep_their_meaning_whatever_the_spelling(stored):
    content = parquet(x=[1.234], at=pa.array([datetime(1970, 1, 1, 1, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")))
    fields = [{"name": "x", "type": "number", "decimalChar": ","}, {"name": "at", "type": "datetime"}]
    assert stored(content, {"fields": fields})[0] == [(1.234, 3600)]


@pytest.mark.parametrize(
    ("name", "rows"),
    list(
        {
            "acs": 27253,
            "adult": 48842,
            "bank": 45211,
            "blood": 748,
            "cdnow": 52106,
            "magic": 19020,
            "mushroom": 8124,
            "nursery": 12960,
        }.items()
    ),
)
def test_real_tables_are_read_whole(tmp_path, name, rows):
    source, schema = real_data(f"tables/{name}")
    report = ingest(source, Schema.parse(schema.read_text()), tmp_path)
    assert pq.read_metadata(report.partitions[0]).num_rows == rows
    assert not [note for note in report.notes if note.startswith("Column")]


def test_a_partition_holds_no_text_of_another_partitions_people(tmp_path, monkeypatch):
    """An erasure rewrites only the partition that has the person."""
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 500)
    schema = Schema.parse({"fields": [{"name": "id"}, {"name": "illness"}], "privacy": {"person": "id"}})
    file = tmp_path / "table.csv"
    file.write_text("id,illness\n" + "".join(f"p{n},{'cold' if n else 'rare'}\n" for n in range(2_000)))

    def holders(folder):
        paths = ingest(file, schema, tmp_path / folder).partitions
        columns = [pq.read_table(path, read_dictionary=["illness"])["illness"].chunk(0) for path in paths]
        return sum("rare" in column.dictionary.to_pylist() for column in columns)

    assert holders("own") == 1
    monkeypatch.setattr("mechanisms.ingest.tables.storing._with_own_texts_alone", lambda column: column)
    assert holders("careless") == 4


@pytest.mark.parametrize("person", ["id", None])
def test_rows_staged_in_many_runs_are_stored_as_from_one(person, tmp_path, monkeypatch):
    fields = [{"name": "id"}] * bool(person) + [{"name": "n", "type": "integer"}, {"name": "kind"}]
    privacy = {"person": person, "maxRowsPerPerson": 20} if person else {"eachRowIsAPerson": True}
    schema, file = Schema.parse({"fields": fields, "privacy": privacy}), tmp_path / "table.csv"
    rows = (f"p{n * n % 97},{'x' if n % 500 == 499 else n},{n % 3 if n < 1_000 else n}\n" for n in range(2_000))
    file.write_text("id,n,kind\n" + "".join(rows))

    def stored_from(folder):
        first = ingest(file, schema, tmp_path / folder / "1")
        report = ingest(file, schema, tmp_path / folder / "2", first.partitions)
        return report.notes, [pq.read_table(path) for path in report.partitions]

    whole = stored_from("whole")
    monkeypatch.setattr("mechanisms.ingest.formats.csv_table.CELLS_A_BATCH", 200)
    monkeypatch.setattr("mechanisms.ingest.tables.rows._BYTES_A_RUN", 10_000)
    assert stored_from("runs") == whole
