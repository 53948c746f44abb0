"""Counts the rows in many overlapping blocks for the price of one count, where few rows lie in more than one."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.cell_counts import looked_up
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

MAX_WEIGHT = 64
_UNIT = 2**22  # finer rounds a row's part less


@dataclass(frozen=True)
class RowsInBlocks(Query, name="mechanisms.tables.certainties.RowsInBlocks"):
    """A side is an axis, by number, and some of its cells. A block is two sides, by number, and a weight.

    Let a row's vector v have the weights of the blocks that it lies in, and zero for the rest. The row adds k·v, where
    k = ⌊w ÷ ⌈‖v‖⌉⌋ in the norm of `order`, and w is the unit over its person's rows. So it adds at most w in that
    norm, and a person at most one unit, by their own rows alone. That is the sensitivity in that norm. L2 is never
    above L1, and L1 never above √blocks times L2. An empty block is empty however people are weighed, and counting
    each as one row gives the least noise.
    """

    axes: tuple[Axis, ...]
    sides: tuple[tuple[int, tuple[int, ...]], ...]
    blocks: tuple[tuple[int, int, int], ...]
    order: Literal[1, 2]
    label = "combinations of values that may never occur"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.blocks),)

    def unit(self, schema: Schema) -> int:
        return _UNIT

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=_UNIT if self.order == 1 else _UNIT * math.ceil(math.sqrt(len(self.blocks))), l2=_UNIT)

    @property
    def crossings(self) -> dict[tuple[int, int], list[int]]:
        """The blocks of each pair of axes."""
        found = defaultdict(list)
        for number, (first, second, _) in enumerate(self.blocks):
            found[self.sides[first][0], self.sides[second][0]].append(number)
        return found

    def answer(self, partition: Partition) -> np.ndarray:
        weights = np.array([weight for _, _, weight in self.blocks], np.int64)
        cells = [axis.cells(partition) for axis in self.axes]
        powers = weights**self.order
        norms = np.zeros(partition.rows, np.min_scalar_type(powers.sum()))  # narrow ones stay in the cache
        for numbers, first, second, crossed in self._crossed(partition.schema, cells):
            norms += looked_up(((first.T * powers[numbers]) @ second).astype(norms.dtype), crossed)
        inside = np.flatnonzero(norms)
        norms = norms[inside].astype(np.int64)
        # A float's root is rounded correctly, so its ceiling is exact for integers this small.
        norms = norms if self.order == 1 else np.ceil(np.sqrt(norms)).astype(np.int64)
        parts = (Bound(1).weights(partition, _UNIT)[inside] // norms).astype(float)
        sums = np.zeros(len(self.blocks), np.int64)
        for numbers, first, second, crossed in self._crossed(partition.schema, [each[inside] for each in cells]):
            table = np.bincount(crossed, parts, first.shape[1] * second.shape[1]).astype(np.int64)  # exact below 2**53
            sums[numbers] = (first @ table.reshape(first.shape[1], -1) * second).sum(axis=1)
        return sums * weights

    def _crossed(
        self, schema: Schema, cells: list[np.ndarray]
    ) -> Iterator[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]:
        """For each pair of axes: its blocks, which cells each has of either axis, and each row's cell in the pair."""
        sizes = [axis.size(schema) for axis in self.axes]
        members = [np.bincount(np.array(held, np.intp), minlength=sizes[axis]) > 0 for axis, held in self.sides]
        for (a, b), numbers in self.crossings.items():
            first, second = (np.array([members[self.blocks[n][at]] for n in numbers], np.int64) for at in (0, 1))
            crossed = cells[a].astype(np.min_scalar_type(sizes[a] * sizes[b]))
            crossed *= sizes[b]
            crossed += cells[b]
            yield numbers, first, second, crossed
