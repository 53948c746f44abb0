"""Ordinary k-means on noisy centres. It reads no data, so it costs no budget."""

import numpy as np
from scipy.spatial.distance import cdist

_STARTS, _STEPS = 12, 8  # more escape poor merges more often, and cost only time


def merge(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    if len(points) == k:
        return points
    tries = [_settled(_seeds(points, weights, k, rng), points, weights) for _ in range(_STARTS)]
    return min(tries, key=lambda centres: float(weights @ cdist(points, centres, "sqeuclidean").min(axis=1)))


def _seeds(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: of three draws, each seed is the one that lowers the cost most."""
    apart, chosen = cdist(points, points, "sqeuclidean"), []
    gaps = np.full(len(points), apart.max())
    for _ in range(k):
        pull = weights * gaps + 1e-30
        draws = rng.choice(len(points), 3, p=pull / pull.sum())
        chosen.append(draws[np.argmin(np.minimum(apart[draws], gaps) @ weights)])
        gaps = np.minimum(gaps, apart[chosen[-1]])
    return points[chosen]


def _settled(centres: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    for _ in range(_STEPS):
        members = (cdist(centres, points).argmin(axis=0) == np.arange(len(centres))[:, None]) * weights
        mass = members.sum(axis=1, keepdims=True)
        centres = np.divide(members @ points, mass, out=centres.copy(), where=mass > 0)
    return centres
