"""A number column's noisy counts, drawn toward a smooth curve as far as the evidence allows.

The logarithm of the density is a sum of waves, of which shorter ones are expected to be weaker. Each cell strays from
the curve by some share of its rows, and a few cells, such as a spike at zero, stand apart and owe nothing to it. How
wavy and how rough a column is are not known, so several kinds are fitted and averaged by how well each explains it.

The constants were chosen on 110 noisy columns of six tables, where halving or doubling one moves the error under 5%.
"""

from itertools import product

import numpy as np
from scipy.special import expit, softmax

_WAVES = 24  # more follow sharper turns, and take longer
_TREND = 10  # the strength of a slope or a bell; more lets a tail fall faster, and follows noise further
_WAVINESS = (1, 5, 25, 125)  # the strength of the longest wave
_ROUGHNESS = (0.02, 0.15, 0.6)  # the share by which a cell strays from the curve
_APART, _APART_AT_ZERO = (0.02, 0.2), 0.4  # the chance that a cell stands apart
_CLEAR = 3.3  # in deviations; lower keeps smaller spikes, and more that are noise alone
_FAINT_TAIL = 0.8  # in variances; more cuts real tails short, and less invents far rows
_STEPS, _LONGEST_STEP = 12, 1.5  # of Gauss-Newton; 20 steps fit no better


def smoothed(counts: np.ndarray, deviation: float, edges: np.ndarray, origin: int, total: float) -> np.ndarray:
    """The rows to expect between `edges`, which are in marks. `origin` is zero, or the bound nearest to it.

    `total` is what other counts say that they sum to. It alone shows rows that are spread too thin to stand out.
    """
    widths = np.maximum(np.diff(edges), 1).astype(float)
    kinds = [*product([0], [0], _APART), *product(_WAVINESS, _ROUGHNESS, _APART)]
    waviness, roughness, apart = np.array(kinds).T[:, :, None]
    at_zero = (widths == 1) & (edges[:-1] == origin)
    apart = np.where(at_zero, _APART_AT_ZERO, apart)
    # A cell that stands apart is as likely to be of any order of magnitude.
    if_apart = np.log(apart / (np.abs(counts) + deviation) / np.log(3 + np.abs(counts).sum() / deviation))
    if_apart -= np.minimum(counts / deviation, 0) ** 2 / 2
    trends, waves = _shapes(edges, widths, origin)
    basis = np.concatenate([_TREND * (waviness[:, None] > 0) * trends, waviness[:, None] * waves], axis=2)
    # The first kinds have no curve at all, as befits a column of a few values.
    even = np.where(waviness > 0, np.log(widths * max(counts.sum(), deviation) / widths.sum()), -30)

    start = np.maximum(counts, deviation / 3)
    weights = np.where(at_zero, 0.01, 1) / (0.1 + (deviation / start) ** 2) * np.ones_like(even)
    terms, _ = _newton(basis, weights, weights * (np.log(start) - even), np.zeros(1))
    for step in range(_STEPS):
        curve = np.exp(np.clip(even + (basis @ terms)[..., 0], -30, 30))
        own = curve + (np.maximum(roughness, 0.6**step) * curve) ** 2  # rough at first, so that no cell is given up
        variance = own + deviation**2
        if_near = np.log1p(-apart) - ((counts - curve) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
        weights = expit(if_near - if_apart) * curve / variance
        move, curvature = _newton(basis, weights * curve, weights * (counts - curve), terms)
        length = np.abs(basis @ move)[..., 0].max(axis=1, where=curve > deviation / 30, initial=_LONGEST_STEP)
        terms += move * (_LONGEST_STEP / length)[:, None, None]
    evidence = np.logaddexp(if_near, if_apart).sum(axis=1)
    evidence -= ((terms**2).sum(axis=(1, 2)) + np.linalg.slogdet(curvature)[1]) / 2
    # The likelier reading is all but taken, or every empty cell would gain a few rows.
    near = np.where((curve < counts) & (counts < _CLEAR * deviation), 1, expit(3 * (if_near - if_apart)))
    expected = near * (curve + (counts - curve) * own / variance) + (1 - near) * counts
    expected = np.maximum(expected, 0)
    evidence -= ((expected.sum(axis=1) - total) / _doubt_of_sum(expected, deviation)) ** 2 / 2
    rows = softmax(evidence) @ expected
    thin = _tapered(_tapered(rows, widths, deviation)[::-1], widths[::-1], deviation)[::-1]
    lacking = total - thin.sum() - _doubt_of_sum(thin, deviation)
    return np.asarray(thin + (rows - thin) * np.clip(lacking / max((rows - thin).sum(), 1), 0, 1))


def _doubt_of_sum(rows: np.ndarray, deviation: float) -> np.ndarray:
    """The noise of the cells that have rows, and of the total."""
    return np.asarray(deviation * np.sqrt(2 + np.minimum(rows / deviation, 1).sum(axis=-1)))


def _shapes(edges: np.ndarray, widths: np.ndarray, origin: int) -> tuple[np.ndarray, np.ndarray]:
    """At each cell: the trends, which make a bell or a power law cost little, and the waves."""
    lengths = widths**0.6  # a grid is finer where more happens
    along = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
    far = np.log1p(np.abs(edges[:-1] + (widths - 1) / 2 - origin))
    trends = [np.ones(len(widths)), along - 0.5, (along - 0.5) ** 2, (far - far.mean()) / (np.ptp(far) + 1)]
    orders = np.arange(1, min(_WAVES, len(widths)) + 1)
    return np.column_stack(trends), np.cos(np.pi * np.outer(along, orders)) / orders**2


def _newton(
    basis: np.ndarray, weights: np.ndarray, pulls: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each kind, the step from `terms` under a standard normal prior, and the curvature."""
    turned = basis.transpose(0, 2, 1)
    curvature = (turned * weights[:, None]) @ basis + np.eye(basis.shape[2])
    return np.linalg.solve(curvature, turned @ pulls[..., None] - terms), curvature


def _tapered(rows: np.ndarray, widths: np.ndarray, deviation: float) -> np.ndarray:
    """A last stretch that is too faint to show only falls, and thins out, since a few far rows multiply a total."""

    def beyond(counts: np.ndarray) -> np.ndarray:
        return np.cumsum((counts[::-1] / deviation) ** 2)[::-1]

    start = max(int(rows.argmax()), np.count_nonzero(beyond(rows) >= _CLEAR**2) - 1)
    falling = np.r_[rows[:start], np.minimum.accumulate((rows / widths)[start:]) * widths[start:]]
    return np.asarray(falling * beyond(falling) ** 3 / (beyond(falling) ** 3 + _FAINT_TAIL**3))
