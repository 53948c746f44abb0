"""The exponential mechanism over whole subtrees, drawn exactly.

A subtree's weight is prior × exp(score / scale), and its score is the sum of its leaves' majority counts. So the
normaliser factorises: Z(node, h) is the weight of stopping, plus the sum over splits of the product of the children's
Z(child, h − 1). A person adds at most their bound to the summed scores of all sibling subtrees and never lowers one, so
the scale is Δ/ε.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Pick = Callable[[np.ndarray], int]
"""Draws an index by its log-weight."""
_CELLS_AT_ONCE = 500_000  # more takes fewer steps, and more memory


def draw_subtree(counts: np.ndarray, log_prior: np.ndarray, scale: float, root: int, pick: Pick) -> list[list[int]]:
    """The inner nodes and their splits. `counts` is one block of `Conjunctions`; `log_prior` starts with stopping."""
    height = counts.ndim - 1
    choice = pick(log_weights(counts, height, log_prior, scale)) if height else 0
    if not choice:
        return []
    left = counts[:, choice]
    return [
        [root, choice - 1],
        *draw_subtree(left, log_prior, scale, 2 * root, pick),
        *draw_subtree(counts[:, 0] - left, log_prior, scale, 2 * root + 1, pick),
    ]


def log_weights(counts: np.ndarray, height: int, log_prior: np.ndarray, scale: float) -> np.ndarray:
    """Of stopping and of each split, on the last axis. `counts` has classes, any nodes, then `height` splits."""

    def at_splits(first: int, stop: int) -> np.ndarray:
        index: tuple[Any, ...] = (..., slice(first, stop), *[slice(None)] * (height - 1))
        return counts[index]

    whole = at_splits(0, 1)
    here = whole.reshape(*whole.shape[: whole.ndim - height + 1], -1)[..., 0]
    step, parts = max(1, _CELLS_AT_ONCE // whole.size), [here.max(axis=0) / scale]
    for first in range(1, len(log_prior), step):
        left = at_splits(first, first + step)
        parts.append(sum(_log_normaliser(side, height - 1, log_prior, scale) for side in (left, whole - left)))
    return np.asarray(np.concatenate(parts, axis=-1) + log_prior)


def _log_normaliser(counts: np.ndarray, height: int, log_prior: np.ndarray, scale: float) -> np.ndarray:
    if not height:
        return np.asarray(counts.max(axis=0) / scale)
    weights = log_weights(counts, height, log_prior, scale)
    top = weights.max(axis=-1, keepdims=True)
    # Terms under e⁻⁶⁰ of the largest are below rounding; holding them there avoids slow subnormal floats.
    return np.asarray(np.log(np.exp(np.maximum(weights - top, -60)).sum(axis=-1)) + top[..., 0])
