"""Joint distributions of two places with given margins, by iterative proportional fitting."""

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.products.synthetic_mobility.routines.histograms import leaning

_ROUNDS = 12  # more meet the margins closer, and cost only time
_GROUPS = np.array([3, 9, 27])  # about so many groups of areas are looked at in turn
_TINY = 1e-30


def metres_apart(box: Box, starts: np.ndarray) -> np.ndarray:
    """The typical distance between a point of one zone and a point of another."""
    scaled = (zones.rectangles(starts).reshape(-1, 2, 2) * box.sides()).astype(np.float32)
    centre, blur = scaled.mean(axis=1), np.square(np.ptp(scaled, axis=1)).sum(axis=1) / 14
    squares = sum(np.square(axis[:, None] - axis) for axis in centre.T)
    return np.asarray(np.sqrt(squares + blur[:, None] + blur))


def coupled(rows: np.ndarray, columns: np.ndarray, *tables: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The most even flows with these margins. Each table gives every flow a bin, and the bins their shares."""
    flows = np.outer(rows, columns)
    for _ in range(_ROUNDS):
        for bins, shares in tables:
            if len(shares) > 1:
                reached = np.bincount(bins.ravel(), flows.ravel(), len(shares)) / flows.sum()
                flows *= np.clip(shares / (reached + _TINY), 0.05, 20)[bins]
        flows = _balanced(flows, rows, columns, 15)
    return flows


def pairs_of(areas: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """For each pair of sites, the number of its pair of areas."""
    area = zones.containing(areas, sites)
    return np.asarray(area[:, None] * len(areas) + area)


def likely_flows(counts: np.ndarray, variance: float, areas: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Shares by pair of areas. Faint flows lean on those `expected`, once these have the measured margins and the
    measured flows between groups of areas."""
    total = max(float(counts.sum()), variance**0.5 * len(expected))
    seen, noise = counts.reshape(expected.shape) / total, variance / total**2
    rows, columns = (leaning(seen.sum(axis=axis), noise * len(seen), expected.sum(axis=axis)) for axis in (1, 0))
    likely = _balanced(expected, rows, columns, 20)
    for parts in _GROUPS[len(areas) / 2 > _GROUPS]:
        pair = pairs_of(zones.grouped(areas, rows + columns, 2 / parts), areas)
        cells, seen_sums, sums = (np.bincount(pair.ravel(), each) for each in (None, seen.ravel(), likely.ravel()))
        likely = likely * (leaning(seen_sums, noise * cells, sums) / (sums + _TINY))[pair]
    return leaning(seen, noise, likely)


def _balanced(kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray, rounds: int) -> np.ndarray:
    by_column = np.ones(len(columns))
    for _ in range(rounds):
        by_row = rows / (kernel @ by_column + _TINY)
        by_column = columns / (by_row @ kernel + _TINY)
    return np.asarray(by_row[:, None] * kernel * by_column)
