"""Reading a whole file into a scratch database, and judging whether the schema fits it.

The table `staged` has `line` and a column for each field, named by position (c0, c1, ...), so that no user's text
is ever part of a query.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.findings import Tally, check_findings, describe_findings
from mechanisms.ingest.cells.pieces import decoded_bytes, pieces_of
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.cells.text_table import NO_ROWS, TextBatch, TextTable, as_text, name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.ingest.workspace import Scratch, in_threads
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema, is_text
from mechanisms.wording import counted, listed, quoted

_LOST = (Finding.UNREADABLE, Finding.AMBIGUOUS)
_BYTES_AN_APPEND = 50_000_000  # more lets DuckDB pack better, and holds more rows in memory
_ROWS_WORTH_PACKING = 100_000  # DuckDB packs about so many together, and packs fewer again with each append

_Part = dict[str, pa.Table]
"""Rows for each of the tables."""


@dataclass(frozen=True)
class Staged:
    notes: list[str]
    unreadable: dict[str, int]
    """For each column, the values that were read as missing."""
    dropped: dict[str, float]
    """The shares of the rows that were `unusable` for want of a person, time or place, or outside `box` or `period`."""


def sql_name(schema: Schema, name: str) -> str:
    return f"c{[field.name for field in schema.fields].index(name)}"


def sql_names(schema: Schema) -> list[str]:
    return [f"c{position}" for position in range(len(schema.fields))]


def sql_owner(schema: Schema) -> str:
    return sql_name(schema, schema.person) if schema.person else "line"


def count_staged(schema: Schema, scratch: Scratch) -> tuple[int, int]:
    """Its rows and its people."""
    people = f"DISTINCT {sql_owner(schema)}" if schema.person else "*"
    return scratch.row(f"SELECT count(*), count({people}) FROM staged")


def open_plain_table(source: File, schema: Schema, towers: Path | None) -> TextTable:
    if towers:
        raise InputError("A table of towers needs a schema with the key mobility. Add it, or give no towers.", "towers")
    return open_table(source, schema)


def stage(table: TextTable, schema: Schema, scratch: Scratch, size: TableSize, is_later: bool = False) -> Staged:
    nameless = _load(table, schema, scratch, size)
    rows, people = count_staged(schema, scratch)
    check_rows(table, schema, rows, people, nameless)
    (first_nameless,) = scratch.row("SELECT min(line) FROM nameless")
    lost = [*table.notes(), *describe_nameless(nameless, table.where(first_nameless) if nameless else "")]
    notes = describe_reading(table, [field.name for field in schema.fields], rows + nameless, lost)
    unreadable = {}
    with_findings = {position for (position,) in scratch.rows("SELECT DISTINCT field FROM findings")}
    for position, field in enumerate(schema.fields):
        tallies = _tallies(position, schema, scratch, table) if position in with_findings else {}
        check_column(field, tallies, is_later)
        notes += describe_findings(field, tallies) + _describe_clamping(field, schema, scratch)
        unreadable[field.name] = unreadable_values(tallies)
    return Staged(notes, unreadable, {"unusable": nameless / (rows + nameless)})


def check_column(field: Field, tallies: dict[Finding, Tally], is_later: bool) -> None:
    """A later file may well hold nothing but a new category, such as one shop's sales. Its review asks about that."""
    check_findings(field, {of: tally for of, tally in tallies.items() if not (is_later and of is Finding.UNDECLARED)})


def check_rows(table: TextTable, schema: Schema, rows: int, people: int, nameless: int) -> None:
    if nameless and not rows:
        raise InputError(f"The person column {quoted(schema.person or '')} is always blank. Choose another.", "schema")
    table.check_losses(people)
    if not rows:
        raise InputError(NO_ROWS, "file")


def describe_nameless(rows: int, first: str) -> list[str]:
    return [f"Dropped {counted(rows, 'row')} with no person, first at {first}."] if rows else []


def describe_reading(table: TextTable, used: Iterable[str], rows: int, lost: list[str]) -> list[str]:
    notes = [f"Read {counted(rows, 'row')}.", *lost]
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


def _load(table: TextTable, schema: Schema, scratch: Scratch, size: TableSize) -> int:
    """Fill the tables, and count the rows that have no person."""
    create_staged(schema, scratch)
    owner_type = "VARCHAR" if schema.person else "BIGINT"
    scratch.db.execute(f"""
        CREATE TABLE nameless (line BIGINT);
        CREATE TABLE findings (field INTEGER, finding TINYINT, owner {owner_type}, line BIGINT, text VARCHAR)
    """)
    readers = [ColumnReader(field, schema, table.is_typed(field.name)) for field in schema.fields]
    batches = _within_limit(table.stored_batches([field.name for field in schema.fields]), size)
    appends = _gathered(_read_batch(batch, readers, schema) for batch in batches)
    in_threads(lambda parts: _append(parts, scratch), appends, threads=1)
    return int(scratch.row("SELECT count(*) FROM nameless")[0])


def _within_limit(batches: Iterable[TextBatch], size: TableSize) -> Iterator[TextBatch]:
    for batch in batches:
        size.add(int(decoded_bytes(batch.columns, len(batch.lines)).sum()))
        yield from pieces_of(batch)


def _gathered(parts: Iterable[_Part]) -> Iterator[list[_Part]]:
    """DuckDB takes a few large appends four times faster than many small ones."""
    held: list[_Part] = []
    size = 0
    for part in parts:
        held.append(part)
        size += sum(rows.nbytes for rows in part.values())
        if size >= _BYTES_AN_APPEND:
            yield held
            held, size = [], 0
    if held:
        yield held


def _append(parts: list[_Part], scratch: Scratch) -> None:
    for name in parts[0]:
        scratch.append(name, pa.concat_tables(part[name] for part in parts))
    if len(parts) > 1 and sum(len(part["staged"]) for part in parts) >= _ROWS_WORTH_PACKING:
        scratch.pack()


def _read_batch(batch: TextBatch, readers: list[ColumnReader], schema: Schema) -> _Part:
    readings = [reader.read(texts) for reader, texts in zip(readers, batch.columns, strict=True)]
    rows = pa.table([batch.lines, *(values for values, _ in readings)], ["line", *sql_names(schema)])
    owners = rows[sql_owner(schema)]
    owned = owners.is_valid().to_numpy()
    found = []
    for position, (texts, (_, findings)) in enumerate(zip(batch.columns, readings, strict=True)):
        at = _worth_keeping(findings * owned, owners)
        shown = as_text(texts.take(at)) if len(at) else pa.array([], pa.string())
        columns = [np.full(len(at), position), findings[at], owners.take(at), batch.lines.take(at), shown]
        found.append(pa.table(columns, ["field", "finding", "owner", "line", "text"]))
    return {
        "staged": rows if owned.all() else rows.filter(owned),
        "nameless": rows.select(["line"]).filter(~owned),
        "findings": pa.concat_tables(found),
    }


def _worth_keeping(findings: np.ndarray, owners: pa.ChunkedArray) -> np.ndarray:
    """The rows with findings. A column may be all BY_MARK, of which it matters only whether two people have it."""
    by_mark = np.flatnonzero(findings == Finding.BY_MARK)
    if len(by_mark) > 2:
        theirs = owners.take(by_mark)
        another = int(np.argmax(pc.not_equal(theirs, theirs[0]).to_numpy()))
        findings[np.delete(by_mark, [0, another])] = Finding.NONE
    return np.flatnonzero(findings)


def _tallies(position: int, schema: Schema, scratch: Scratch, table: TextTable) -> dict[Finding, Tally]:
    owner = sql_owner(schema)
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
        Finding(finding): Tally(values, people, share, f"{quoted(text)} at {table.where(line)}")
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
        f"Column {quoted(field.name)}: {counted(outside, 'value')} outside the bounds, "
        f"such as {schema.spell(field.name, example)}, will be clamped to them."
    ]
