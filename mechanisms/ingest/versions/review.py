"""Judging a later file against the version that it would be added to, or replace. It is exact, and not private."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.likeness.held_rows import held_rows
from mechanisms.ingest.likeness.marks import among, stored_column, stored_marks, stored_rows
from mechanisms.ingest.locations.fates import SWAPPED_SHARE
from mechanisms.ingest.partitioning import IngestReport
from mechanisms.ingest.profile import FIRST_ROWS
from mechanisms.ingest.versions.concerns import Concern, Kind, Review
from mechanisms.ingest.versions.strays import Part, Rows, column_concerns
from mechanisms.ingest.workspace import Scratch, scratch_space
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, quoted

_FAR_FEWER = 0.5  # higher catches more partial exports, and stops more versions that are right
_HARDLY_ANY = 0.1  # of the people stay: higher catches more changes of id, and stops more true turnover
_NEWLY_UNUSABLE = 0.3  # a rise in the share: lower catches more changes of format, and raises more false alarms


def review_version(
    file: IngestReport, before: IngestReport, schema: Schema, *, replaces: bool, only_new: bool = False
) -> Review:
    """`file` holds the new rows alone, with those outside the box and the period too. It builds on `before`."""
    new, old = Rows(file.partitions, schema), Rows(before.partitions, schema)
    fullest = max(file.partitions, key=lambda partition: stored_rows([partition]))
    concerns = list(_unusable(file, before, schema))
    axes = (schema.mobility.latitude, schema.mobility.longitude) if schema.mobility else ()
    if axes:
        _refuse_swapped(fullest, schema, *axes)
    for field in schema.columns:
        dropped = before.dropped.get("box" if field.name in axes else "period", 0) if not field.is_category else 0
        concerns += column_concerns(field, schema, new, old, dropped)
    with scratch_space() as scratch:
        if replaces:
            concerns += _losses(new.whole, old.whole, schema) or _other_people(file, before, schema, scratch)
        elif not (only_new or schema.mobility):  # location records are never stored twice
            concerns += _repeats(file, before, new.whole, schema, scratch)
    return Review(
        rows=new.whole.rows,
        people=new.whole.people,
        notes=file.notes,
        some_rows=_some_rows(fullest, schema),
        concerns=concerns,
    )


def _refuse_swapped(partition: Path, schema: Schema, latitude: str, longitude: str) -> None:
    """A wider box is no remedy for that."""
    y, x = (stored_column(partition, name).to_numpy() for name in (latitude, longitude))
    (south, north), (west, east) = schema.limits(latitude), schema.limits(longitude)
    fits, swapped = (np.mean((south <= a) & (a <= north) & (west <= b) & (b <= east)) for a, b in ((y, x), (x, y)))
    if swapped > 0.5 and swapped >= SWAPPED_SHARE * (swapped + fits):
        raise InputError(
            "Latitude and longitude look swapped: the records lie in the box only the other way round. "
            f"Swap the columns {quoted(latitude)} and {quoted(longitude)} in the file.",
            "file",
        )


def _unusable(file: IngestReport, before: IngestReport, schema: Schema) -> Iterator[Concern]:
    share = file.dropped.get("unusable", 0)
    if share > max(0.5, before.dropped.get("unusable", 0) + _NEWLY_UNUSABLE):
        lacking = "no person, time or place" if schema.mobility else "no person"
        lacking += ", or end before they start" if schema.mobility and schema.mobility.ends else ""
        yield Concern(kind=Kind.MISSING, problem=f"{share:.0%} of the rows have {lacking}, and would be dropped.")


def _losses(new: Part, old: Part, schema: Schema) -> list[Concern]:
    if new.rows >= _FAR_FEWER * old.rows and new.people >= _FAR_FEWER * old.people:
        return []
    ours, theirs = (
        counted(part.rows, "row") + (f" of {counted(part.people, 'person')}" if schema.person else "")
        for part in (new, old)
    )
    return [Concern(kind=Kind.SHRUNK, problem=f"This file has only {ours}, and would replace {theirs}.")]


def _other_people(file: IngestReport, before: IngestReport, schema: Schema, scratch: Scratch) -> list[Concern]:
    if not schema.person:
        return []
    person = schema[schema.person]
    ours, theirs = (np.unique(stored_marks(each.partitions, person, scratch)) for each in (file, before))
    staying = np.count_nonzero(among(theirs, ours))
    if staying >= _HARDLY_ANY * len(theirs):
        return []
    problem = f"This file would replace {counted(len(theirs), 'person')}, and has the ids of only {staying:,} of them."
    return [Concern(kind=Kind.OTHER_PEOPLE, problem=problem)]


def _repeats(
    file: IngestReport, before: IngestReport, new: Part, schema: Schema, scratch: Scratch
) -> Iterator[Concern]:
    if held := held_rows(file.partitions, before.partitions, schema, scratch):
        cumulative = " It looks like a cumulative export." if stored_rows(before.partitions) == held < new.rows else ""
        problem = (
            f"The data set already holds {held:,} of this file's {counted(new.rows, 'row')}, "
            f"which would count twice.{cumulative}"
        )
        yield Concern(kind=Kind.HELD_ROWS, problem=problem)


def _some_rows(partition: Path, schema: Schema) -> list[list[str]]:
    with pq.ParquetFile(partition) as file:
        rows = next(file.iter_batches(FIRST_ROWS)).to_pylist()
    cells = ([(field.name, row[field.name]) for field in schema.fields] for row in rows)
    return [[str(schema.spell(name, at)) if isinstance(at, float) else at or "" for name, at in row] for row in cells]
