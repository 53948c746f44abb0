"""A block is the rows that have one of some values in a column, and one of some values in another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.schema.conditions import Clause

_LEAST_KEPT = 0.5  # of a cell's own count, whatever the noisier marginals say
_UNEVEN, _UNEVEN_SHARE = 4, 0.1  # in deviations of a cell, and as a share for sides of many cells

Joints = Sequence[tuple[Marginal, Measurement]]


class Column:
    """What the noisy answers say of a column alone."""

    def __init__(self, number: int, coarse: Coarsening, ruler: Ruler | None, joints: Joints, rows: float) -> None:
        """A category column has no `ruler`."""
        axis = coarse.axis
        self.number, self.axis, self.name, self.merged = number, axis, axis.column, np.array(axis.merged)
        self.ranges = len(axis.cuts) + 1 if ruler else 0
        """How many of the fine cells, from the first, are ranges of numbers."""
        self.lows, self.highs = _ends(axis, ruler)
        self.is_count = bool(ruler and ruler.whole and ruler.last - ruler.first < self.ranges)
        """Whether it has whole numbers, each with a fine cell of its own."""
        scales, deviation = _corrections(coarse, joints, rows)
        self.rows = np.ceil((coarse.fine_shares * rows * scales[self.merged]).round(6))
        """In each fine cell. They are whole, so that sums of them are the same on every processor."""
        self.occurs, self.deviation = self.rows > 0, round(deviation, 3)
        self._sides: dict[bytes, Side] = {}

    def side(self, fine: np.ndarray) -> "Side":
        """Of the marked cells, those that have rows. The same cells always give the same object."""
        fine = fine & self.occurs
        if (key := fine.tobytes()) not in self._sides:
            self._sides[key] = Side(self, fine, float(self.rows @ fine))
        return self._sides[key]

    def span(self, start: int, stop: int) -> "Side":
        cells = np.arange(len(self.rows))
        return self.side((start <= cells) & (cells < stop))

    def where(self, clause: Clause, holds: bool) -> "Side":
        """The cells in which the clause holds at both ends, or at neither."""
        return self.side((clause.holds(self.lows) == holds) & (clause.holds(self.highs) == holds))

    @cached_property
    def cells(self) -> list["Side"]:
        """The model's cells."""
        return [self.side(self.merged == cell) for cell in np.unique(self.merged[self.occurs])]

    @cached_property
    def missing(self) -> "Side":
        return self.span(len(self.rows) - 1, len(self.rows))


def _ends(axis: Axis, ruler: Ruler | None) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last place of each fine cell."""
    if ruler is None:
        places = np.r_[np.arange(len(axis.merged) - 1), np.nan]
        return places, places
    edges = ruler.edges(np.array(axis.cuts))
    return np.r_[ruler.values(edges[:-1]), axis.codes, np.nan], np.r_[ruler.values(edges[1:] - 1), axis.codes, np.nan]


def _corrections(coarse: Coarsening, joints: Joints, rows: float) -> tuple[np.ndarray, float]:
    """What the marginals would multiply each model cell's rows by, and the deviation of a fine cell after that."""
    alone, weights = coarse.shares * rows, 1 / coarse.variances
    sums = alone * weights
    for query, measured in joints:
        if coarse.axis in query.axes:
            cells = np.moveaxis(measured.values, query.axes.index(coarse.axis), 0).reshape(len(alone), -1)
            weight = 1 / (measured.variance * cells.shape[1])
            sums, weights = sums + weight * cells.sum(axis=1), weights + weight
    return np.maximum(sums / weights / np.maximum(alone, 1), _LEAST_KEPT), float(weights.max()) ** -0.5


@dataclass(frozen=True, eq=False)
class Side:
    column: Column
    fine: np.ndarray
    rows: float

    @cached_property
    def rest(self) -> "Side":
        return self.column.side(~self.fine)

    @cached_property
    def is_range(self) -> bool:
        return bool(self.fine[: self.column.ranges].any())

    @cached_property
    def is_single(self) -> bool:
        return bool(self.fine.sum() == 1)

    @cached_property
    def whole_cells(self) -> np.ndarray:
        """Which of the model's cells lie on this side alone."""
        merged = self.column.merged
        return np.asarray((np.bincount(merged, self.fine) > 0) & (np.bincount(merged, self.rest.fine) == 0))

    @property
    def splits_a_cell(self) -> bool:
        return not self.whole_cells[self.column.merged[self.fine]].all()

    def within(self, other: "Side") -> bool:
        return self.column is other.column and not (self.fine & ~other.fine).any()


@dataclass(frozen=True)
class Block:
    first: Side
    second: Side

    @classmethod
    def of(cls, one: Side, other: Side) -> "Block":
        return cls(one, other) if one.column.name < other.column.name else cls(other, one)

    @property
    def columns(self) -> tuple[Column, Column]:
        return self.first.column, self.second.column

    @property
    def converse(self) -> "Block":
        """If both are empty, a row is on the first side exactly when it is not on the second."""
        return Block(self.first.rest, self.second.rest)

    @property
    def is_even(self) -> bool:
        """Whether the columns' own counts allow that."""
        one, other = self.first, self.second.rest
        doubt = _UNEVEN * math.hypot(*(column.deviation for column in self.columns))
        return abs(one.rows - other.rows) < doubt + _UNEVEN_SHARE * min(one.rows, one.rest.rows)

    def unrelated(self, rows: float) -> float:
        """The rows that it would hold if its columns had nothing to do with each other."""
        return self.first.rows * self.second.rows / rows

    def uncovered(self, others: Sequence["Block"], rows: float) -> float:
        """The same for its part that lies in none of the `others`, which have its columns."""
        first, second = self.first.fine, self.second.fine
        left = np.ones((first.sum(), second.sum()), bool)
        for other in others:
            left &= ~np.outer(other.first.fine[first], other.second.fine[second])
        return float(self.first.column.rows[first] @ left @ self.second.column.rows[second]) / rows


def alike_sides(mutual: Iterable[Block]) -> dict[Side, Side]:
    """For sides that hold the same rows, one that stands for them all."""
    leaders: dict[Side, Side] = {}
    for block in mutual:
        old, new = (leaders.setdefault(side, side) for side in (block.first, block.second.rest))
        leaders = {side: new if leader is old else leader for side, leader in leaders.items()}
    return leaders
