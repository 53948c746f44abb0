"""A provider's file to Parquet partitions, each of which holds all the rows of its people."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pydantic

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import File, Source, as_source
from mechanisms.ingest.formats.recognising import is_slow_to_open
from mechanisms.ingest.locations import records
from mechanisms.ingest.locations.records import Locations
from mechanisms.ingest.people.person_check import check_person
from mechanisms.ingest.people.travellers import doubt_traveller
from mechanisms.ingest.steps import Crew, Opener, Step
from mechanisms.ingest.tables import parts
from mechanisms.ingest.tables.breaches import describe_breaches
from mechanisms.ingest.tables.capping import cap_rows
from mechanisms.ingest.tables.rows import staged_rows
from mechanisms.ingest.tables.staging import open_plain_table
from mechanisms.ingest.tables.storing import add_stored, delete_held, write_partitions
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.ingest.workspace import hash_edition
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import partition_name
from mechanisms.wording import counted


class AnotherReleaseOfDuckDB(Exception):
    """The worker that leads an ingest has one, so this worker must take none of its steps."""


@dataclass(frozen=True)
class IngestReport:
    """For the provider alone: the notes hold exact counts and raw values."""

    partitions: list[Path]
    notes: list[str]
    dropped: dict[str, float]
    """As in `Staged`."""


@dataclass(frozen=True)
class Later:
    """For the file of a later version."""

    screen: Callable[[IngestReport], None]
    """It is first shown the file's rows alone, and may raise to stop there."""
    doubt_person: Callable[[str], None]
    """It is told why the rows may not be different people, and may raise. A listed schema cannot answer that."""
    only_new: bool = False
    """Whether to leave out the rows that the previous partitions hold."""


def check_fit(source: File, schema: Schema, towers: Path | None = None) -> bool:
    """Refuse what the header alone, or the table of towers, shows to be wrong. False if that would take long."""
    if any(is_slow_to_open(as_source(file)) for file in (source, towers) if file):
        return False
    if schema.mobility:
        Locations(source, schema, towers)
    else:
        open_plain_table(source, schema, towers)
    return True


def ingest(
    source: File,
    schema: Schema,
    into: Path,
    previous: Sequence[Path] = (),
    towers: Path | None = None,
    later: Later | None = None,
    crew: Crew | None = None,
) -> IngestReport:
    """Store the file's rows, together with those of the `previous` partitions. A refusal writes nothing."""
    if schema.mobility:
        return _ingest_locations(source, schema, into, previous, towers, later, crew)
    size = TableSize(source)
    table = open_plain_table(size.source, schema, towers)
    with staged_rows(schema) as rows:
        staged = parts.stage(table, rows, size, later is not None, crew)
        notes = list(staged.notes)
        if later:
            with TemporaryDirectory(prefix="stoa-") as folder:
                own = write_partitions(rows, Path(folder))
                later.screen(IngestReport(own, notes + describe_breaches(schema, own), staged.dropped))
        if later and later.only_new:
            held = delete_held(previous, rows)
            notes.append(f"Left out {counted(held, 'row')} that the data set already held.")
        if previous:
            notes.append(f"Added them to the last version's {counted(add_stored(previous, rows), 'row')}.")
        try:
            check_person(table, rows)
        except InputError as refusal:
            if not later:
                raise
            later.doubt_person(str(refusal))
        notes += cap_rows(rows)
        partitions = write_partitions(rows, into, previous)
    return IngestReport(partitions, notes + describe_breaches(schema, partitions), staged.dropped)


def take_step(step: Step, source: Source, towers: Path | None, opened: Opener, into: Path) -> pydantic.BaseModel:
    """Of an ingest that another worker leads."""
    if step.hashed_by != hash_edition():
        raise AnotherReleaseOfDuckDB
    if Schema.parse(step.rules).mobility:
        return records.take_step(step, source, towers, opened, into, 1)
    return parts.take_step(source, step, into, 1)


def _ingest_locations(
    source: File,
    schema: Schema,
    into: Path,
    previous: Sequence[Path],
    towers: Path | None,
    later: Later | None,
    crew: Crew | None,
) -> IngestReport:
    if later:
        with TemporaryDirectory(prefix="stoa-") as folder:
            # With no bounds, since the review must see the records that those would drop.
            unbounded = schema.with_fields([field.constrained(minimum=None, maximum=None) for field in schema.fields])
            written, staged = Locations(source, unbounded, towers, is_later=True).store(Path(folder), crew=crew)
            later.screen(IngestReport(written, staged.notes[:-1], staged.dropped))
    with TemporaryDirectory(prefix="stoa-") as folder:
        locations = Locations(source, schema, towers, later is not None)
        written, staged = locations.store(Path(folder), previous, crew)
        doubt = None if later else doubt_traveller(locations.table, schema, *locations.kept)
        if doubt and doubt.refuses:
            raise InputError(doubt.message, "schema")
        into.mkdir(parents=True, exist_ok=True)
        paths = [Path(shutil.move(path, into / partition_name(at))) for at, path in enumerate(written)]
    return IngestReport(paths, [doubt.message, *staged.notes] if doubt else staged.notes, staged.dropped)
