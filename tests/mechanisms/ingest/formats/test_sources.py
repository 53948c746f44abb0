"""Workbooks, Unix times, and the quick ways of reading, which must agree with the slow ones."""

import gzip
import io
from datetime import date, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import as_text
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.formats.sheet_cells import read_sheet
from mechanisms.schema.model import Schema
from tests.mechanisms.ingest.saving import as_workbook


def texts(table):
    batches = table.batches(table.names)
    return [row for b in batches for row in zip(*(c.to_pylist() for c in (b.lines, *b.columns)), strict=True)]


def zipped(members):
    out = io.BytesIO()
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def test_a_cell_is_read_by_itself_whatever_its_column_holds(stored):
    rows = [
        ["id", "size", "code", "paid"],
        [7.0, 3.0, 1.234, 1.234],
        ["008", "3", date(2024, 3, 4), "1.234"],
        [123456789012345, 3, True, 1e-12],
        ["x", 3, datetime(2024, 3, 4, 5, 6), 0.1 + 0.2],
    ]
    fields = [{"name": "id"}, {"name": "size", "type": "integer"}, {"name": "code"}]
    fields.append({"name": "paid", "type": "number", "decimalChar": ","})
    kept = {}
    for part in (rows[:3], [rows[0], *rows[2:]]):
        found, _ = stored(as_workbook({"Data": part}), {"fields": fields, "privacy": {"person": "id"}})
        kept |= {row[0]: row[1:] for row in found}
    assert kept == {
        "7": (3, "1.234", 1.234),
        "8": (3, "2024-03-04", 1234),
        "123456789012345": (3, "true", 1e-12),
        "x": (3, "2024-03-04 05:06:00", 0.3),
    }


def with_cell(cell):
    """A workbook of three people's days, in which the second one's is this XML. Style 1 is a date's."""
    days = [["id", "day"], ["a", date(1970, 1, 2)], ["x", date(1970, 1, 1)], ["b", date(1970, 1, 3)]]
    with ZipFile(io.BytesIO(as_workbook({"Data": days}))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    before, after = members["xl/worksheets/sheet1.xml"].split(b'<c r="B3" s="1"><v>25569</v></c>')
    return zipped(members | {"xl/worksheets/sheet1.xml": before + cell.encode() + after})


ODD_CELLS = {
    "far before the calendar": '<c r="B3" s="1"><v>-999999999999</v></c>',
    "the same by a formula": '<c r="B3" s="1" t="n"><f>-10^300</f><v>-1.0000000000000001E+300</v></c>',
    "a new kind of error": '<c r="B3" t="e"><f t="shared" si="0"/><v>#SPILL!</v></c>',
    "past the last column that is read": '<c r="HZZ3"><v>1</v></c>',
}


@pytest.mark.parametrize("odd", ODD_CELLS)
def test_one_persons_cell_neither_fails_a_workbook_nor_changes_others(stored, odd):
    schema = {"fields": [{"name": "id"}, {"name": "day", "type": "date"}], "privacy": {"person": "id"}}
    assert stored(with_cell(ODD_CELLS[odd]), schema)[0] == [("a", 1), ("b", 2), ("x", None)]


def test_an_odd_cell_is_mended_wherever_a_piece_of_the_sheet_ends(save, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.formats.sheet_cells._BYTES_AT_ONCE", 7)
    cells = read_sheet(save(with_cell(ODD_CELLS["far before the calendar"])), "")
    assert cells["1"].to_pylist() == ["day", "1970-01-02", "-999999999999", "1970-01-03"]


def test_a_formulas_text_is_not_taken_for_an_error(save):
    table = open_table(save(with_cell('<c r="B3" t="str"><f>A1</f><v>#1 fan</v></c>')), None)
    assert texts(table)[1] == (3, "x", "#1 fan")


@pytest.mark.parametrize("saved", [",age,paid\n,30,5\n,Total,5\n", "workbook"])
def test_totals_are_dropped_from_a_table_with_a_margin(stored, saved):
    book = as_workbook({"Data": [["age", "paid"], [30, 5], ["Total", 5]]}, corner=(0, 2))
    fields = [{"name": "age", "type": "integer"}, {"name": "paid", "type": "number"}]
    rows, report = stored(book if saved == "workbook" else saved, {"fields": fields})
    assert rows == [(30, 5)]
    assert "Dropped 1 row of totals" in " ".join(report.notes)


def test_several_sheets_get_a_question_that_lists_those_with_cells(save):
    sheets = {"May": [["n"], [5]], "Empty": [], "June": [["n"], [6]], "Lists": [["a"]]}
    path = save(as_workbook(sheets, corner=(0, 1), hidden=["Lists"]))
    with pytest.raises(InputError, match=r'several sheets.*"May", "June"\? .*--sheet'):
        open_table(Source(path), None)
    table = open_table(Source(path, sheet="june"), None)
    assert (table.names, texts(table)) == (["column 1", "n"], [(2, "", "6")])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: zipped({"xl/workbook.xml": " " * 10**6}), "unpacks to more than"),
        (lambda: zipped({"mimetype": "spreadsheet", "content.xml": ""}), "damaged"),
        (lambda: b"\xd0\xcf\x11\xe0 and so on", "damaged"),
        (lambda: as_workbook({"Data": [["n"], *[[]] * 10**6, [None] * 16_000 + [1]]}), "stray cells"),
    ],
    ids=["zip bomb", "ods", "xls", "far cell"],
)
def test_a_workbook_past_a_limit_or_damaged_is_refused(save, monkeypatch, content, cause):
    monkeypatch.setattr("mechanisms.ingest.cells.text_table.FREE_UNPACKED_BYTES", 0)
    with pytest.raises(InputError, match=cause):
        open_table(save(content()), None)


def test_a_workbook_reads_codes_ids_and_huge_numbers_as_text_would(save):
    fields = [{"name": "id", "type": "number"}, {"name": "x", "type": "number"}]
    schema = Schema.parse({"fields": fields, "privacy": {"person": "id"}, "missingValues": ["99.999"]})
    book = as_workbook({"Data": [["id", "x"], [1.234, 1.234], [2, 99.999], [3, -999_999_999_999]]})
    rows = [row[1:] for row in texts(open_table(save(book), schema))]
    assert rows == [("1.234", "1.2340"), ("2", "99.999"), ("3", "-999999999999")]


def test_a_gzipped_track_is_read(save):
    track = '<gpx><trk><trkseg><trkpt lat="1" lon="2"><time>2024-03-04T05:06:07Z</time></trkpt></trkseg></trk></gpx>'
    assert texts(open_table(save(gzip.compress(track.encode())), None))[0][-3:] == ("2024-03-04T05:06:07Z", "1", "2")


@pytest.mark.parametrize(("pattern", "text"), [("%s", "1709528767"), ("%s", "1709528767.9"), ("%Q", "1709528767900")])
def test_unix_time_is_read_by_its_format_and_published_as_iso(pattern, text):
    schema = Schema.parse({"fields": [{"name": "at", "type": "datetime", "format": pattern}]})
    assert ColumnReader(schema["at"], schema).read(pa.array([text]))[0].to_pylist() == [1709528767]
    assert schema.public()["at"].time_format is None


def test_plain_lines_are_read_as_the_rules_for_rows_would(save):
    cells = st.sampled_from(["", " ", "1", " a", "a", "b", "Total", '"x,y"', '"q""q"', ' "s"', '"t"u', 'v"', '"\n"'])
    lines = st.tuples(st.lists(cells, min_size=2, max_size=2) | st.lists(cells), st.sampled_from(["\n", "\r\n", "\r"]))
    schema = Schema.parse({"fields": [{"name": "a"}, {"name": "b"}]})

    def outcome(path, slowly):
        table = open_table(path, schema)
        if slowly:
            table._plain_columns = lambda block, names: None
        try:
            return texts(table), table.notes()
        except InputError as error:
            return str(error)

    @settings(max_examples=100, deadline=None)
    @given(st.lists(lines, max_size=3))
    def check(rows):
        path = save("a,b\n" + "".join(",".join(row) + ending for row, ending in rows))
        assert outcome(path, slowly=False) == outcome(path, slowly=True)

    check()


@pytest.mark.parametrize("field", [{"type": "number"}, {"type": "number", "decimalChar": ","}, {"type": "integer"}])
def test_quick_numbers_are_those_of_the_rules(field):
    schema = Schema.parse({"fields": [{"name": "x", **field}], "missingValues": ["-99"]})
    reader = ColumnReader(schema["x"], schema)
    spellings = [f"{a}{mark}{b}" for a in ("0", "-1", "012", "1234") for mark in ".," for b in ("5", "500", "5001")]
    values, findings = reader.read(pa.array(spellings))
    assert list(zip(values.to_pylist(), findings, strict=True)) == [reader._read_one(text) for text in spellings]
    typed = ColumnReader(schema["x"], schema, typed=True)
    for column in (pa.array([1.234, 2.5, -99.0, None, 1e300, float("nan"), float("inf")]), pa.array([3, -99, None])):
        assert typed.read(column)[0] == typed.read(as_text(column))[0]
