"""Reading a whole file into staged rows, and judging whether the schema fits it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from mechanisms.errors import InputError
from mechanisms.ingest.cells.findings import Tally, check_findings, describe_findings
from mechanisms.ingest.cells.pieces import pieces_of, total_bytes
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.cells.text_table import NO_ROWS, TextBatch, TextTable, as_text, name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.tables.rows import Share, StagedRows, sql_name, sql_names
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema, is_text
from mechanisms.threads import worked_ahead
from mechanisms.wording import counted, listed, quoted

_MOST_NOTES = 12
_LOST = (Finding.UNREADABLE, Finding.AMBIGUOUS)


@dataclass(frozen=True)
class Staged:
    notes: list[str]
    unreadable: dict[str, int]
    """For each column, the values that were read as missing."""
    dropped: dict[str, float]
    """The shares of the rows that were `unusable` for want of a person, time or place, or outside `box` or `period`."""


@dataclass(frozen=True)
class _Seen:
    """Odd values of one kind, and the first of them."""

    count: int
    where: str
    example: str


_Kind = tuple[str, Finding | Literal["nameless", "clamped"]]
"""A field's name, and what is odd about the value."""
_NAMELESS: Final = "nameless"
_CLAMPED: Final = "clamped"


class Reading(pydantic.BaseModel):
    """What some of a table's files held beside their rows."""

    seen: list[tuple[_Kind, _Seen]]
    """In the order of the rows. A kind may come more than once."""
    notes: list[str]


def open_plain_table(source: File, schema: Schema, towers: Path | None) -> TextTable:
    if towers:
        raise InputError("A table of towers needs a schema with the key mobility. Add it, or give no towers.", "towers")
    return open_table(source, schema)


def read(table: TextTable, rows: StagedRows, size: TableSize, first_line: int = 0) -> Reading:
    schema, seen = rows.schema, dict[_Kind, _Seen]()

    def read_batches() -> Iterator[pa.RecordBatch]:
        readers = [ColumnReader(field, schema, table.is_typed(field.name)) for field in schema.fields]
        batches = _within_limit(table.stored_batches([field.name for field in schema.fields]), size)
        for batch, odd in worked_ahead(lambda each: _read_batch(each, readers, schema, table, first_line), batches):
            _add(seen, odd.items())
            yield batch

    rows.add(read_batches())
    return Reading(seen=list(seen.items()), notes=table.notes())


def judge(table: TextTable, rows: StagedRows, readings: Sequence[Reading], is_later: bool = False) -> Staged:
    schema, seen = rows.schema, dict[_Kind, _Seen]()
    _add(seen, (each for reading in readings for each in reading.seen))
    unowned = seen.get((schema.person or "", _NAMELESS), _Seen(0, "", ""))
    count, people = rows.count()
    check_rows(table, schema, count, people, nameless := unowned.count)
    lost = describe_losses([note for reading in readings for note in reading.notes], nameless, unowned.where)
    notes = describe_reading(table, [field.name for field in schema.fields], count + nameless, lost)
    unreadable, weighed = {}, _tallies(rows, seen)
    for field in schema.fields:
        tallies = weighed.get(field.name, {})
        check_column(field, tallies, is_later)
        notes += describe_findings(field, tallies)
        if clamped := seen.get((field.name, _CLAMPED)):
            notes.append(
                f"Column {quoted(field.name)}: {counted(clamped.count, 'value')} outside the bounds, "
                f"such as {clamped.example}, will be clamped to them."
            )
        unreadable[field.name] = unreadable_values(tallies)
    return Staged(notes, unreadable, {"unusable": nameless / (count + nameless)})


def check_column(field: Field, tallies: dict[Finding, Tally], is_later: bool) -> None:
    """A later file may well hold nothing but a new category, such as one shop's sales. Its review asks about that."""
    check_findings(field, {of: tally for of, tally in tallies.items() if not (is_later and of is Finding.UNDECLARED)})


def check_rows(table: TextTable, schema: Schema, rows: int, people: int, nameless: int) -> None:
    if nameless and not rows:
        raise InputError(f"The person column {quoted(schema.person or '')} is always blank. Choose another.", "schema")
    table.check_losses(people)
    if not rows:
        raise InputError(NO_ROWS, "file")


def describe_losses(notes: list[str], nameless: int, first_nameless: str) -> list[str]:
    """`notes` are those of all the parts of a folder."""
    rest = [f"Later files have {counted(len(notes) - _MOST_NOTES, 'more such note')}."] * (len(notes) > _MOST_NOTES)
    unowned = f"Dropped {counted(nameless, 'row')} with no person, first at {first_nameless}."
    return notes[:_MOST_NOTES] + rest + [unowned] * bool(nameless)


def describe_reading(table: TextTable, used: Iterable[str], rows: int, lost: list[str]) -> list[str]:
    notes = [f"Read {counted(rows, 'row')}.", *lost]
    wanted = {name_key(name) for name in used}
    if unused := [name for name in table.names if name_key(name) not in wanted and name not in table.unnamed]:
        notes.append(f"Dropped {counted(len(unused), 'column')} that the schema leaves out: {listed(unused)}.")
    return notes


def unreadable_values(tallies: dict[Finding, Tally]) -> int:
    return sum(tally.values for finding, tally in tallies.items() if finding in _LOST)


def _add(seen: dict[_Kind, _Seen], later: Iterable[tuple[_Kind, _Seen]]) -> None:
    for kind, new in later:
        seen[kind] = replace(seen[kind], count=seen[kind].count + new.count) if kind in seen else new


def _within_limit(batches: Iterable[TextBatch], size: TableSize) -> Iterator[TextBatch]:
    for batch in batches:
        size.add(total_bytes(batch.columns))
        yield from pieces_of(batch)


def _read_batch(
    batch: TextBatch, readers: list[ColumnReader], schema: Schema, table: TextTable, first_line: int
) -> tuple[pa.RecordBatch, dict[_Kind, _Seen]]:
    """The rows that have a person, with a column for the findings of each field that has any."""
    readings = [reader.read_coded(texts) for reader, texts in zip(readers, batch.columns, strict=True)]
    columns = {"line": pc.add(batch.lines, first_line)} | dict(
        zip(sql_names(schema), (values for values, _ in readings), strict=True)
    )
    owned = np.asarray(columns[sql_name(schema, schema.person) if schema.person else "line"].is_valid())
    seen = {}

    def note(kind: _Kind, where: np.ndarray, example: Callable[[int], object]) -> None:
        if count := np.count_nonzero(where):
            first = int(where.argmax())
            seen[kind] = _Seen(int(count), table.where(batch.lines[first].as_py()), str(example(first)))

    def look_at(field: Field, texts: pa.Array, values: pa.Array, findings: np.ndarray) -> None:
        if findings.any():
            columns[_findings_of(field.name)] = findings
            for finding in list(Finding)[1:]:
                note((field.name, finding), owned & (findings == finding), lambda at: as_text(texts.take([at]))[0])
        if not is_text(field, schema):
            numbers, (low, high) = values.to_numpy(zero_copy_only=False), schema.limits(field.name)
            outside = owned & ((numbers < low) | (numbers > high))
            note((field.name, _CLAMPED), outside, lambda at: schema.spell(field.name, float(numbers[at])))

    note((schema.person or "", _NAMELESS), ~owned, str)
    for field, texts, reading in zip(schema.fields, batch.columns, readings, strict=True):
        look_at(field, texts, *reading)
    rows = pa.record_batch(columns)
    return rows if owned.all() else rows.filter(owned), seen


def _findings_of(name: str) -> str:
    return f"findings of {name}"


def _tallies(rows: StagedRows, seen: dict[_Kind, _Seen]) -> dict[str, dict[Finding, Tally]]:
    found: dict[str, list[Finding]] = {}
    for name, finding in seen:
        # A column may be all BY_MARK, which matters only beside the other mark.
        if isinstance(finding, Finding) and (finding is not Finding.BY_MARK or (name, Finding.AGAINST_MARK) in seen):
            found[name] = sorted([*found.get(name, []), finding])
    if not found:
        return {}
    shares = rows.each_share(lambda share: list(_weigh(share, found, rows.schema)))
    tallies: dict[str, dict[Finding, Tally]] = {name: {} for name in found}
    for name, sums in zip(found, zip(*shares, strict=True), strict=True):
        for finding, (people, weight, everyone) in zip(found[name], np.sum(sums, axis=0).tolist(), strict=True):
            first = seen[name, finding]
            example = f"{quoted(first.example)} at {first.where}"
            tallies[name][finding] = Tally(first.count, int(people), weight / everyone, example)
    return tallies


def _weigh(share: Share, found: dict[str, list[Finding]], schema: Schema) -> Iterator[list[tuple[int, float, int]]]:
    """For each finding: the people who have it, the sum of its shares of their values, and all who have any value."""
    keys = [sql_name(schema, name) for name in found]
    filled = zip(*([np.asarray(each[key].is_valid()) for key in keys] for each in share.slices()), strict=True)
    for kinds, codes, is_filled in zip(
        found.values(), share.columns(list(map(_findings_of, found))), filled, strict=True
    ):
        findings, sums = np.asarray(codes), []
        values = np.bincount(share.people[np.concatenate(is_filled) | np.isin(findings, _LOST)])
        for kind in kinds:
            counts = np.bincount(share.people[findings == kind])
            theirs = np.flatnonzero(counts)
            sums.append((len(theirs), float((counts[theirs] / values[theirs]).sum()), int(np.count_nonzero(values))))
        yield sums
