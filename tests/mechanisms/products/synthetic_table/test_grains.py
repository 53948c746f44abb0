"""A marginal's cells are as fine as its allowance, and always whole cells of the model."""

import numpy as np
import pytest

from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.grains import Grids


def even(axis):
    shares = np.full(len(axis.merged), 1 / len(axis.merged))
    return Coarsening(axis, shares, shares, shares)


NUMBER = even(Axis("number", tuple(range(1, 20)), tuple(range(21))))  # twenty ranges, and missing
CATEGORY = even(Axis("category", (), tuple(range(5))))


@pytest.mark.parametrize(("cells", "ranges"), [(1, 3), (50, 8), (1_000, 20)])
def test_only_neighbours_on_the_number_line_are_joined(cells, ranges):
    grid = Grids([NUMBER, CATEGORY]).within((0, 1), cells)
    number, category = (grid.grains[grid.columns.index(column)] for column in (0, 1))
    assert category.axis == CATEGORY.axis
    assert set(np.diff(number.axis.merged)) <= {0, 1}
    assert number.axis.merged[-2:] == (ranges - 1, ranges)
    assert number.pool @ NUMBER.shares == pytest.approx(number.shares)
