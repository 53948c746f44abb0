"""Noisy counts made possible again, shown, and held against an order. It reads no data, so it costs no budget."""

import numpy as np

from mechanisms.errors import InputError

_CLEAR = 3  # deviations; a count above this is rarely noise alone


def is_faint(count: float | np.ndarray, deviation: float) -> bool | np.ndarray:
    """Whether noise could account for it."""
    return count < _CLEAR * deviation


def without_negatives(counts: np.ndarray, deviation: float) -> np.ndarray:
    """Raising negative counts to zero would add rows that nobody has, so the other faint counts give those back."""
    faint = is_faint(counts, deviation)
    falling = np.sort(counts[faint])[::-1]
    cut = ((np.cumsum(falling) - falling.sum()) / np.arange(1, len(falling) + 1)).max(initial=0)
    return np.where(faint, np.maximum(counts - cut, 0), counts)


def lowered_to(counts: np.ndarray, total: float) -> np.ndarray:
    """The nearest non-negative counts that sum to at most `total`: all fall by one amount, and stop at 0.

    If none is left, they are all 1, so that they can always be made shares.
    """
    levels = (np.cumsum(np.sort(counts)[::-1], dtype=float) - total) / np.arange(1, len(counts) + 1)
    kept: np.ndarray = np.maximum(counts - max(levels.max(), 0), 0)
    return kept if kept.any() else np.ones(len(counts))


def check_k(k: int, people: int, default: int, outcome: str) -> None:
    """A noisy head count cannot tell a handful of people from none, so a k up to the `default` always passes."""
    if k > (most := max(people, default)):
        raise InputError(
            f"k: This data set has about {people:,} people, so with k={k:,} {outcome}. Choose at most {most:,}.",
            "options",
        )
