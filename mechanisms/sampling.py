"""Low-variance draws from released distributions. This is post-processing: none of it is privacy noise."""

import numpy as np


def spread(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in random order, each appearing within one of its expected number of times."""
    bounds = np.cumsum(weights, dtype=float)
    points = (rng.permutation(count) + rng.random()) / max(count, 1) * bounds[-1]
    return np.minimum(np.searchsorted(bounds, points, side="right"), np.flatnonzero(weights)[-1])


def spread_within(groups: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, an index drawn by its group's row of `weights`, spread evenly within the group."""
    drawn = np.empty(len(groups), dtype=np.int64)
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    for group, rows in zip(present, np.split(order, starts[1:]), strict=False):
        drawn[rows] = spread(weights[group], len(rows), rng)
    return drawn
