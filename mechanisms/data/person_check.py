"""Refusing a table whose rows would be taken for different people, though one of its columns says otherwise."""

from mechanisms.data.identifiers import names_a_person
from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch
from mechanisms.data.staging import sql_name
from mechanisms.data.text_table import TextTable
from mechanisms.data.wording import quoted
from mechanisms.errors import InputError


def check_person(table: TextTable, schema: Schema, scratch: Scratch) -> None:
    """`staged` holds the rows of `table` and of earlier versions, with none capped yet."""
    if schema.person or schema.privacy.each_row_is_a_person:
        return
    for name in filter(names_a_person, (field.name for field in schema.fields)):
        column = sql_name(schema, name)
        rows, ids = scratch.row(f"SELECT count({column}), count(DISTINCT {column}) FROM staged")
        if 100 < ids < rows:
            raise InputError(
                f"Column {quoted(name)} looks like a person's id, and has {ids:,} values in {rows:,} rows. "
                "Name it in privacy.person, or set privacy.eachRowIsAPerson if each row is a different person.",
                "schema",
            )
