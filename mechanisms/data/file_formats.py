"""Telling a provider's file by its content, and opening it as columns of text."""

import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from mechanisms.data.csv_table import CsvTable
from mechanisms.data.parquet_table import ParquetTable
from mechanisms.data.schema import Schema
from mechanisms.data.sheet_table import SheetTable
from mechanisms.data.source import Source
from mechanisms.data.text_lines import first_bytes, is_gzip
from mechanisms.data.text_table import MAX_FILE_BYTES, TextTable
from mechanisms.data.track_table import TrackTable
from mechanisms.errors import InputError

QUICK_WORKBOOK_BYTES = 5 * 10**6
_WORKBOOK = "xl/workbook.xml"
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"  # the fifth byte tells Parquet from a column named PAR1
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|gpx\s|gpx>|!DOCTYPE|!--)")
_OTHER_WORKBOOK = (
    'The file is an .xls, .xlsb or .ods workbook, or has a password. Save it as .xlsx with none, or as "CSV UTF-8".'
)


def open_by_header(source: Source, names: list[str], schema: Schema | None) -> TextTable:
    """The header is the row that comes nearest to `names`, or with none, a guess. Of text, no more is read."""
    try:
        size, start = source.path.stat().st_size, first_bytes(source.path, 100)
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.", "file") from None
    if size > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than {MAX_FILE_BYTES / 1e9:.0f} GB. Upload it in parts.", "file")
    if start.startswith(_XLS):
        raise InputError(_OTHER_WORKBOOK, "file")
    if start.startswith((_ZIP, _PARQUET)) and is_gzip(source.path):
        raise InputError("The file is a workbook, a zip or Parquet inside gzip. Upload it without the gzip.", "file")
    if start.startswith(_PARQUET):
        return ParquetTable(source.path, schema, source.progress)
    person = schema.person if schema else None
    if _XML.match(start):
        return TrackTable(source.path, None, person, source.progress)
    if not start.startswith(_ZIP):
        return CsvTable(source, names, schema)
    members = _members(source.path)
    held = {member.filename for member in members}
    if _WORKBOOK in held:
        return SheetTable(source, members, names, schema)
    if "xl/workbook.bin" in held or held >= {"mimetype", "content.xml"}:
        raise InputError(_OTHER_WORKBOOK, "file")
    return TrackTable(source.path, members, person, source.progress)


def is_large_workbook(path: Path) -> bool:
    """A workbook gives its header only once a whole sheet is read, which takes long in a large one."""
    sizes = (
        {member.filename: member.file_size for member in _members(path)}
        if first_bytes(path, 4) == _ZIP and not is_gzip(path)
        else {}
    )
    return _WORKBOOK in sizes and sum(sizes.values()) > QUICK_WORKBOOK_BYTES


def _members(path: Path) -> list[ZipInfo]:
    try:
        with ZipFile(path) as archive:
            return archive.infolist()
    except (BadZipFile, ValueError, NotImplementedError):
        raise InputError("The zip or workbook is cut short or damaged. Save it again.", "file") from None
