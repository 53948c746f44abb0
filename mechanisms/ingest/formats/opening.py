"""Opening a provider's file as the columns that a schema names."""

from mechanisms.ingest.cells.made_columns import MadeColumns, columns_of
from mechanisms.ingest.cells.source import File, as_source
from mechanisms.ingest.cells.text_table import TextTable
from mechanisms.ingest.formats.recognising import open_by_header
from mechanisms.schema.model import Schema


def open_table(source: File, schema: Schema | None) -> TextTable:
    return open_columns(source, [field.name for field in schema.fields] if schema else [], schema)


def open_columns(source: File, names: list[str], schema: Schema | None = None) -> TextTable:
    made = {field.name: columns_of(field) for field in (schema.fields if schema else ()) if field.made_from}
    needed = list(dict.fromkeys(column for name in names for column in made.get(name, [name])))
    table = open_by_header(as_source(source), needed, schema)
    table.require(needed)
    return MadeColumns(table, schema) if schema and made.keys() & names else table
