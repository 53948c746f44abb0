"""Cross-tabulations of a table."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import Schema
from mechanisms.privacy.queries import Query, Sensitivity


@dataclass(frozen=True)
class Axis:
    """A column cut into cells.

    A category column has a cell for each category, and a number column one below each cut and one from the last cut up.
    A last cell holds missing values. `merged`, if given, maps each of those cells to a coarser one.
    """

    column: str
    cuts: tuple[float, ...] = ()
    merged: tuple[int, ...] = ()

    def size(self, schema: Schema) -> int:
        if self.merged:
            return max(self.merged) + 1
        field = schema[self.column]
        return len(field.categories) + 1 if field.is_category else len(self.cuts) + 2

    def cells(self, partition: Partition) -> np.ndarray:
        return partition.remember(self, lambda: self._locate(partition))

    def _locate(self, partition: Partition) -> np.ndarray:
        if partition.schema[self.column].is_category:
            cells = partition.codes(self.column)
        else:
            values = partition.numbers(self.column)
            cells = np.where(np.isnan(values), len(self.cuts) + 1, np.searchsorted(self.cuts, values, side="right"))
        cells = np.asarray(self.merged)[cells] if self.merged else cells
        return cells.astype(np.min_scalar_type(self.size(partition.schema)))


@dataclass(frozen=True)
class Marginal(Query):
    """Rows in each cell of the cross-tabulation of `axes`.

    A person has at most `max_rows` rows, which may all fall in one cell,
    so the L1 and the L2 sensitivity are both `max_rows`.
    """

    axes: tuple[Axis, ...]

    @property
    def label(self) -> str:
        return "counts of " + " × ".join(axis.column for axis in self.axes)

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return tuple(axis.size(schema) for axis in self.axes)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=schema.max_rows, l2=schema.max_rows)

    def answer(self, partition: Partition) -> np.ndarray:
        shape = self.shape(partition.schema)
        cell = self.axes[0].cells(partition).astype(np.int32)
        for axis, size in zip(self.axes[1:], shape[1:], strict=True):
            cell *= size
            cell += axis.cells(partition)
        return np.bincount(cell, minlength=math.prod(shape))
