"""Telling a provider's file by its content, and opening it as columns of text."""

import re
from pathlib import Path

from mechanisms.data.csv_table import CsvTable
from mechanisms.data.header import find_header, guess_header
from mechanisms.data.parquet_table import ParquetTable
from mechanisms.data.schema import Schema
from mechanisms.data.text_lines import head
from mechanisms.data.text_table import MAX_FILE_BYTES, TextTable
from mechanisms.data.track_table import NOT_A_TABLE, TrackTable
from mechanisms.errors import InputError

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|gpx\s|gpx>|!DOCTYPE|!--)")


def open_table(source: Path, schema: Schema | None) -> TextTable:
    return open_columns(source, [field.name for field in schema.fields] if schema else [], schema)


def open_columns(source: Path, names: list[str], schema: Schema | None = None) -> TextTable:
    """Reads no further than the header. With no names, the layout of a text file is guessed."""
    try:
        size = source.stat().st_size
        with source.open("rb") as file:
            start = file.read(100)
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.", "file") from None
    if size > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than {MAX_FILE_BYTES / 1e9:.0f} GB. Upload it in parts.", "file")
    if start.startswith(_XLS):
        raise InputError(NOT_A_TABLE, "file")

    table: TextTable
    if start.startswith(_ZIP) or _XML.match(start):
        table = TrackTable(source, start.startswith(_ZIP), schema.person if schema else None)
    elif start.startswith(b"PAR1\x15"):  # the fifth byte tells Parquet from a column named PAR1
        table = ParquetTable(source)
    else:
        table = CsvTable(source, find_header(head(source), names) if names else guess_header(head(source)), schema)
    table.require(names)
    return table
