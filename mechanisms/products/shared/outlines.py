"""A rough, cheap look at where a quantity's values lie, by which later questions are centred and scaled."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.vectors import Order
from mechanisms.products.shared.columns import ladder, reach
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.schema.conditions import Clause
from mechanisms.schema.model import Schema

_CELLS = 48  # more are finer, and each is more easily lost in noise
_LEAST_DEVIATION = 1e-100  # the square of one column's deviation over another's must be a float
_LIKELY = 1.5  # deviations that a cell must pass beside an inhabited one; alone it needs about twice as many


@dataclass(frozen=True)
class Outline:
    rungs: np.ndarray
    shares: np.ndarray
    """Of the values, on each rung."""
    people: float
    low: float
    high: float

    @staticmethod
    def query(schema: Schema, column: str, where: tuple[Clause, ...], order: Order) -> GroupSums:
        """The cells cover the domain, with one more at each end."""
        rungs = ladder(schema, column)
        first, last = (
            (0, len(rungs) - 1) if schema[column].is_category else np.searchsorted(rungs, schema.limits(column))
        )
        cuts = np.unique(np.linspace(max(first - 1, 0), last, _CELLS - 1).round().astype(int))
        return GroupSums(where=where, column=column, cuts=(tuple(cuts.tolist()),), order=order)

    @classmethod
    def read(cls, schema: Schema, query: GroupSums, seen: Measurement) -> Self:
        assert query.column
        rungs, counts = ladder(schema, query.column), seen.values.astype(float)
        likely, inhabited = counts > _LIKELY * seen.noise.deviation, counts > seen.noise.exceeded(5e-4)
        for _ in counts:
            inhabited |= likely & (np.convolve(inhabited, np.ones(3))[1:-1] > 0)
        counts = counts * inhabited if inhabited.any() else np.r_[1e-3, np.ones(len(counts) - 2), 1e-3]
        cells = np.searchsorted(query.cuts[0], np.arange(len(rungs)))
        shares = counts[cells] / np.bincount(cells)[cells]
        shares = shares if shares.any() else np.ones(len(rungs))
        people = max(float(seen.values.sum()), float(counts.sum()))
        return cls(rungs, shares / shares.sum(), people, *reach(schema, query.column))

    @property
    def mean(self) -> float:
        return float(self.shares @ self.rungs)

    @property
    def deviation(self) -> float:
        """A column that seems constant may still vary within its cell, or among people too few to see."""
        least = (self.high - self.low) / 1_000 or abs(self.high) or 1
        return max(math.sqrt(self.shares @ (self.rungs - self.mean) ** 2), float(least), _LEAST_DEVIATION)

    @property
    def beyond(self) -> tuple[float, float]:
        """How many spans past each end a small group's values may lie. The more skewed a column, the further."""
        below = min(max((self.mean - self.low) / (self.high - self.low or 1), 1e-3), 1 - 1e-3)
        down, up = np.clip([1 / (4 * (1 - below)) ** 2, 1 / (4 * below) ** 2], 0.25, 10)
        return float(down), float(up)

    @property
    def kurtosis(self) -> float:
        return max(float(self.shares @ ((self.rungs - self.mean) / self.deviation) ** 4), 1)
