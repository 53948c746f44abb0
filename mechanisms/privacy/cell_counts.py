"""Counting and looking up small integers, which NumPy would first widen to 64 bits."""

import numpy as np
import pyarrow.compute as pc

from mechanisms.compiling import compiled

ROWS_A_BLOCK = 65_536  # fits the processor's cache
_ROWS_WORTH_COMPILING = 400_000_000  # the compiled count saves the time that it takes to load on about so many
_rows_counted = 0


def counted_by_cell(cells: np.ndarray, size: int) -> np.ndarray:
    """As `np.bincount`, of cells below `size`."""
    global _rows_counted
    _rows_counted += len(cells)
    counts = np.zeros(size, np.int64)
    if _rows_counted > _ROWS_WORTH_COMPILING:
        _add_ones(cells, counts)
        return counts
    for start in range(0, len(cells), ROWS_A_BLOCK):
        counts += np.bincount(cells[start : start + ROWS_A_BLOCK], minlength=size)
    return counts


@compiled(boundscheck=True)
def _add_ones(cells: np.ndarray, counts: np.ndarray) -> None:
    for cell in cells:
        counts[cell] += 1


def looked_up(table: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """As `table.take(cells)`, but the result cannot be written to."""
    return np.asarray(pc.take(table.ravel(), cells))
