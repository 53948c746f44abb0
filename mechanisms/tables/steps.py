"""The step between a column's possible values: a cent for prices, a minute for times that have no seconds."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import SECONDS_A_DAY, Field, Schema
from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.queries import Query, Sensitivity

_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL = 0.015, 0.03
_FALSE_ALARM = 1e-5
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
class RowsByStep(Query):
    """Rows by the largest of `steps` that divides their value, or else the last. Zero says nothing, and is left out.

    A row is in one cell at most, so the L1 and the L2 sensitivity are both `max_rows`.
    """

    column: str
    steps: tuple[float, ...]

    @property
    def label(self) -> str:
        return f"precision of {self.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.steps),)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=schema.max_rows, l2=schema.max_rows)

    def answer(self, partition: Partition) -> np.ndarray:
        values = partition.unclamped(self.column)
        # A clamped value would show the precision of the bound.
        values = values[(values == partition.numbers(self.column)) & (values != 0)]
        left = [len(values)]
        for step in self.steps[:-1]:
            rounded = _multiples(np.rint(values / step), step)
            divides = np.abs(rounded - values) <= 1e-15 * np.abs(values)
            if step < 1:
                divides |= rounded.astype(np.float32) == values  # as a single-precision file holds it
            values = values[~divides]
            left.append(len(values))
        return -np.diff(left, append=0)


def find_steps(curator: Measurer, budget: Budget) -> tuple[dict[str, float], Budget]:
    """The finest step that clearly has rows, for each decimal or date-time column that shows one; and the cost."""
    schema = curator.schema
    fields = [field for field in schema.columns if field.type in ("number", "datetime") and not field.is_category]
    if not fields:
        return {}, Budget(budget.currency, 0)
    queries = [RowsByStep(field.name, possible_steps(schema, field)) for field in fields]
    budgets = [budget.share(min(_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL / len(fields)))] * len(fields)
    steps = {}
    for query, measured in zip(queries, curator.measure_each(queries, budgets), strict=True):
        clear = np.flatnonzero(measured.values > measured.noise.exceeded(_FALSE_ALARM))
        if len(clear):
            steps[query.column] = query.steps[clear[-1]]
    return steps, total(budgets)


def possible_steps(schema: Schema, field: Field) -> tuple[float, ...]:
    if field.is_time:
        return tuple(map(float, _TIME_STEPS))
    most = _places(max(map(abs, schema.limits(field.name))), _MOST_DIGITS)
    return tuple(10.0**-places for places in range(max(0, most - _MOST_DIGITS), most + 1))


def _places(size: float, digits: int) -> int:
    """The decimal places that give a number of this size so many significant digits."""
    return int(np.clip(digits - 1 - math.floor(math.log10(size or 1)), 0, _MOST_PLACES))


def _multiples(marks: np.ndarray, step: float) -> np.ndarray:
    # 999 / 100 is the float that prints as 9.99, which 999 × 0.01 need not be.
    return marks * step if step >= 1 else marks / 10.0 ** round(-math.log10(step))
