"""The closed set of columns that can be made from a table's own, such as the gap since a person's row before.

Each value is worked out from one person's rows and the public schema alone. Rows that nothing else orders are taken in
the partition's `sequence`, so that nobody else's rows can move one past another.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import pydantic

from mechanisms.privacy.marginals import Axis
from mechanisms.schema.fields import Constraints, Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import MAX_MAGNITUDE, SECONDS_A_DAY
from mechanisms.storage.partition import Partition, remembered

MOST_SCORE = 12
ALONE, CONSTANT, COUNTING, VARYING = range(4)
"""The values of a `Course`."""


class _Made(ABC):
    of_person: ClassVar[bool] = False
    """Whether `values` has one for each person, and not for each row."""

    @property
    def name(self) -> str:
        """It ends in a space, as no real column's name can."""
        return f"{self._title} "

    @property
    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def field(self, schema: Schema) -> Field: ...

    @abstractmethod
    def values(self, partition: Partition) -> np.ndarray:
        """Floats, with NaN where missing."""

    def _between(self, low: float, high: float, whole: bool = True) -> Field:
        low, high = max(low, -MAX_MAGNITUDE), min(high, MAX_MAGNITUDE)
        bounds = Constraints(minimum=int(low), maximum=int(high)) if whole else Constraints(minimum=low, maximum=high)
        return Field.model_construct(name=self.name, type="integer" if whole else "number", constraints=bounds)


@dataclass(frozen=True)
class Size(_Made):
    """How many rows the person has."""

    kind: Literal["size"] = "size"
    of_person = True
    _title = "number of rows"

    def field(self, schema: Schema) -> Field:
        return self._between(1, schema.max_rows)

    def values(self, partition: Partition) -> np.ndarray:
        return partition.rows_of_person.astype(float)


@dataclass(frozen=True)
class Course(_Made):
    """Whether the person has one row, one value in all rows, whole numbers that count up by one, or anything else."""

    column: str
    kind: Literal["course"] = "course"
    of_person = True

    @property
    def _title(self) -> str:
        return f"whether {self.column} varies"

    def field(self, schema: Schema) -> Field:
        return self._between(ALONE, VARYING)

    def values(self, partition: Partition) -> np.ndarray:
        sizes, values = partition.rows_of_person, _compared(partition, self.column)
        varies = _extreme(partition, values, np.fmin) < _extreme(partition, values, np.fmax)
        places = on_line(partition, self.column)
        above = places - _extreme(partition, places, np.fmin)[partition.person]
        fitting = (above == np.floor(above)) & (above < sizes[partition.person])
        taken = np.zeros(partition.rows, bool)
        taken[(np.cumsum(sizes) - sizes)[partition.person[fitting]] + above[fitting].astype(np.intp)] = True
        counts = np.bincount(np.repeat(np.arange(len(sizes)), sizes)[taken], minlength=len(sizes)) == sizes
        return np.select([sizes < 2, counts, varies], [ALONE, COUNTING, VARYING], CONSTANT).astype(float)


@dataclass(frozen=True)
class End(_Made):
    """The person's first or last place in the column. A person of one row has no last."""

    column: str
    last: bool
    kind: Literal["end"] = "end"
    of_person = True

    @property
    def _title(self) -> str:
        return f"{self.column} of the {'last' if self.last else 'first'} row"

    def field(self, schema: Schema) -> Field:
        field = schema[self.column]
        if field.is_category:
            return self._between(*line_limits(schema, self.column))
        return field.constrained(required=False).model_copy(update={"name": self.name, "codes": ()})

    def values(self, partition: Partition) -> np.ndarray:
        ends = _extreme(partition, on_line(partition, self.column), np.fmax if self.last else np.fmin)
        return np.where(partition.rows_of_person > self.last, ends, np.nan)


@dataclass(frozen=True)
class Level(_Made):
    """The rounded mean of the `scores` of the person's cells or, with no scores, their commonest cell."""

    axis: Axis
    scores: tuple[int | None, ...] = ()
    """None leaves a cell out."""
    kind: Literal["level"] = "level"
    of_person = True

    @property
    def _title(self) -> str:
        return f"usual {self.axis.column}"

    def field(self, schema: Schema) -> Field:
        return self._between(-MOST_SCORE, MOST_SCORE) if self.scores else self._between(0, self.axis.size(schema) - 1)

    def values(self, partition: Partition) -> np.ndarray:
        cells, people = self.axis.cells(partition), len(partition.rows_of_person)
        if self.scores:
            scores = np.array(self.scores, float)[cells]
            scored = ~np.isnan(scores)
            sums, rows = (np.bincount(partition.person[scored], each, people) for each in (scores[scored], None))
            return np.rint(sums / np.where(rows, rows, np.nan))
        size = self.axis.size(partition.schema)
        pairs, rows = np.unique(partition.person.astype(np.int64) * size + cells, return_counts=True)
        best = np.zeros(people, np.int64)
        np.maximum.at(best, pairs // size, rows * size + pairs % size)  # of equally common cells, the last
        return (best % size).astype(float)


@dataclass(frozen=True)
class Rarest(_Made):
    """The lowest of the person's cells that is followed by another row of theirs, or that they have more than once."""

    axis: Axis
    order: str | None
    that_is: Literal["followed", "repeated"]
    kind: Literal["rarest"] = "rarest"
    of_person = True

    @property
    def _title(self) -> str:
        return f"rarest {self.axis.column} that is {self.that_is}"

    def field(self, schema: Schema) -> Field:
        return self._between(0, self.axis.size(schema) - 1)

    def values(self, partition: Partition) -> np.ndarray:
        is_followed = None
        if self.that_is == "followed":
            before = _rows_before(partition, self.order)
            is_followed = np.bincount(before[before >= 0], minlength=partition.rows) > 0
        return rarest(partition.person, self.axis.cells(partition), is_followed)


def rarest(owner: np.ndarray, cells: np.ndarray, among: np.ndarray | None) -> np.ndarray:
    """Each owner's lowest cell `among` the marked rows, or else of those that they have twice. NaN if there is none."""
    lowest, size = np.full(int(owner.max(initial=-1)) + 1, np.nan), int(cells.max(initial=0)) + 1
    pairs = owner.astype(np.int64) * size + cells
    if among is None:
        pairs.sort()
        among = np.diff(pairs, prepend=-1) == 0
    np.fmin.at(lowest, pairs[among] // size, (pairs[among] % size).astype(float))
    return lowest


@dataclass(frozen=True)
class Position(_Made):
    """1 if the person has a row before this one, plus 2 if they have one after it."""

    order: str
    kind: Literal["position"] = "position"
    _title = "place in the history"

    def field(self, schema: Schema) -> Field:
        return self._between(0, 3)

    def values(self, partition: Partition) -> np.ndarray:
        before = _rows_before(partition, self.order)
        positions = (before >= 0).astype(float)
        positions[before[before >= 0]] += 2
        return positions


@dataclass(frozen=True)
class Gap(_Made):
    """How far the column lies past its place in the person's row before. In the order itself, that is never less."""

    column: str
    order: str
    kind: Literal["gap"] = "gap"

    @property
    def _title(self) -> str:
        return f"{'gap' if self.column == self.order else 'step'} in {self.column}"

    def field(self, schema: Schema) -> Field:
        (low, high), field = line_limits(schema, self.column), schema[self.column]
        return self._between(
            (low - high) * (self.column != self.order), high - low, field.is_whole or field.is_category
        )

    def values(self, partition: Partition) -> np.ndarray:
        places = on_line(partition, self.column)
        return np.asarray(places - _of_row_before(partition, places, self.order))


@dataclass(frozen=True)
class Previous(_Made):
    """The cell of the person's row before. With no `order`, their rows follow each other as in the file."""

    axis: Axis
    order: str | None
    kind: Literal["previous"] = "previous"

    @property
    def _title(self) -> str:
        return f"previous {self.axis.column}"

    def field(self, schema: Schema) -> Field:
        return self._between(0, self.axis.size(schema) - 1)

    def values(self, partition: Partition) -> np.ndarray:
        return _of_row_before(partition, self.axis.cells(partition), self.order)


@dataclass(frozen=True)
class Change(_Made):
    """0 where the person's row before has the same value, and else one more than the cells between the two."""

    axis: Axis
    order: str | None
    kind: Literal["change"] = "change"

    @property
    def _title(self) -> str:
        return f"change in {self.axis.column}"

    def field(self, schema: Schema) -> Field:
        return self._between(0, self.axis.size(schema))

    def values(self, partition: Partition) -> np.ndarray:
        cells, values = self.axis.cells(partition), _compared(partition, self.axis.column)
        moved = np.abs(cells - _of_row_before(partition, cells, self.order))
        return np.asarray(moved + (values != _of_row_before(partition, values, self.order)))


@dataclass(frozen=True)
class Distance(_Made):
    """How far one column lies past another, in the same row."""

    anchor: str
    follower: str
    kind: Literal["distance"] = "distance"

    @property
    def _title(self) -> str:
        """Spaces at the end tell a made column from a real one that is named alike."""
        marks = " " * (is_made(self.anchor) + 2 * is_made(self.follower))
        return f"{self.follower.strip()} less {self.anchor.strip()}{marks}"

    def field(self, schema: Schema) -> Field:
        (low, high), (least, most) = schema.limits(self.anchor), schema.limits(self.follower)
        return self._between(least - high, most - low, schema[self.anchor].is_whole and schema[self.follower].is_whole)

    def values(self, partition: Partition) -> np.ndarray:
        return np.asarray(on_line(partition, self.follower) - on_line(partition, self.anchor))


@dataclass(frozen=True)
class Phase(_Made):
    """The weekday of a time, from Monday as 0, or its hour."""

    column: str
    cycle: Literal["weekday", "hour"]
    kind: Literal["phase"] = "phase"

    @property
    def _title(self) -> str:
        return f"{self.cycle} of {self.column}"

    @property
    def parts(self) -> int:
        return 7 if self.cycle == "weekday" else 24

    @property
    def lead(self) -> int:
        """The part in which the number line begins: 1 January 1970 was a Thursday."""
        return 3 if self.cycle == "weekday" else 0

    def width(self, field: Field) -> float:
        """Of one part, on the column's number line."""
        return (SECONDS_A_DAY if field.type == "datetime" else 1) / (1 if self.cycle == "weekday" else 24)

    def of(self, field: Field, places: np.ndarray) -> np.ndarray:
        return np.asarray((np.floor(places / self.width(field)) + self.lead) % self.parts)

    def field(self, schema: Schema) -> Field:
        return self._between(0, self.parts - 1)

    def values(self, partition: Partition) -> np.ndarray:
        return self.of(partition.schema[self.column], on_line(partition, self.column))


Made = Annotated[
    Size | Course | End | Level | Rarest | Position | Gap | Previous | Change | Distance | Phase,
    pydantic.Field(discriminator="kind"),
]


def ranked_categories(field: Field) -> np.ndarray:
    """The indices of the named categories, from the lowest to the highest."""
    named = len(field.constraints.enum or field.categories)
    return np.argsort(field.category_numbers or range(named), kind="stable")


def line_limits(schema: Schema, column: str) -> tuple[float, float]:
    field = schema[column]
    return (0, len(ranked_categories(field)) - 1) if field.is_category else schema.limits(column)


def on_line(partition: Partition, column: str) -> np.ndarray:
    """Places within the bounds, or the ranks of named categories. All else is NaN, and so is a far-off code."""
    field = partition.schema[column]
    if field.is_category:
        return np.asarray(np.r_[np.argsort(ranked_categories(field)), np.nan, np.nan][partition.codes(column)])
    places = partition.numbers(column)
    if codes := partition.schema.codes(column):
        places[np.isin(partition.unclamped(column), codes)] = np.nan
    return places


def _compared(partition: Partition, column: str) -> np.ndarray:
    """Equal where a release would write the same value, also where it is missing."""
    if partition.schema[column].is_category:
        return partition.codes(column).astype(float)
    places = on_line(partition, column)
    return np.where(np.isnan(places), np.nan_to_num(partition.unclamped(column), nan=np.inf), places)


def _extreme(partition: Partition, values: np.ndarray, pick: np.ufunc) -> np.ndarray:
    extremes = np.full(len(partition.rows_of_person), np.nan)
    pick.at(extremes, partition.person, values)
    return extremes


def _of_row_before(partition: Partition, values: np.ndarray, order: str | None) -> np.ndarray:
    return np.asarray(np.append(values, np.nan)[_rows_before(partition, order)])


@remembered
def _rows_before(partition: Partition, order: str | None) -> np.ndarray:
    """The index of the same person's row before, or -1. Rows with no place come last."""
    keys = partition.person.astype(complex)  # which sorts by two keys at once, and fast where rows are nearly in order
    if order:
        keys.imag = np.nan_to_num(on_line(partition, order), nan=np.inf)
    rows = partition.sequence[np.argsort(keys[partition.sequence], kind="stable")]
    follows = np.flatnonzero(np.diff(partition.person[rows]) == 0)
    before = np.full(partition.rows, -1, np.int32)
    before[rows[follows + 1]] = rows[follows]
    return before


def is_made(name: str) -> bool:
    return name.endswith(" ")
