"""A rough, cheap look at where a quantity's values lie, by which later questions are centred and scaled."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.vectors import Order
from mechanisms.products.shared.columns import ladder
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.schema.conditions import Clause
from mechanisms.schema.model import Schema

_CELLS = 48  # more are finer, and each is more easily lost in noise
_LIKELY = 1.5  # deviations that a cell must pass beside an inhabited one; alone it needs about twice as many


@dataclass(frozen=True)
class Outline:
    rungs: np.ndarray
    shares: np.ndarray
    """Of the values, on each rung."""
    people: float

    @staticmethod
    def query(schema: Schema, column: str, where: tuple[Clause, ...], order: Order) -> GroupSums:
        rungs = len(ladder(schema, column))
        cuts = np.unique(np.linspace(0, max(rungs - 2, 0), _CELLS - 1).round().astype(int))
        return GroupSums(where=where, column=column, cuts=(tuple(cuts.tolist()),), order=order)

    @classmethod
    def read(cls, schema: Schema, query: GroupSums, seen: Measurement) -> Self:
        assert query.column
        rungs, counts = ladder(schema, query.column), seen.values.astype(float)
        likely, inhabited = counts > _LIKELY * seen.noise.deviation, counts > seen.noise.exceeded(5e-4)
        for _ in counts:
            inhabited |= likely & (np.convolve(inhabited, np.ones(3))[1:-1] > 0)
        counts = counts * inhabited if inhabited.any() else np.ones(len(counts))
        cells = np.searchsorted(query.cuts[0], np.arange(len(rungs)))
        shares = counts[cells] / np.bincount(cells)[cells]
        shares = shares if shares.any() else np.ones(len(rungs))
        return cls(rungs, shares / shares.sum(), max(float(seen.values.sum()), float(counts.sum())))

    @property
    def mean(self) -> float:
        return float(self.shares @ self.rungs)

    @property
    def deviation(self) -> float:
        """A column that seems constant may still vary within its cell, or among people too few to see."""
        least = (self.rungs[-1] - self.rungs[0]) / 1_000 or 1
        return max(math.sqrt(self.shares @ (self.rungs - self.mean) ** 2), float(least))
