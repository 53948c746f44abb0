"""Bounding a person: all that they add to a sum is scaled down together, in integers, until it fits a bound.

Let v be a person's counts of rows by cell, and r their number of rows, so that ‖v‖₁ ≤ r. They add k·v, where k is the
largest integer with

    k ≤ unit,    k·r ≤ rows·unit,    k²·‖v‖₂² ≤ squares·unit².

So they add at most rows·unit in the L1 norm and √squares·unit in L2, and nothing below zero. Their k depends on their
own rows alone, so adding or removing them changes what nobody else adds. Those norms are therefore the sensitivities.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.cell_counts import counted_by_cell
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.schema.fields import MAX_ROWS_PER_PERSON
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, starts_of

_UNIT = 2**14  # finer scales more exactly; this is the most at which squares·unit² fits 64 bits
_ROWS_A_SORT = 2_048  # fewer sort faster, and spread the overhead of a call less


@dataclass(frozen=True)
class Bound:
    rows: int = MAX_ROWS_PER_PERSON
    """The most rows that a person counts for."""
    squares: int = MAX_ROWS_PER_PERSON**2
    """The most that the squares of their counts sum to. Rows in different cells need only `rows` of this."""

    def unit(self, schema: Schema) -> int:
        """What a whole row counts for. It is 1 where ingest stores nobody who needs scaling."""
        return 1 if self.rows >= schema.max_rows and self.squares >= schema.max_rows**2 else _UNIT

    def sensitivity(self, schema: Schema) -> Sensitivity:
        """In rows."""
        rows = min(self.rows, schema.max_rows)
        return Sensitivity(l1=rows, l2=min(rows, math.sqrt(self.squares)))

    def noise(self, schema: Schema, budget: Budget) -> Noise:
        """What `budget` buys in each cell, in rows."""
        return Noise.bought(budget, self.sensitivity(schema))

    def weights(self, partition: Partition, unit: int) -> np.ndarray:
        """Each row's k by the L1 bound alone."""
        return np.asarray(
            np.minimum(unit, self.rows * unit // np.maximum(partition.rows_of_person, 1))[partition.person]
        )

    def tally(self, partition: Partition, cells: np.ndarray, size: int) -> np.ndarray:
        """The scaled rows in each of `size` cells, in units."""
        unit = self.unit(partition.schema)
        most = 1 if unit == 1 else int(partition.rows_of_person.max(initial=0))
        if most <= self.rows and most**2 <= self.squares:
            return counted_by_cell(cells, size) * unit
        weights = partition.remember((Bound, self.rows), lambda: self.weights(partition, unit).astype(float))
        if self.squares < self.rows**2:
            weights = np.minimum(weights, self._by_squares(partition, cells, size, unit)[partition.person])
        return np.bincount(cells, weights, size).astype(np.int64)  # sums this far below 2**53 are exact in floats

    def sample(self, partition: Partition) -> np.ndarray:
        """The L1 bound at a unit of 1, for counts that take no weights: whether each row is among those that count."""
        if partition.schema.max_rows <= self.rows:
            return np.ones(partition.rows, bool)
        return partition.remember((Bound.sample, self.rows), lambda: self._evenly_spaced(partition))

    def _by_squares(self, partition: Partition, cells: np.ndarray, size: int, unit: int) -> np.ndarray:
        """Each person's k by the L2 bound alone."""
        room, heavy = self.squares * unit**2, (partition.rows_of_person**2 > self.squares)[partition.person]
        squares = np.maximum(squared_counts(partition, cells, size, heavy), 1)
        weights = np.minimum(np.sqrt(room / squares).astype(np.int64) + 1, unit)
        for _ in range(2):  # the float root is off by less than one, and integers have the last word
            weights -= weights**2 * squares > room
        return np.asarray(weights)

    def _evenly_spaced(self, partition: Partition) -> np.ndarray:
        """Of r rows in the order of their lots, those at which ⌊place·rows/r⌋ rises, which is min(r, rows) of them."""
        sizes, every = partition.rows_of_person, np.arange(partition.rows)
        kept = (sizes <= self.rows)[partition.person]
        for block in partition.blocks(_ROWS_A_SORT):
            if len(rows := every[block][~kept[block]]):
                person = partition.person[rows]
                starts = starts_of(person)
                counts = np.diff(starts)
                place, size = np.arange(len(rows)) - np.repeat(starts[:-1], counts), sizes[person]
                order = rows[np.lexsort((partition.lots[rows], person))]
                kept[order] = (place + 1) * self.rows // size > place * self.rows // size
        return np.asarray(kept)


WHOLE = Bound()  # every stored row counts in full


@dataclass(frozen=True)
class RowCounts(Query):
    """Rows by cell, where a row's cell depends on that row alone. The module's docstring has the sensitivity."""

    bound: Bound = field(default=WHOLE, kw_only=True)

    @abstractmethod
    def cells(self, partition: Partition) -> np.ndarray:
        """Each row's index among the flattened cells, or one past the last to leave it out."""

    def unit(self, schema: Schema) -> int:
        return self.bound.unit(schema)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        rows, unit = self.bound.sensitivity(schema), self.unit(schema)
        return Sensitivity(l1=rows.l1 * unit, l2=rows.l2 * unit)

    def answer(self, partition: Partition) -> np.ndarray:
        size = math.prod(self.shape(partition.schema))
        return self.bound.tally(partition, self.cells(partition), size + 1)[:size]


def squared_counts(partition: Partition, cells: np.ndarray, size: int, among: np.ndarray) -> np.ndarray:
    """For each person, ‖v‖₂² of their rows that are `among` those marked."""
    pairs, counts = np.unique(partition.person[among].astype(np.int64) * size + cells[among], return_counts=True)
    return np.bincount(pairs // size, counts**2, len(partition.rows_of_person)).astype(np.int64)
