import numpy as np
import pytest
from scipy.stats import hypergeom

from mechanisms.products.synthetic_mobility.routines.calendar import _hypergeometric


@pytest.mark.parametrize(("period", "window"), [(2, 1), (7, 6), (30, 7), (3000, 366)])
def test_the_chances_of_days_in_a_window_are_scipys(period, window):
    hits, seen = np.arange(1, window + 1), np.array([0, 1, period // 2, period - 1, period])[:, None]
    expected = np.exp(hypergeom.logpmf(hits, period, seen, window))
    assert _hypergeometric(hits, period, seen, window) == pytest.approx(expected, rel=1e-9)
