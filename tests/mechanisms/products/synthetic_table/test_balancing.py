"""Balanced rows follow the mixture, and more closely than independent ones."""

from itertools import combinations

import numpy as np
import pytest

from mechanisms.products.synthetic_table.balancing import balanced
from mechanisms.products.synthetic_table.mixture import marginal

ROWS, SIZES = 10_000, (8, 6, 5, 2)


def mixture():
    odds = [np.exp(1.5 * np.random.default_rng(size).normal(size=(size, 16))) for size in SIZES]
    odds[0][0, :8] = odds[1][0, 8:] = 0  # so no row has the first cell of both
    return [each / each.sum(axis=0) for each in odds]


def error(cells, size):
    errors = []
    for columns in combinations(range(len(SIZES)), size):
        expected = marginal(mixture(), columns)
        counts = np.bincount(np.ravel_multi_index(cells[list(columns)], expected.shape), minlength=expected.size)
        errors.append(np.abs(counts / ROWS - expected.ravel()).sum() / 2)
    return np.mean(errors)


@pytest.mark.parametrize(("size", "share"), [(2, 0.25), (3, 0.5), (4, 1.1)])
def test_sets_of_columns_stray_less_than_by_chance(size, share):
    rng = np.random.default_rng(0)
    whole = marginal(mixture(), range(len(SIZES)))
    independent = np.array(np.unravel_index(rng.choice(whole.size, ROWS, p=whole.ravel()), SIZES))
    assert error(balanced(mixture(), ROWS, rng), size) < share * error(independent, size)


def test_no_row_is_drawn_that_the_mixture_rules_out():
    cells = balanced(mixture(), ROWS, np.random.default_rng(0))
    assert not ((cells[0] == 0) & (cells[1] == 0)).any()


def test_columns_that_fix_each_other_stay_together_beside_many_loose_ones():
    rng = np.random.default_rng(0)
    fixed = np.tile(np.eye(8), 32) + np.exp(rng.normal(-10, 2, (2, 8, 256)))
    odds = [*fixed, *np.exp(rng.normal(size=(8, 20, 256)))]
    cells = balanced([each / each.sum(axis=0) for each in odds], ROWS, rng)
    assert np.mean(cells[0] != cells[1]) < 0.02
