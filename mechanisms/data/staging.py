"""Reading a whole file into a scratch database, and judging whether the schema fits it.

The table `staged` has `line` and a column for each field, named by position (c0, c1, ...), so that no user's text
is ever part of a query.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mechanisms.data.findings import Tally, check_findings, describe_findings
from mechanisms.data.schema import Field, Schema
from mechanisms.data.scratch import Scratch
from mechanisms.data.spellings import Finding
from mechanisms.data.text_table import TextBatch, TextTable, as_text, name_key
from mechanisms.data.values import ColumnReader, is_text
from mechanisms.data.wording import counted, listed, quoted
from mechanisms.errors import InputError

_LOST = (Finding.UNREADABLE, Finding.AMBIGUOUS)


@dataclass(frozen=True)
class Staged:
    notes: list[str]
    unreadable: dict[str, int]
    """For each column, the values that were read as missing."""


def sql_name(schema: Schema, name: str) -> str:
    return f"c{[field.name for field in schema.fields].index(name)}"


def sql_names(schema: Schema) -> list[str]:
    return [f"c{position}" for position in range(len(schema.fields))]


def count_people(schema: Schema) -> str:
    """The SQL aggregate that counts people."""
    return f"count(DISTINCT {sql_name(schema, schema.person)})" if schema.person else "count(*)"


def stage(table: TextTable, schema: Schema, scratch: Scratch) -> Staged:
    nameless = _load(table, schema, scratch)
    rows, people = scratch.row(f"SELECT count(*), {count_people(schema)} FROM staged")
    check_rows(table, schema, rows, people, nameless)
    (first_nameless,) = scratch.row("SELECT min(line) FROM nameless")
    notes = describe_reading(table, [field.name for field in schema.fields], rows, nameless, first_nameless)
    unreadable = {}
    with_findings = {position for (position,) in scratch.rows("SELECT DISTINCT field FROM findings")}
    for position, field in enumerate(schema.fields):
        tallies = _tallies(position, schema, scratch, table.place) if position in with_findings else {}
        check_findings(field, tallies)
        notes += describe_findings(field, tallies) + _describe_clamping(field, schema, scratch)
        unreadable[field.name] = unreadable_values(tallies)
    return Staged(notes, unreadable)


def check_rows(table: TextTable, schema: Schema, rows: int, people: int, nameless: int) -> None:
    if nameless and not rows:
        raise InputError(f"The person column {quoted(schema.person or '')} is always blank. Choose another.", "schema")
    table.check_losses(people)
    if not rows:
        raise InputError("The file has no rows below its header. Export it again with its data.", "file")


def describe_reading(table: TextTable, used: Iterable[str], rows: int, nameless: int, first_nameless: int) -> list[str]:
    notes = [f"Read {counted(rows + nameless, 'row')}.", *table.notes()]
    if nameless:
        notes.append(f"Dropped {counted(nameless, 'row')} with no person, first at {table.place} {first_nameless}.")
    wanted = {name_key(name) for name in used}
    if unused := [name for name in table.names if name_key(name) not in wanted and name not in table.unnamed]:
        notes.append(f"Dropped {counted(len(unused), 'column')} that the schema leaves out: {listed(unused)}.")
    return notes


def unreadable_values(tallies: dict[Finding, Tally]) -> int:
    return sum(tally.values for finding, tally in tallies.items() if finding in _LOST)


def create_staged(schema: Schema, scratch: Scratch) -> None:
    types = ("VARCHAR" if is_text(field, schema) else "DOUBLE" for field in schema.fields)
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(sql_names(schema), types, strict=True))
    scratch.db.execute(f"CREATE TABLE staged (line BIGINT, {columns})")


def _load(table: TextTable, schema: Schema, scratch: Scratch) -> int:
    """Fill the tables, and count the rows that have no person."""
    create_staged(schema, scratch)
    owner_type = "VARCHAR" if schema.person else "BIGINT"
    scratch.db.execute(f"""
        CREATE TABLE nameless (line BIGINT);
        CREATE TABLE findings (field INTEGER, finding TINYINT, owner {owner_type}, line BIGINT, text VARCHAR)
    """)
    readers = [ColumnReader(field, schema, table.is_typed(field.name)) for field in schema.fields]
    for batch in table.stored_batches([field.name for field in schema.fields]):
        _load_batch(batch, readers, schema, scratch)
    return int(scratch.row("SELECT count(*) FROM nameless")[0])


def _load_batch(batch: TextBatch, readers: list[ColumnReader], schema: Schema, scratch: Scratch) -> None:
    readings = [reader.read(texts) for reader, texts in zip(readers, batch.columns, strict=True)]
    rows = pa.table([batch.lines, *(values for values, _ in readings)], ["line", *sql_names(schema)])
    owners = rows[sql_name(schema, schema.person) if schema.person else "line"]
    owned = owners.is_valid().to_numpy()
    scratch.append("staged", rows.filter(owned))
    scratch.append("nameless", rows.select(["line"]).filter(~owned))
    found = []
    for position, (texts, (_, findings)) in enumerate(zip(batch.columns, readings, strict=True)):
        at = np.flatnonzero(findings * owned)
        shown = as_text(texts.take(at)) if len(at) else pa.array([], pa.string())
        columns = [np.full(len(at), position), findings[at], owners.take(at), batch.lines.take(at), shown]
        found.append(pa.table(columns, ["field", "finding", "owner", "line", "text"]))
    scratch.append("findings", pa.concat_tables(found))


def _tallies(position: int, schema: Schema, scratch: Scratch, place: str) -> dict[Finding, Tally]:
    owner = sql_name(schema, schema.person) if schema.person else "line"
    query = f"""
        WITH found AS (FROM findings WHERE field = {position}),
        texts AS (
            SELECT {owner} AS owner FROM staged WHERE c{position} IS NOT NULL
            UNION ALL SELECT owner FROM found WHERE list_contains(?, finding)
        ),
        weights AS (SELECT owner, 1 / count(*) AS weight FROM texts GROUP BY owner)
        SELECT finding, count(*), count(DISTINCT owner), sum(weight) / (SELECT count(*) FROM weights),
            min(line), arg_min(text, line)
        FROM found JOIN weights USING (owner) GROUP BY finding ORDER BY finding
    """
    return {
        Finding(finding): Tally(values, people, share, f"{quoted(text)} at {place} {line}")
        for finding, values, people, share, line, text in scratch.rows(query, [int(lost) for lost in _LOST])
    }


def _describe_clamping(field: Field, schema: Schema, scratch: Scratch) -> list[str]:
    if is_text(field, schema):
        return []
    column = sql_name(schema, field.name)
    outside, example = scratch.row(
        f"SELECT count(*), arg_min({column}, line) FROM staged WHERE {column} NOT BETWEEN ? AND ?",
        *schema.limits(field.name),
    )
    if not outside:
        return []
    return [
        f"Column {quoted(field.name)}: {counted(outside, 'value')} outside the declared bounds, "
        f"such as {schema.spell(field.name, example)}, will be clamped to them."
    ]
