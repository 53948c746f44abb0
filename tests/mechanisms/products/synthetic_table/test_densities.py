"""Smoothing takes noise out of a column's counts, and leaves its real features in."""

import numpy as np
import pytest

from mechanisms.products.synthetic_table.densities import smoothed

EDGES, DEVIATION = np.arange(81), 40
BELL = 400 * np.exp(-(((np.arange(80) - 30) / 10) ** 2) / 2)


def seen(rows):
    return rows + np.random.default_rng(0).normal(0, DEVIATION, len(rows))


def test_a_smooth_column_loses_most_of_its_noise():
    error = np.abs(smoothed(seen(BELL), DEVIATION, EDGES, 0, BELL.sum()) - BELL).sum()
    assert error < 0.4 * np.abs(seen(BELL) - BELL).sum()


@pytest.mark.parametrize("at", [0, 35, 79])
def test_a_spike_keeps_its_rows_and_lends_none_to_its_neighbours(at):
    rows = BELL + 2_000 * (np.arange(80) == at)
    assert smoothed(seen(rows), DEVIATION, EDGES, 0, rows.sum()) == pytest.approx(rows, abs=2.5 * DEVIATION)


def test_a_column_of_two_values_gets_almost_no_others():
    rows = np.bincount([20, 60], [7_000, 3_000], 80)
    assert smoothed(seen(rows), DEVIATION, EDGES, 0, rows.sum())[rows == 0].sum() < 0.01 * rows.sum()


def test_rows_that_are_spread_thinner_than_the_noise_are_not_lost():
    rows = np.full(80, DEVIATION / 3)
    assert smoothed(seen(rows) - 10, DEVIATION, EDGES, 0, rows.sum()).sum() > 0.5 * rows.sum()


def test_a_jagged_column_is_left_jagged():
    rows = np.random.default_rng(1).choice([300.0, 900, 2_000], 80)
    assert smoothed(seen(rows), DEVIATION, EDGES, 0, rows.sum()) == pytest.approx(rows, abs=3.5 * DEVIATION)


@pytest.mark.parametrize("counts", [[0], [-50, -9], [0, 0, 0, 0], [1e9, 0, 1e9], [-90, 1e8, 3, -4, 7]])
@pytest.mark.parametrize("deviation", [0.3, 1e6])
def test_awkward_counts_give_rows_that_could_be(counts, deviation):
    rows = smoothed(np.array(counts, float), deviation, 10 ** (3 * np.arange(len(counts) + 1)) - 1, 0, 100)
    assert (np.isfinite(rows) & (rows >= 0)).all()
