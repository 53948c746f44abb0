"""A later file's values that lie outside a column's domain, or are missing, beside those of the version before."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mechanisms.ingest.likeness.marks import stored_column, stored_people
from mechanisms.ingest.profile import TOP_CATEGORIES
from mechanisms.ingest.tables.summing_up import HANDFUL
from mechanisms.ingest.versions.concerns import Concern, Kind
from mechanisms.ingest.versions.widening import day_of, last_of_month, round_bound
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, listed, quoted

_SEVERAL = 3  # fewer people's odd rows hold no version up, unless they are most of the file
_LARGE_SHARE = 0.05  # what may stray unasked; found bounds themselves cut off a per cent or two
_SMALL_SHARE = 0.005  # for what is plainly new, such as a later day or another shop, once a handful of people have it
_NEWLY_MISSING = 0.3  # a rise in the share: lower catches more emptied columns, and raises more false alarms


@dataclasses.dataclass(frozen=True)
class Part:
    """Some of a file's rows."""

    rows: int = 0
    people: int = 0
    weight: float = 0.0
    """With each person's rows together weighing 1."""

    def __add__(self, other: "Part") -> "Part":
        return Part(self.rows + other.rows, self.people + other.people, self.weight + other.weight)

    def share(self, whole: "Part") -> float:
        return max(self.rows / max(whole.rows, 1), self.weight / max(whole.people, 1))


@dataclasses.dataclass
class _Strays:
    whole: Part = Part()
    missing: Part = Part()
    outside: Part = Part()
    above: Part = Part()
    categories: dict[str, Part] = dataclasses.field(default_factory=lambda: defaultdict(Part))
    """The commonest of those outside the domain."""
    lowest: list[float] = dataclasses.field(default_factory=list)
    highest: list[float] = dataclasses.field(default_factory=list)
    """The farthest values beyond each bound, one for each person."""


class Rows:
    """Stored rows, with their people."""

    def __init__(self, partitions: Sequence[Path], schema: Schema) -> None:
        self._schema = schema
        self._people = {partition: stored_people(partition, schema) for partition in partitions}
        self._sizes = {partition: np.bincount(person) for partition, person in self._people.items()}
        people = sum(len(sizes) for sizes in self._sizes.values())
        self.whole = Part(sum(map(len, self._people.values())), people, people)

    def strays(self, field: Field) -> _Strays:
        found = _Strays(self.whole)
        for partition in self._people:
            column = stored_column(partition, field.name)
            found.missing += self._part(partition, np.flatnonzero(np.asarray(column.is_null())))
            (self._add_texts if field.is_category else self._add_numbers)(found, partition, field, column)
        return found

    def _part(self, partition: Path, rows: np.ndarray) -> Part:
        person = self._people[partition][rows]
        people = int(np.count_nonzero(np.bincount(person)))
        return Part(len(rows), people, float((1 / self._sizes[partition][person]).sum()))

    def _add_texts(self, found: _Strays, partition: Path, field: Field, column: pa.DictionaryArray) -> None:
        is_unknown = pa.array(field.indices_of(column.dictionary) < 0).take(column.indices)
        rows = np.flatnonzero(np.asarray(is_unknown.fill_null(False)))
        codes = np.asarray(column.indices.take(rows))
        found.outside += self._part(partition, rows)
        sizes = np.bincount(codes)
        for code in np.argsort(-sizes)[: min(TOP_CATEGORIES, np.count_nonzero(sizes))]:
            found.categories[column.dictionary[code].as_py()] += self._part(partition, rows[codes == code])

    def _add_numbers(self, found: _Strays, partition: Path, field: Field, column: pa.Array) -> None:
        low, high = self._schema.limits(field.name)
        others = (stored_column(partition, name) for name in self._schema.sharing_bounds(field.name)[1:])
        values = np.array([each.to_numpy(zero_copy_only=False) for each in (column, *others)])
        if self._schema.is_longitude(field.name) and high > 180:
            values = np.where(values < (low + high) / 2 - 180, values + 360, values)
        values = np.where(np.isin(values, self._schema.codes(field.name)), np.nan, values)
        least, most = values.min(axis=0), values.max(axis=0)  # of a trip's two ends
        below, above = np.flatnonzero(least < low), np.flatnonzero(most > high)
        found.outside += self._part(partition, np.union1d(below, above))
        found.above += self._part(partition, above)
        for rows, outer, sign, ends in ((below, least, -1, found.lowest), (above, most, 1, found.highest)):
            farthest = np.full(len(self._sizes[partition]), -np.inf)
            np.maximum.at(farthest, self._people[partition][rows], sign * outer[rows])
            ends += (sign * np.sort(farthest[farthest > -np.inf])[-HANDFUL:]).tolist()


def column_concerns(field: Field, schema: Schema, new: Rows, old: Rows, dropped: float = 0.0) -> Iterator[Concern]:
    """`dropped` is the share of the last file that lay outside this column's bounds, and so was never stored."""
    now = new.strays(field)
    if not (now.missing.rows or now.outside.rows):
        return
    before, name = old.strays(field), quoted(field.name)
    blank, was_blank = now.missing.rows / now.whole.rows, before.missing.rows / max(before.whole.rows, 1)
    if now.missing.people >= _SEVERAL and blank > max(0.5, was_blank + _NEWLY_MISSING):
        problem = f"Column {name} is missing in {blank:.0%} of the rows, against {was_blank:.0%} until now."
        yield Concern(kind=Kind.MISSING, column=field.name, problem=problem)
    if field.is_category:
        yield from _new_categories(field, now, before)
        return
    is_late = field.has_period and _runs_on(now, before)
    if is_late:
        fate = "be dropped" if schema.mobility else "all be piled there"
        end = _reached(now.highest, -1) or min(now.highest)
        problem = (
            f"Column {name}: {_size(now.above, now.whole)} lie after the published period, "
            f"which ends with {day_of(schema, field.name, schema.limits(field.name)[1])}. They would {fate}."
        )
        period_end = last_of_month(schema, field.name, end)
        yield Concern(kind=Kind.LATE, column=field.name, problem=problem, period_end=period_end)
    outside = _without(now.outside, now.above) if is_late else now.outside
    if _has_grown(outside, now.whole, before.outside.share(before.whole) + dropped):
        ends = {"minimum": _reached(now.lowest, 1), "maximum": None if is_late else _reached(now.highest, -1)}
        problem = (
            f"Column {name}: {_size(outside, now.whole)} lie outside its bounds, {field.constraints.minimum} to "
            f"{field.constraints.maximum}. They would {'be dropped' if schema.mobility else 'count as those bounds'}."
        )
        domain = {end: round_bound(schema, field.name, at) for end, at in ends.items() if at is not None}
        yield Concern(kind=Kind.OUTSIDE, column=field.name, problem=problem, domain=domain)


def _new_categories(field: Field, now: _Strays, before: _Strays) -> Iterator[Concern]:
    grown = [
        name
        for name, part in now.categories.items()
        if _has_grown(part, now.whole, 2 * before.categories[name].share(before.whole), is_news=True)
    ]
    if grown or _has_grown(now.outside, now.whole, before.outside.share(before.whole)):
        names = sorted(grown or now.categories, key=lambda name: (-now.categories[name].people, name))
        shared = sorted(name for name in names if now.categories[name].people >= HANDFUL and name.isprintable())
        problem = (
            f"Column {quoted(field.name)}: {_size(now.outside, now.whole)} have a category that is not published, "
            f'such as {listed(names[:3])}. They would count as "{OTHER}".'
        )
        domain = {"enum": shared} if shared else {}
        yield Concern(kind=Kind.NEW_CATEGORIES, column=field.name, problem=problem, domain=domain)


def _runs_on(now: _Strays, before: _Strays) -> bool:
    """Dates that were past the period before excuse no later ones, but a far-off code such as 9999-12-31 does."""
    is_later = (_reached(now.highest, -1) or -math.inf) > (_reached(before.highest, -1) or math.inf)
    return _has_grown(now.above, now.whole, 0 if is_later else before.above.share(before.whole), is_news=True)


def _has_grown(part: Part, whole: Part, before: float, is_news: bool = False) -> bool:
    """Whether a share is clearly above what it was `before`, for more than a few people."""
    if part.people < _SEVERAL and part.weight <= whole.people / 2:
        return False
    least = _SMALL_SHARE if is_news and part.people >= HANDFUL else _LARGE_SHARE
    sampling = 3 * math.sqrt(before * max(0.0, 1 - before) / whole.people)
    return part.share(whole) - before >= least + sampling + min(before, 1 - before) / 2 and before < 1


def _reached(ends: list[float], sign: int) -> float | None:
    """The farthest value that a handful of people reach."""
    return sorted(ends, key=lambda end: sign * end)[HANDFUL - 1] if len(ends) >= HANDFUL else None


def _without(part: Part, inner: Part) -> Part:
    return Part(part.rows - inner.rows, min(part.people, part.rows - inner.rows), part.weight - inner.weight)


def _size(part: Part, whole: Part) -> str:
    return f"{part.rows:,} of {counted(whole.rows, 'row')}"
