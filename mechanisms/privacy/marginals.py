"""Cross-tabulations of a table."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounding import RowCounts
from mechanisms.privacy.cell_counts import looked_up
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

_VALUES_A_BLOCK = 16_384  # its several arrays fit the processor's cache together
_BUCKETS, _SLOTS_A_CUT = 16_384, 4  # more spare more values a search, and take more of the processor's cache


@dataclass(frozen=True)
class Axis:
    """A column cut into cells.

    A category column has a cell for each category, and a number column one below each cut and one from the last cut up.
    Each of `codes` then has a cell, and a last cell holds missing values.
    `merged`, if given, maps each of those cells to a coarser one.
    """

    column: str
    cuts: tuple[float, ...] = ()
    merged: tuple[int, ...] = ()
    codes: tuple[float, ...] = ()

    def size(self, schema: Schema) -> int:
        if self.merged:
            return max(self.merged) + 1
        field = schema[self.column]
        return len(field.categories) + 1 if field.is_category else len(self.cuts) + len(self.codes) + 2

    def cells(self, partition: Partition) -> np.ndarray:
        return partition.remember(self, lambda: self._locate(partition))

    def _locate(self, partition: Partition) -> np.ndarray:
        schema = partition.schema
        kind = np.min_scalar_type(size := self.size(schema))
        if self.merged:  # a column is merged in many ways, and decoded once
            return looked_up(np.array(self.merged, kind), replace(self, merged=()).cells(partition))
        if schema[self.column].is_category:
            return partition.codes(self.column).astype(kind)
        values = partition.numbers(self.column)
        cells = cuts_passed(np.array(self.cuts), values)
        for cell, code in enumerate(self.codes, len(self.cuts) + 1):
            cells[partition.unclamped(self.column) == code] = cell
        cells[np.isnan(values)] = size - 1
        return cells.astype(kind)


@dataclass(frozen=True)
class Marginal(RowCounts, name="mechanisms.privacy.marginals.Marginal"):
    """Rows in each cell of the cross-tabulation of `axes`."""

    axes: tuple[Axis, ...]

    @property
    def label(self) -> str:
        return "counts of " + " × ".join(axis.column for axis in self.axes)

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return tuple(axis.size(schema) for axis in self.axes)

    def cells(self, partition: Partition) -> np.ndarray:
        shape = self.shape(partition.schema)
        cell = self.axes[0].cells(partition).astype(np.min_scalar_type(math.prod(shape)))
        for axis, size in zip(self.axes[1:], shape[1:], strict=True):
            cell *= size
            cell += axis.cells(partition)
        return cell


def cuts_passed(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """As `np.searchsorted(cuts, values, "right")` but for NaN, and several times faster.

    Slots keep the order of values, so a value need only be compared with the cuts in its own slot. The span of the cuts
    is divided into even buckets, and a bucket that holds several cuts into even slots.
    """
    if len(cuts) < 2 or not 1e-300 < cuts[-1] - cuts[0] < np.inf:
        return np.searchsorted(cuts, values, side="right")

    def place(positions: np.ndarray) -> np.ndarray:
        within = np.fmin(np.fmax(positions, cuts[0]), cuts[-1])
        return np.asarray((within - cuts[0]) * (_BUCKETS / (cuts[-1] - cuts[0])))

    in_bucket = np.bincount(place(cuts).astype(np.intp))
    widths = np.where(in_bucket > 1, _SLOTS_A_CUT * in_bucket, 1)
    firsts, is_divided = np.cumsum(widths) - widths, in_bucket.max() > 1

    def slot(positions: np.ndarray) -> np.ndarray:
        places = place(positions)
        buckets = places.astype(np.intp)
        if not is_divided:
            return buckets
        return np.asarray(firsts.take(buckets) + ((places - buckets) * widths.take(buckets)).astype(np.intp))

    held = np.bincount(slot(cuts))
    before, is_crowded = np.cumsum(held) - held, held > 1
    passed = np.empty(len(values), np.intp)
    for start in range(0, len(values), _VALUES_A_BLOCK):
        block = values[start : start + _VALUES_A_BLOCK]
        slots = slot(block)
        found = before.take(slots)
        found += block >= cuts.take(found)
        crowded = np.flatnonzero(is_crowded.take(slots))
        found[crowded] = np.searchsorted(cuts, block[crowded], side="right")
        passed[start : start + _VALUES_A_BLOCK] = found
    return passed
