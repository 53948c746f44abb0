"""Zips, JSON, the older workbooks, and the formats that are refused by their names."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import tempfile
from datetime import date

import pyarrow as pa
import pytest
import xlwt
from pyarrow import feather, orc

from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.partitioning import check_fit
from mechanisms.schema.model import Schema
from tests.mechanisms.ingest.formats.test_sources import texts, zipped
from tests.mechanisms.ingest.saving import as_csv, as_parquet, as_workbook

NAMES = ["who", "town", "day", "paid"]
TABLE = [NAMES, ["a", "Zürich", date(1970, 1, 2), 1.234], ["b", "Rye", date(1970, 1, 3), None]]
TYPES = ["string", "string", "date", "number"]
SCHEMA = {"fields": [{"name": n, "type": t} for n, t in zip(NAMES, TYPES, strict=True)], "privacy": {"person": "who"}}
ROWS = [("a", "Zürich", 1, 1.234), ("b", "Rye", 2, None)]
CSV = as_csv(TABLE)
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in TABLE[1:]]
JSON_LINES = "".join(json.dumps(record, default=str, ensure_ascii=False) + "\n" for record in RECORDS)


def as_xls(rows):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet, day = book.add_sheet("Data"), xlwt.easyxf(num_format_str="DD/MM/YY")
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            sheet.write(down, across, cell, *[day] * isinstance(cell, date))
    book.save(out)
    return out.getvalue()


def as_ods(rows):
    kinds = {
        str: '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>',
        float: '<table:table-cell office:value-type="float" office:value="{}"/>',
        date: '<table:table-cell office:value-type="date" office:date-value="{}"/>',
        type(None): "<table:table-cell/>",
    }
    cells = ("".join(kinds[type(cell)].format(cell) for cell in row) for row in rows)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<office:document-content><table:table table:name="Data">{table}</table:table>'
            "</office:document-content>",
        }
    )


BESIDE = {"__MACOSX/out/._a.csv": "\0", ".DS_Store": "\0", "out/": "", "README.txt": "Hi", "guide.pdf": "%PDF-1.4"}
SAVED = {
    "zipped text": lambda: zipped({"out/a.csv": CSV, **BESIDE}),
    "zipped text with no ending": lambda: zipped({"export": CSV, "README": "Hi"}),
    "zipped gzip": lambda: zipped({"a.csv.gz": gzip.compress(CSV.encode())}),
    "zipped workbook": lambda: zipped({"a.xlsx": as_workbook({"Data": TABLE}), "~$a.xlsx": "\0"}),
    "zipped Parquet": lambda: zipped({"a.parquet": as_parquet(TABLE), "a.schema.json": "{}"}),
    "gzipped Parquet": lambda: gzip.compress(as_parquet(TABLE)),
    "JSON Lines": lambda: JSON_LINES,
    "JSON Lines from Windows": lambda: "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "JSON Lines below a comment": lambda: "# Visits, May\n" + JSON_LINES,
    "gzipped JSON Lines": lambda: gzip.compress(JSON_LINES.encode()),
    "JSON array": lambda: "\ufeff" + json.dumps(RECORDS, default=str, indent=2),
    "xls": lambda: as_xls(TABLE),
    "ods": lambda: as_ods(TABLE),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_container_gives_the_same_columns_and_rows(save, stored, form):
    assert [(field.name, field.type) for field in propose(save(SAVED[form]())).schema.fields] == list(
        zip(NAMES, TYPES, strict=True)
    )
    assert stored(SAVED[form](), SCHEMA)[0] == ROWS


def test_several_tables_in_a_zip_get_a_question_that_sheet_answers(save):
    path = save(zipped({"x/may.csv": "n\n5\n", "x/more.xlsx": as_workbook({"June": [["n"], [6]], "July": [["n"]]})}))
    with pytest.raises(InputError, match=r'several files.*"x/may.csv", "x/more.xlsx"\? .*--sheet'):
        open_table(Source(path), None)
    with pytest.raises(InputError, match=r'several sheets.*as "x/more.xlsx/June"'):
        open_table(Source(path, sheet="more.xlsx"), None)
    for pick, value in (("May.csv", "5"), ("x/may.csv", "5"), ("x/more.xlsx/June", "6")):
        assert texts(open_table(Source(path, sheet=pick), None)) == [(2, value)]


@pytest.mark.parametrize("packed", [lambda text: text, gzip.compress], ids=["once", "twice"])
def test_a_zip_is_limited_by_its_own_size_however_often_it_was_packed(stored, monkeypatch, packed):
    content = zipped({"a.csv": packed(b"n\n" + b"1\n" * 2_000_000)})
    monkeypatch.setattr("mechanisms.ingest.cells.text_table.FREE_UNPACKED_BYTES", 0)
    monkeypatch.setattr(
        "mechanisms.ingest.cells.text_table.MAX_EXPANSION", 500 if packed is not gzip.compress else 2_000
    )
    with pytest.raises(InputError, match="unpacks to more than"):
        stored(content, {"fields": [{"name": "n"}]})


def test_no_unpacked_copy_outlives_its_table(save, stored, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    stored(zipped({"a.csv": CSV}), SCHEMA)
    with pytest.raises(InputError, match=r'In "a.pdf" in the zip: .*PDF'):
        propose(save(zipped({"a.pdf": "%PDF-1.4"})))
    assert not list(scratch.iterdir())


def test_a_large_zip_is_left_to_a_worker(save, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.formats.recognising.QUICK_WORKBOOK_BYTES", 10)
    assert not check_fit(save(zipped({"a.csv": CSV})), Schema.parse(SCHEMA))


ODD_RECORDS = {
    "other types": '{"who": "x", "town": [1], "day": {"a": true}, "paid": "much"}\n' * 300,
    "other keys": json.dumps({"who": "x", **{f"key {at}": at for at in range(6_000)}}) + "\n",
    "huge numbers": '{"who": "x", "paid": 1e999, "town": 123456789012345678901234567890}\n',
    "deep": '{"who": "x", "town": ' + '{"a": ' * 5_000 + "1" + "}" * 5_001 + "\n",
    "cut short": '{"who": "x", "town": "Ely\n',
    "a key twice": '{"who": "x", "paid": 1, "paid": 2, "": 3, "\\u0000": 4}\n',
    "half a letter": '{"who": "x", "town": "\\ud800"}\n',
}


@pytest.mark.parametrize("odd", ODD_RECORDS)
def test_one_persons_records_neither_fail_the_ingest_nor_change_others(stored, odd):
    assert [row for row in stored(ODD_RECORDS[odd] + JSON_LINES, SCHEMA)[0] if row[0] != "x"] == ROWS


def test_keys_match_in_any_order_case_and_depth(stored, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.formats.json_records._BLOCK_LENGTH", 10)
    content = '{"age": 30}\n{"Home": {"town": "Ely"}, "AGE": "31"}\n{"name": "Total", "age": 61}\n'
    schema = {"fields": [{"name": "home.town"}, {"name": "age", "type": "integer"}]}
    assert stored(content, schema)[0] == [(None, 30), ("Ely", 31)]
    with pytest.raises(InputError, match='no column "aeg"'):
        stored(content, {"fields": [{"name": "aeg"}]})


def test_a_key_of_one_person_is_not_proposed_as_a_public_name(save):
    content = "".join(json.dumps({"age": at, "tags": ["a"], "friends": {f"p{at}": 1}}) + "\n" for at in range(30))
    assert [field.name for field in propose(save(content)).schema.fields] == ["age"]


def written(write):
    write(pa.table({"n": [1, 2]}), out := io.BytesIO())
    return out.getvalue()


def database():
    with sqlite3.connect(":memory:") as db:
        db.execute("CREATE TABLE t (n)")
        return db.serialize()


def tarred():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return out.getvalue()


OTHERS = [
    ("PDF", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"),
    ("Word", zipped({"word/document.xml": ""})),
    ("Word", b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le").ljust(64, b"\0")),
    ("password", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le").ljust(64, b"\0")),
    ("OpenDocument text", zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": ""})),
    ("Numbers", zipped({"Index/Document.iwa": ""})),
    ("SQLite", database()),
    ("Access", b"\0\1\0\0Standard ACE DB\0" + bytes(99)),
    ("RDS", gzip.compress(b"X\n\0\0\0\3\0\4")),
    ("RData", gzip.compress(b"RDX3\nX\n\0\0\0\3")),
    ("Feather", written(feather.write_feather)),
    ("ORC", written(orc.write_table)),
    ("Avro", b"Obj\1\4\x14avro.codec"),
    ("HDF5", b"\x89HDF\r\n\x1a\n\0"),
    ("bz2", bz2.compress(CSV.encode())),
    ("xz", lzma.compress(CSV.encode())),
    ("zstd", pa.compress(CSV.encode(), "zstd", asbytes=True)),
    ("7z", b"7z\xbc\xaf\x27\x1c\0\4"),
    ("RAR", b"Rar!\x1a\7\1\0"),
    ("tar", tarred()),
    ("PNG", b"\x89PNG\r\n\x1a\n\0"),
    ("JPEG", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
    ("HTML", b"<!DOCTYPE html>\n<html><table>"),
    ("HTML", b'<table border="1"><tr><td>'),
    ("XML", b'<?xml version="1.0"?><!-- <gpx> --><rows><row/></rows>'),
    ("KML", b'<?xml version="1.0"?>\n<kml xmlns="x">'),
    ("GeoJSON", b'{"type": "FeatureCollection", "features": []}'),
    ("GeoJSON", b'{"features": [{"geometry": {"coordinates": [1, 2'),
    ("JSON document", b'{"data": [{"n": 1}, {"n": 2}]}'),
    ("JSON document", json.dumps({"data": [{"n": 1}]}, indent=1).encode()),
    ("JSON document", b'{"n": {"0": 1, "1": 2}}'),
    ("shapefile", zipped({"a.shp": "", "a.dbf": ""})),
    ("DBF", b"\3\x7c\6\1\2\0\0\0\x41\0\5\0" + bytes(20)),
    ("pickle", pickle.dumps(TABLE)),
    ("unknown binary", b"\7\7\0\0\x99" * 9),
]


@pytest.mark.parametrize(("name", "content"), OTHERS, ids=[name for name, _ in OTHERS])
def test_another_format_is_refused_by_its_name(save, name, content):
    with pytest.raises(InputError, match=f"The file is .*{name}") as refusal:
        propose(save(content))
    assert refusal.value.field == "file"


@pytest.mark.parametrize(
    "name", ["BMI", "ID3", "MZ", "ORC", "PAR1", "RIFF", "GIF89a", "BZh", "<TICKER>", "[id]", "(n)"]
)
def test_a_header_that_starts_as_another_format_does_is_a_header(save, name):
    assert open_table(save(f"{name},age\n1,2\n3,\0\n"), None).names == [name, "age"]
