"""The step between a column's possible values: a cent for prices, a minute for times that have no seconds."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.bounding import Bound, RowCounts
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.storage.partition import Partition

_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL = 0.015, 0.03  # more finds a step among fewer people, at the rest's cost
_FALSE_ALARM = 1e-5  # a step: higher heeds fewer people, and more often noise alone
_TIME_STEPS = (SECONDS_A_DAY, 3600, 900, 60, 1)
_USUAL_DIGITS, _MOST_DIGITS, _MOST_PLACES = 5, 13, 300


@dataclass(frozen=True)
class Ruler:
    """The multiples of `step` within a column's bounds. Mark k is k × `step`."""

    step: float
    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, schema: Schema, field: Field, step: float | None = None) -> "Ruler":
        """Where the step is unknown, a decimal column gets some 100,000 marks."""
        low, high = schema.limits(field.name)
        if step is None:
            usual = _places(high - low, _USUAL_DIGITS + 1)
            step = 1.0 if field.is_whole else max(10.0**-usual, possible_steps(schema, field)[-1])
        return cls(step, low, high, field.is_whole)

    @property
    def first(self) -> int:
        return int(self.marks_from(np.array(self.low)))

    @property
    def last(self) -> int:
        return max(self.first, -int(self.marks_from(np.array(-self.high))))

    @property
    def origin(self) -> int:
        """Zero, or the bound nearest to it."""
        return min(max(0, self.first), self.last)

    def values(self, marks: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(_multiples(marks, self.step), self.low, self.high) + 0.0)

    def marks_from(self, positions: np.ndarray) -> np.ndarray:
        """The first mark at or above each position."""
        nearest = np.rint(positions / self.step)
        return np.asarray(nearest + (_multiples(nearest, self.step) < positions), dtype=np.int64)

    def cuts(self, marks: np.ndarray) -> tuple[float, ...]:
        """Cuts that begin a cell at each mark. Decimals are cut halfway, out of reach of their rounding errors."""
        inner = np.unique(marks[(marks > self.first) & (marks <= self.last)])
        return tuple(((inner - (0 if self.whole else 0.5)) * self.step).tolist())

    def edges(self, cuts: np.ndarray) -> np.ndarray:
        """The first mark of each cell, and then one past the last mark."""
        return np.concatenate([[self.first], self.marks_from(cuts), [self.last + 1]])


@dataclass(frozen=True)
class RowsByStep(RowCounts, name="mechanisms.tables.steps.RowsByStep"):
    """Rows by the largest of `steps` that divides their value, or else the last. Zero is left out."""

    column: str
    steps: tuple[float, ...]

    @property
    def label(self) -> str:
        return f"precision of {self.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.steps),)

    def cells(self, partition: Partition) -> np.ndarray:
        values, cells = partition.unclamped(self.column), np.full(partition.rows, len(self.steps), np.uint16)
        # A clamped value would show the precision of the bound, and zero shows none.
        rows = np.flatnonzero((values == partition.numbers(self.column)) & (values != 0))
        for cell, step in enumerate(self.steps):
            cells[rows], left = cell, values[rows]
            rounded = _multiples(np.rint(left / step), step)
            divides = np.abs(rounded - left) <= 1e-15 * np.abs(left)
            if step < 1:
                divides |= rounded.astype(np.float32) == left  # as a single-precision file holds it
            rows = rows[~divides]
        return cells


def find_steps(curator: Measurer, budget: Budget) -> dict[str, float]:
    """The finest step that clearly has rows, for each decimal or date-time column that shows one."""
    schema = curator.schema
    fields = [
        field for field in schema.columns if field.type in ("number", "datetime", "time") and not field.is_category
    ]
    if not fields:
        return {}
    queries = [RowsByStep(field.name, possible_steps(schema, field), bound=Bound(1)) for field in fields]
    budgets = [budget.share(min(_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL / len(fields)))] * len(fields)
    steps = {}
    for query, measured in zip(queries, curator.measure_each(queries, budgets), strict=True):
        clear = np.flatnonzero(measured.values > measured.noise.exceeded(_FALSE_ALARM))
        if len(clear):
            steps[query.column] = query.steps[clear[-1]]
    return steps


def possible_steps(schema: Schema, field: Field) -> tuple[float, ...]:
    if not field.is_number:
        return tuple(map(float, _TIME_STEPS))
    most = _places(max(map(abs, schema.limits(field.name))), _MOST_DIGITS)
    return tuple(10.0**-places for places in range(max(0, most - _MOST_DIGITS), most + 1))


def _places(size: float, digits: int) -> int:
    """The decimal places that give a number of this size so many significant digits."""
    return int(np.clip(digits - 1 - math.floor(math.log10(size or 1)), 0, _MOST_PLACES))


def _multiples(marks: np.ndarray, step: float) -> np.ndarray:
    # 999 / 100 is the float that prints as 9.99, which 999 × 0.01 need not be.
    return marks * step if step >= 1 else marks / 10.0 ** round(-math.log10(step))
