"""Telling a provider's file by its content, and opening it as columns of text."""

import re
import shutil
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from mechanisms.errors import InputError
from mechanisms.ingest.cells.made_columns import MadeColumns, columns_of
from mechanisms.ingest.cells.source import UTF_8, File, Source, as_source
from mechanisms.ingest.cells.text_table import MAX_FILE_BYTES, TextTable, size_limit
from mechanisms.ingest.formats import refused
from mechanisms.ingest.formats.archives import list_members, pick_table, unpack_gzip, unpack_member
from mechanisms.ingest.formats.csv_table import CsvTable
from mechanisms.ingest.formats.folder_table import FolderTable
from mechanisms.ingest.formats.json_table import JsonTable
from mechanisms.ingest.formats.parquet_table import ParquetTable
from mechanisms.ingest.formats.sheet_table import SheetTable, is_workbook
from mechanisms.ingest.formats.statistics_table import StatisticsTable, statistics_format
from mechanisms.ingest.formats.text_lines import first_bytes, is_gzip
from mechanisms.ingest.formats.track_table import TrackTable, is_track
from mechanisms.schema.model import Schema
from mechanisms.wording import quoted

QUICK_WORKBOOK_BYTES = 5 * 10**6  # more finds misfits sooner, and keeps the provider waiting for the answer
_START_BYTES = 8_192
ZIP, OFFICE = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"  # the fifth byte tells Parquet from a column named PAR1
# Comments or a title may stand above JSON Lines.
_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*["}]|(?:(?:#|//)[^\n]*\n|(?!#|//)[^\n,;|\t"]*\n){1,10}\{\s*"[^"]+"\s*:')


def open_table(source: File, schema: Schema | None) -> TextTable:
    return open_columns(source, [field.name for field in schema.fields] if schema else [], schema)


def open_columns(source: File, names: list[str], schema: Schema | None = None) -> TextTable:
    made = {field.name: columns_of(field) for field in (schema.fields if schema else ()) if field.made_from}
    needed = list(dict.fromkeys(column for name in names for column in made.get(name, [name])))
    table = open_by_header(as_source(source), needed, schema)
    table.require(needed)
    return MadeColumns(table, schema) if schema and made.keys() & names else table


def open_by_header(source: Source, names: list[str], schema: Schema | None) -> TextTable:
    """The header is the row that comes nearest to `names`, or with none, a guess. Of text, no more is read."""
    if source.files:
        return FolderTable(source, lambda file: open_by_header(file, names, schema), schema)
    try:
        size, start = source.path.stat().st_size, first_bytes(source.path, _START_BYTES)
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.", "file") from None
    if size > size_limit(source):
        raise InputError(f"The file is larger than {MAX_FILE_BYTES / 1e9:.0f} GB. Upload it in parts.", "file")
    if _must_be_unpacked(source.path, start):
        return _open_unpacked(source, lambda into: unpack_gzip(source, into), names, schema)
    if start.startswith(_PARQUET):
        return ParquetTable(source, schema)
    if start.startswith(ZIP):
        return _open_zip(source, names, schema)
    if start.startswith(OFFICE):
        refused.refuse(refused.office_format(source.path))
        return SheetTable(source, size, names, schema)
    if kind := statistics_format(start):
        return StatisticsTable(source, kind, schema)
    text = start.decode("utf-8-sig" if source.encoding == UTF_8 else source.encoding, "replace")
    refused.refuse(refused.file_format(start, text))
    if refused.MARKUP.match(text):
        return TrackTable(source, None, schema.person if schema else None)
    if records := _RECORDS.match(text):
        return JsonTable(source, bool(records[1]), names, schema)
    return CsvTable(source, names, schema)


def is_slow_to_open(source: Source) -> bool:
    """Whether much must be unpacked or read before the header: all of a sheet, a zip's table or a file of records."""
    with source.first() as path:
        return _is_slow_to_open(path)


def _is_slow_to_open(path: Path) -> bool:
    start = first_bytes(path, _START_BYTES)
    if start.startswith(ZIP) and not is_gzip(path):
        members = list_members(path)
        return not any(map(is_track, members)) and sum(each.file_size for each in members) > QUICK_WORKBOOK_BYTES
    has_records = bool(_RECORDS.match(start.decode("utf-8-sig", "replace")))
    is_read_whole = has_records or start.startswith(OFFICE) or _must_be_unpacked(path, start)
    return is_read_whole and len(first_bytes(path, QUICK_WORKBOOK_BYTES + 1)) > QUICK_WORKBOOK_BYTES


def _must_be_unpacked(path: Path, start: bytes) -> bool:
    """Text is read through its gzip, but the readers of other formats move about in a file."""
    return is_gzip(path) and bool(start.startswith((*ZIP, OFFICE, _PARQUET)) or statistics_format(start))


def _open_zip(source: Source, names: list[str], schema: Schema | None) -> TextTable:
    members = list_members(source.path)
    refused.refuse(refused.zip_format(source.path, members))
    if is_workbook(members):
        return SheetTable(source, sum(member.file_size for member in members), names, schema)
    if any(map(is_track, members)):
        return TrackTable(source, members, schema.person if schema else None)
    if source.packed_bytes:
        raise InputError("The file is a zip inside another archive. Upload the inner zip, or its table.", "file")
    member, sheet = pick_table(source, members)
    inner = replace(source, sheet=sheet, member=member.filename)
    try:
        return _open_unpacked(inner, lambda into: unpack_member(source, member, into), names, schema)
    except InputError as error:
        raise InputError(f"In {quoted(member.filename)} in the zip: {error}", error.field) from None


def _open_unpacked(
    source: Source, unpack: Callable[[Path], None], names: list[str], schema: Schema | None
) -> TextTable:
    """The unpacked copy lasts as long as the table does."""
    folder = Path(mkdtemp(prefix="stoa-"))
    try:
        unpack(folder / "table")
        packed_bytes = source.packed_bytes or source.path.stat().st_size
        table = open_by_header(replace(source, path=folder / "table", packed_bytes=packed_bytes), names, schema)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(table, shutil.rmtree, folder, ignore_errors=True)
    return table
