"""Low-variance draws from released distributions. This is post-processing: none of it is privacy noise."""

from collections.abc import Iterator

import numpy as np


def invert(weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The index at each of the quantiles `points`."""
    bounds = np.cumsum(weights, dtype=float)
    return np.minimum(np.searchsorted(bounds, points * bounds[-1], side="right"), np.searchsorted(bounds, bounds[-1]))


def invert_within(weights: np.ndarray, groups: np.ndarray, points: np.ndarray) -> np.ndarray:
    """As `invert`, with each group's own row of `weights`."""
    drawn = np.empty(len(groups), dtype=np.int64)
    for group, rows in _rows_by_group(groups):
        drawn[rows] = invert(weights[group], points[rows])
    return drawn


def spread(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in random order, each appearing within one of its expected number of times."""
    return invert(weights, (rng.permutation(count) + rng.random()) / max(count, 1))


def spread_within(groups: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, an index drawn by its group's row of `weights`, spread evenly within the group."""
    drawn = np.empty(len(groups), dtype=np.int64)
    for group, rows in _rows_by_group(groups):
        drawn[rows] = spread(weights[group], len(rows), rng)
    return drawn


def quantiles(count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform values of which any run is evenly spread. Each call has its own step, so calls are unrelated."""
    step = 0.0
    for term in rng.integers(1, 4, size=24):  # a continued fraction with small terms is far from every simple ratio
        step = 1 / (term + step)
    return np.asarray((rng.random() + step * np.arange(count)) % 1)


def _rows_by_group(groups: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    return zip(present, np.split(order, starts[1:]), strict=False)
