"""Noise in a far, wide cell must not multiply a column's total."""

import numpy as np
import pytest

from mechanisms.products.synthetic_table.densities import smoothed
from mechanisms.products.synthetic_table.outlines import Outline, _standing_out


def test_a_tail_keeps_its_cells_though_a_far_range_is_inhabited_too():
    edges = np.r_[0, 2.0 ** np.arange(14)]
    shares = np.zeros(14)
    shares[[1, 2, 3, 12]] = 0.3, 0.4, 0.25, 0.05
    assert {16, 32, 64, 128} <= set(Outline(edges, shares).marks(20, 0.01))


@pytest.mark.parametrize(("far", "is_seen"), [(30, False), (50, True)])
def test_a_lone_range_needs_more_evidence_than_one_beside_the_crowd(far, is_seen):
    seen = _standing_out(np.array([0, 500, 30, 0, 0, far, 0]), deviation=10)
    assert seen.tolist() == [False, True, True, False, False, is_seen, False]


def test_a_little_noise_at_the_bound_is_not_taken_for_a_crowd():
    assert smoothed(np.array([500.0, 400, 100, 10, 0, 0, 11, 26]), 10, np.arange(9), 0, 1_010)[-2:].sum() < 1
