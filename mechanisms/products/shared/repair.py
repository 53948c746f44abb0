"""Noisy counts made possible again. This is post-processing."""

import numpy as np


def lowered_to(counts: np.ndarray, total: float) -> np.ndarray:
    """The nearest non-negative counts that sum to at most `total`: all fall by one amount, and stop at 0.

    If none is left, they are all 1, so that they can always be made shares.
    """
    levels = (np.cumsum(np.sort(counts)[::-1], dtype=float) - total) / np.arange(1, len(counts) + 1)
    kept: np.ndarray = np.maximum(counts - max(levels.max(), 0), 0)
    return kept if kept.any() else np.ones(len(counts))
