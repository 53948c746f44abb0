"""Writes an Arrow table as each kind of file."""

import zipfile
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyreadstat
import xlsxwriter
import xlwt

_ODS = """<?xml version="1.0"?><office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
><office:body><office:spreadsheet><table:table table:name="Rows">{}</table:table></office:spreadsheet></office:body
></office:document-content>"""
_GPX = '<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{}</trkseg></trk></gpx>'

csv, parquet = pyarrow.csv.write_csv, pyarrow.parquet.write_table


def _by_duckdb(options, rows, file):
    with duckdb.connect() as db:
        db.register("given", rows).execute(f"COPY given TO '{file}' ({options})")


gzipped_csv = partial(_by_duckdb, "FORMAT csv, COMPRESSION gzip")
json_lines = partial(_by_duckdb, "FORMAT json")
json_array = partial(_by_duckdb, "FORMAT json, ARRAY true")


def _by_readstat(write, rows, file):
    write(rows.to_pandas(), file)


stata = partial(_by_readstat, pyreadstat.write_dta)
spss = partial(_by_readstat, pyreadstat.write_sav)
sas = partial(_by_readstat, pyreadstat.write_xport)


def _zipped(file, contents):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def zipped_csv(rows, file):
    csv(rows, text := pa.BufferOutputStream())
    _zipped(file, {"rows.csv": text.getvalue().to_pybytes()})


def _lines(rows):
    """With the header, and with dates as text."""
    columns = [column.cast(pa.string()) if pa.types.is_date(column.type) else column for column in rows.columns]
    return enumerate([rows.column_names, *zip(*(column.to_pylist() for column in columns), strict=True)])


def xlsx(rows, file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for down, line in _lines(rows):
            sheet.write_row(down, 0, line)


def xls(rows, file):
    sheet = (book := xlwt.Workbook()).add_sheet("Rows")
    for down, line in _lines(rows):
        for across, cell in enumerate(line):
            sheet.write(down, across, cell)
    book.save(file)


def ods(rows, file):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    lines = "".join(f"<table:table-row>{''.join(map(cell, line))}</table:table-row>" for _, line in _lines(rows))
    kind, manifest = "application/vnd.oasis.opendocument.spreadsheet", "<manifest/>"
    _zipped(file, {"mimetype": kind, "META-INF/manifest.xml": manifest, "content.xml": _ODS.format(lines)})


def _points_by_person(rows, point):
    people = {}
    for row in rows.to_pylist():
        people.setdefault(row["person"], []).append(point.format(**row))
    return [(person, "".join(points)) for person, points in people.items()]


def gpx(rows, file):
    point = '<trkpt lat="{latitude}" lon="{longitude}"><time>{time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>'
    _zipped(file, {f"{person}/a.gpx": _GPX.format(points) for person, points in _points_by_person(rows, point)})


def geolife(rows, file):
    people = _points_by_person(rows, "{latitude},{longitude},0,0,0,{time:%Y-%m-%d,%H:%M:%S}\r\n")
    _zipped(file, {f"{person}/Trajectory/a.plt": "header\r\n" * 6 + points for person, points in people})
