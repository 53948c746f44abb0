"""Joint distributions of two places with given margins, by iterative proportional fitting."""

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.privacy.curator import Measurement

_ROUNDS = 12  # more meet the margins closer, and cost only time
_SURPRISE = 3  # deviations past which one flow is believed to be unlike the others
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


def between_areas(areas: np.ndarray, sites: np.ndarray, flows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table for `coupled`, which puts each pair of sites in its pair of areas."""
    area = zones.containing(areas, sites)
    return area[:, None] * len(areas) + area, flows.ravel()


def likely_flows(measured: Measurement, expected: np.ndarray) -> np.ndarray:
    """Shares by pair of areas. Faint flows lean on those `expected`, once these have the measured margins."""
    total = max(float(measured.values.sum()), measured.noise.deviation * len(expected))
    seen, noise = measured.values.reshape(expected.shape) / total, measured.variance / total**2
    rows, columns = (_leaning(seen.sum(axis=axis), noise * len(seen), expected.sum(axis=axis)) for axis in (1, 0))
    return _leaning(seen, noise, _balanced(expected, rows, columns, 20))


def _leaning(seen: np.ndarray, noise: float, expected: np.ndarray) -> np.ndarray:
    """Shares depart from those `expected` as far as they all do beyond their noise, each in proportion to its size."""
    surprise, size = seen - expected, expected**1.5
    spread = size * max(float(np.sum((surprise**2 - noise) * size)), 0) / (np.sum(size**2) + _TINY)
    spread = np.maximum(spread, surprise**2 - _SURPRISE**2 * noise)
    likely = np.maximum(expected + surprise * spread / (spread + noise), expected / 20) + _TINY
    return np.asarray(likely / likely.sum())


def _balanced(kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray, rounds: int) -> np.ndarray:
    by_column = np.ones(len(columns))
    for _ in range(rounds):
        by_row = rows / (kernel @ by_column + _TINY)
        by_column = columns / (by_row @ kernel + _TINY)
    return np.asarray(by_row[:, None] * kernel * by_column)
