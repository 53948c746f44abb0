"""The exponential mechanism over whole subtrees, drawn exactly.

A subtree's weight is prior × exp(score / scale), and its score is the sum of its leaves' majority counts. So the
normaliser factorises: Z(node, h) is the weight of stopping, plus the sum over splits of the product of the children's
Z(child, h − 1). A person adds at most their bound to the summed scores of all sibling subtrees and never lowers one, so
the scale is Δ/ε.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mechanisms.compiling import compiled

Pick = Callable[[np.ndarray], int]
"""Draws an index by its log-weight."""
_CELLS_AT_ONCE = 100_000  # more takes fewer steps, until they no longer fit the processor's cache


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
    if height == 1:
        return np.asarray(_last_scores(_by_node(counts)).reshape(counts.shape[1:]) / scale + log_prior)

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
    weights = log_weights(counts, height, log_prior, scale)
    top = weights.max(axis=-1, keepdims=True)
    weights -= top
    # Terms under e⁻⁶⁰ of the largest are below rounding; holding them there avoids slow subnormal floats.
    np.exp(np.maximum(weights, -60, out=weights), out=weights)
    return np.asarray(np.log(weights @ np.ones(len(log_prior))) + top[..., 0])


def _by_node(counts: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(counts, np.int64).reshape(len(counts), -1, counts.shape[-1])


@compiled
def _last_scores(counts: np.ndarray) -> np.ndarray:
    """For each node and split, the majority counts of two leaves. Stopping is the split at which all rows go left."""
    classes, nodes, splits = counts.shape
    scores, right = np.zeros((nodes, splits), np.int64), np.zeros(splits, np.int64)
    for node in range(nodes):
        for label in range(classes):
            whole = counts[label, node, 0]
            for split in range(splits if whole else 0):
                scores[node, split] = max(scores[node, split], counts[label, node, split])
                right[split] = max(right[split], whole - counts[label, node, split])
        for split in range(splits):
            scores[node, split] += right[split]
            right[split] = 0
    return scores
