"""Joint distributions of two places with given margins, by iterative proportional fitting."""

import numpy as np

_ROUNDS = 30  # more meet the margins closer, and cost only time
_TINY = 1e-30


def couple_by_bins(homes: np.ndarray, works: np.ndarray, bins: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The most even flows that have these homes and workplaces, and these `shares` in the distance `bins`."""
    pull = np.ones(len(shares))
    for _ in range(_ROUNDS // 3):
        flows = _balanced(pull[bins], homes, works, 3)
        pull *= np.clip(shares / (np.bincount(bins.ravel(), flows.ravel(), len(shares)) + _TINY), 0.1, 10)
    return _balanced(pull[bins], homes, works, _ROUNDS)


def couple_by_reach(homes: np.ndarray, others: np.ndarray, miles: np.ndarray, reach: float) -> np.ndarray:
    """Flows that fall with the fourth power of distance beyond `reach`."""
    return _balanced(np.square(np.square(1 / (1 + miles / reach))).astype(float), homes, others, _ROUNDS)


def _balanced(kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray, rounds: int) -> np.ndarray:
    by_column = columns
    for _ in range(rounds):
        by_row = rows / (kernel @ by_column + _TINY)
        by_column = columns / (by_row @ kernel + _TINY)
    return np.asarray(by_row[:, None] * kernel * by_column)
