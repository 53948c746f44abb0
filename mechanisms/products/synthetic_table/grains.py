"""How finely a set of columns is cross-tabulated. A weak relation shows only in few cells, and a strong one needs many.

Nothing here hangs on the fitted model, so a retry asks the same questions on any processor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.cells import Coarsening, pooling

Columns = tuple[int, ...]

_RUNS = (48, 32, 24, 16, 12, 8, 6, 4, 3)  # of a number line; few sizes let marginals share their axes


@dataclass(frozen=True, eq=False)
class Grain:
    """A column's cells, with some neighbours joined."""

    axis: Axis
    pool: np.ndarray
    """Adds the model's cells into these."""
    shares: np.ndarray


@dataclass(frozen=True, eq=False)
class Grid:
    columns: Columns
    grains: tuple[Grain, ...]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(grain.axis for grain in self.grains)

    @property
    def cells(self) -> int:
        return math.prod(len(grain.shares) for grain in self.grains)

    def inhabited(self, share: float) -> float:
        """Cells, of which one counts in part if unrelated columns would give it less than `share`."""
        expected = reduce(np.multiply.outer, [grain.shares for grain in self.grains])
        return float(np.minimum(expected / share, 1).sum())


class Grids:
    def __init__(self, coarse: Sequence[Coarsening]) -> None:
        self._coarse = coarse
        self._grain, self.within = cache(self._joined), cache(self._within)

    def _within(self, columns: Columns, cells: float) -> Grid:
        """The finest grid of at most so many cells, or else the coarsest. Categories are never joined.

        The widest column goes last, where the mixture handles it with one matrix product.
        """
        for runs in _RUNS:
            grains = {column: self._grain(column, min(runs, self._coarse[column].ordered)) for column in columns}
            if math.prod(len(grain.shares) for grain in grains.values()) <= cells:
                break
        order = sorted(columns, key=lambda column: (len(grains[column].shares), column))
        return Grid(tuple(order), tuple(map(grains.__getitem__, order)))

    def _joined(self, column: int, runs: int) -> Grain:
        coarse = self._coarse[column]
        axis = coarse.in_runs(runs)
        return Grain(axis, pooling(coarse.axis.merged, axis.merged), np.bincount(axis.merged, coarse.fine_shares))
