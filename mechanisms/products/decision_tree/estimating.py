"""The rows of each class in each leaf, estimated from noisy counts. It reads no data, so it costs no budget."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mechanisms.products.shared.noisy_counts import is_faint, without_negatives

_SEPARATION = 0.5  # 0 if a split treats all classes alike, and 1 if each goes wholly one way; flat from 0.5 to 1
_DOUBT = 1.5  # deviations of a count that stands out which may be luck; flat from 1 to 2


@dataclass(frozen=True)
class Counts:
    values: np.ndarray
    deviation: float = 0
    """Of the noise in each value."""


def estimate(in_leaves: dict[int, np.ndarray], deviation: float, overall: Counts | None) -> dict[int, np.ndarray]:
    """The root's rows are shared out from the top down, so none is negative and noise adds none.

    Leaves are numbered as in a heap. `overall` is a separate count of the classes.
    """
    if not deviation:
        return in_leaves
    sums, widths = sums_under(in_leaves)
    variances = {node: width * deviation**2 for node, width in widths.items()}
    root, variance = sums[1], variances[1]
    if overall:
        trust = variance / (variance + overall.deviation**2)
        root, variance = root + trust * (overall.values - root), variance * (1 - trust)
    rows = {1: without_negatives(root, variance**0.5)}
    for node in sorted(sums.keys() - in_leaves.keys()):
        left, right = 2 * node, 2 * node + 1
        if left in sums and right in sums:
            trust = variances[right] / (variances[left] + variances[right])
            seen = trust * sums[left] + (1 - trust) * (rows[node] - sums[right])
            rows[left] = _going_left(rows[node], seen, trust * variances[left])
            rows[right] = rows[node] - rows[left]
        else:
            rows[left] = rows[right] = rows[node]
    return {leaf: _raised(rows[leaf], counts, deviation) for leaf, counts in in_leaves.items()}


def sums_under(in_leaves: dict[int, np.ndarray]) -> tuple[dict[int, np.ndarray], Counter[int]]:
    """For each node, the sum of its leaves' counts, and how many leaves those are."""
    sums: dict[int, np.ndarray] = {}
    widths: Counter[int] = Counter()
    for leaf, counts in in_leaves.items():
        for node in (leaf >> up for up in range(leaf.bit_length())):
            sums[node] = sums.get(node, 0) + counts
            widths[node] += 1
    return sums, widths


def _going_left(rows: np.ndarray, seen: np.ndarray, variance: float) -> np.ndarray:
    """Each class goes left as `seen` says where it stands out of the noise, and otherwise as the other classes do."""
    if not rows.any():
        return rows
    share, least = 0.5, min(0.5, (variance / (rows @ rows)) ** 0.5 / 2)  # noise cannot show that a side is empty
    for _ in range(3):
        weights = rows / (_SEPARATION * share * (1 - share) * rows**2 + variance)
        share = np.clip(weights @ seen / (weights @ rows), least, 1 - least)
    spread = _SEPARATION * share * (1 - share) * rows**2
    return np.asarray(np.clip(share * rows + spread / (spread + variance) * (seen - share * rows), 0, rows))


def _raised(rows: np.ndarray, counts: np.ndarray, deviation: float) -> np.ndarray:
    """A class that is lost in the root's noise may stand out in one leaf. The leaf's total stays as it is."""
    raised = np.where(is_faint(counts, deviation), rows, np.maximum(rows, counts - _DOUBT * deviation))
    return np.asarray(raised * rows.sum() / (raised.sum() or 1))
