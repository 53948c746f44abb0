"""What ingest would store, summed up for the provider alone: all of it is exact, and none of it is private."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pydantic

from mechanisms.data.capping import cap_rows
from mechanisms.data.identifiers import is_id_like
from mechanisms.data.ingest import add_stored, open_plain_table
from mechanisms.data.locations import Locations
from mechanisms.data.propose import sample
from mechanisms.data.schema import Field, FieldType, Schema
from mechanisms.data.scratch import Scratch, scratch_space
from mechanisms.data.staging import Staged, count_people, create_staged, sql_name, stage
from mechanisms.data.text_table import TextTable
from mechanisms.data.values import ALWAYS_MISSING, is_text, looks_missing

FIRST_ROWS = 10
TOP_CATEGORIES = 200
HANDFUL = 10
"""No suggestion rests on fewer people."""


class ColumnProfile(pydantic.BaseModel):
    name: str
    type: FieldType
    people: int
    """People with a value."""
    missing: int
    """Kept rows with no value, for whatever reason."""
    unreadable: int
    """Values in the file that were read as missing."""
    distinct: int
    minimum: float | None
    maximum: float | None
    shared_range: tuple[float, float] | None = None
    """The values that a handful of people reach, from below and from above."""
    top: list[tuple[str, int]]
    """Categories with their numbers of people, commonest first."""


class Profile(pydantic.BaseModel):
    rows: int
    people: int
    notes: list[str]
    columns: list[ColumnProfile]
    """One for each field, the person too."""
    first_rows: list[list[str]]
    """As they were read, in the order of `columns`. Missing is empty."""
    repeating_ids: list[str]
    """Where the schema has no person: the file's columns that look like one, and repeat."""


def profile(source: Path, schema: Schema, towers: Path | None = None) -> Profile:
    with scratch_space() as scratch:
        if schema.mobility:
            staged = _stage_locations(Locations(source, schema, towers), schema, scratch)
            notes, repeating_ids = staged.notes, []
        else:
            table = open_plain_table(source, schema, towers)
            staged = stage(table, schema, scratch)
            notes = staged.notes + cap_rows(schema, scratch)
            repeating_ids = [] if schema.person else _repeating_ids(table, scratch)
        rows, people = scratch.row(f"SELECT count(*), {count_people(schema)} FROM staged")
        return Profile(
            rows=rows,
            people=people,
            notes=notes,
            columns=[_column(field, schema, scratch, staged.unreadable[field.name]) for field in schema.fields],
            first_rows=[
                [_spelt(value, field, schema) for value, field in zip(row, schema.fields, strict=True)]
                for row in scratch.rows(f"SELECT * EXCLUDE line FROM staged ORDER BY line LIMIT {FIRST_ROWS}")
            ],
            repeating_ids=repeating_ids,
        )


def _stage_locations(locations: Locations, schema: Schema, scratch: Scratch) -> Staged:
    with TemporaryDirectory(prefix="stoa-") as folder:
        partitions, staged = locations.store(Path(folder))
        create_staged(schema, scratch)
        add_stored(partitions, schema, scratch)
    return staged


def _column(field: Field, schema: Schema, scratch: Scratch, unreadable: int) -> ColumnProfile:
    column, people = sql_name(schema, field.name), count_people(schema)
    with_value, missing, distinct, minimum, maximum = scratch.row(f"""
        SELECT {people} FILTER ({column} IS NOT NULL), count(*) - count({column}), count(DISTINCT {column}),
            {"NULL, NULL" if is_text(field, schema) else f"min({column}), max({column})"}
        FROM staged
    """)
    top = []
    if field.is_category and field.name != schema.person:
        top = scratch.rows(f"""
            SELECT {column}, {people} FROM staged WHERE {column} IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {TOP_CATEGORIES}
        """)
    return ColumnProfile(
        name=field.name,
        type=field.type,
        people=with_value,
        missing=missing,
        unreadable=unreadable,
        distinct=distinct,
        minimum=minimum,
        maximum=maximum,
        shared_range=None if minimum is None or with_value < HANDFUL else _shared_range(column, schema, scratch),
        top=top,
    )


def _shared_range(column: str, schema: Schema, scratch: Scratch) -> tuple[float, float] | None:
    ends = f"SELECT {column} AS low, {column} AS high FROM staged"
    if schema.person:
        ends = (
            f"SELECT min({column}) AS low, max({column}) AS high FROM staged GROUP BY {sql_name(schema, schema.person)}"
        )
    low, high = scratch.row(f"SELECT min(low, {HANDFUL})[-1], max(high, {HANDFUL})[-1] FROM ({ends})")
    return (low, high) if low <= high else None  # they cross where there are few people


def _spelt(value: str | float | None, field: Field, schema: Schema) -> str:
    return str(schema.spell(field.name, value)) if isinstance(value, float) else value or ""


def _repeating_ids(table: TextTable, scratch: Scratch) -> list[str]:
    """The whole file is searched, since a person's second row may come a month further down."""
    names = [
        name
        for name, texts in sample(table, table.names).items()
        if is_id_like(name, [text for text in texts if not looks_missing(text)])
    ]
    if not names:
        return []
    scratch.db.execute("CREATE TABLE ids (field INTEGER, id VARCHAR)")
    for batch in table.batches(names):
        for position, ids in enumerate(batch.columns):
            scratch.append("ids", pa.table({"field": pa.repeat(position, len(ids)), "id": ids}))
    repeating = scratch.rows(
        "SELECT field FROM ids WHERE NOT list_contains(?, id) GROUP BY 1 HAVING count(DISTINCT id) < count(*)",
        sorted(ALWAYS_MISSING),
    )
    return [names[position] for (position,) in sorted(repeating)]
