"""Opening a provider's file as the columns that a schema names."""

from mechanisms.data.file_formats import open_by_header
from mechanisms.data.schema import Schema
from mechanisms.data.source import File, as_source
from mechanisms.data.text_table import TextTable


def open_table(source: File, schema: Schema | None) -> TextTable:
    return open_columns(source, [field.name for field in schema.fields] if schema else [], schema)


def open_columns(source: File, names: list[str], schema: Schema | None = None) -> TextTable:
    table = open_by_header(as_source(source), names, schema)
    table.require(names)
    return table
