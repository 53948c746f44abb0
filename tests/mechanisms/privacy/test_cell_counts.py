import numpy as np
import pytest

from mechanisms.privacy import cell_counts


@pytest.mark.parametrize("rows_worth_compiling", [-1, 10**18])
@pytest.mark.parametrize("rows", [0, 70_000])
def test_cells_are_counted_as_numpy_does(rows_worth_compiling, rows, monkeypatch):
    monkeypatch.setattr(cell_counts, "_ROWS_WORTH_COMPILING", rows_worth_compiling)
    cells = np.random.default_rng(0).integers(256, size=rows, dtype=np.uint8)
    assert np.array_equal(cell_counts.counted_by_cell(cells, 300), np.bincount(cells, minlength=300))
