"""Bins that suit the noise, and distributions from noisy counts in them."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, softmax

from mechanisms.privacy.curator import Measurement
from mechanisms.products.shared.sampling import invert
from mechanisms.products.synthetic_mobility.routines.queries import Cuts

_TYPICAL_PEOPLE = 200  # so many stand for a whole distribution; more follow its tail better
_CLEAR, _LIKELY = 3.5, 1.0  # deviations: a bin that stands out by itself, and one that does near such a bin
_SURPRISE = 3  # deviations past which one share is believed to be unlike the others
_USUAL_MOVE, _WIDTHS = 2_000, np.linspace(0.8, 1.6, 5)  # metres, and deviations of their logarithm, before any evidence
_TINY = 1e-30


def whole_cuts(most: int, ratio: float) -> Cuts:
    """From 2 up to `most`, each about `ratio` times the last."""
    return tuple(
        np.unique(np.geomspace(2, max(most, 2), 1 + round(np.log(max(most / 2, 1)) / np.log(ratio))).round()).tolist()
    )


def shares_of(counts: np.ndarray, deviation: float, prior: np.ndarray) -> np.ndarray:
    """Along the last axis. The prior weighs as much as `deviation`."""
    kept = np.maximum(counts, 0) + deviation * prior / prior.sum(axis=-1, keepdims=True)
    return np.asarray(kept / kept.sum(axis=-1, keepdims=True))


def leaning(seen: np.ndarray, noise: float | np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Shares depart from those `expected` as far as they all do beyond their noise, each in proportion to its size."""
    surprise, size = seen - expected, expected**1.5
    spread = size * max(float(np.sum((surprise**2 - noise) * size)), 0) / (np.sum(size**2) + _TINY)
    spread = np.maximum(spread, surprise**2 - _SURPRISE**2 * noise)
    likely = np.maximum(expected + surprise * spread / (spread + noise), expected / 20) + _TINY
    return np.asarray(likely / likely.sum())


def lengths_of(counts: np.ndarray, deviation: float, edges: np.ndarray) -> np.ndarray:
    """Each row's shares between `edges`, in metres. A faint row leans on the log-normal distributions that explain it,
    and so on those near the ones that explain all rows."""
    middles, widths = (each.ravel() for each in np.meshgrid(np.log(np.geomspace(edges[0], edges[-1], 40)), _WIDTHS))
    shapes = np.diff(ndtr((np.log(edges) - middles[:, None]) / widths[:, None]), axis=1) + 1e-9
    shapes /= shapes.sum(axis=1, keepdims=True)

    def chances(row: np.ndarray, variance: float, middle: float, doubt: float) -> np.ndarray:
        explained = np.maximum(shapes @ row, 0) ** 2 / np.sum(shapes**2, axis=1) / variance
        return np.asarray(softmax((explained - ((middles - middle) / doubt) ** 2) / 2))

    middle = chances(counts.sum(axis=0), deviation**2 * len(counts), np.log(_USUAL_MOVE), 0.8) @ middles
    likely = [chances(row, deviation**2, middle, 0.4) @ shapes for row in counts]
    totals = np.maximum(counts.sum(axis=1), 3 * deviation * counts.shape[1] ** 0.5)
    return np.array(
        [
            leaning(row / total + shape * (1 - row.sum() / total), (deviation / total) ** 2, shape)
            for row, total, shape in zip(counts, totals, likely, strict=True)
        ]
    )


def inhabited(counts: np.ndarray, deviation: float) -> np.ndarray:
    """Without the bins that only noise filled: a stray one far above the rest would multiply the records made."""
    clear = counts > _CLEAR * deviation * np.linspace(1, 2, len(counts))
    clear[(counts - deviation * np.linspace(0, 2 * _CLEAR, len(counts))).argmax()] = True
    for _ in counts:
        clear |= (counts > _LIKELY * deviation) & (np.convolve(clear, np.ones(5))[2:-2] > 0)
    return np.asarray(np.maximum(counts, deviation / 10) * clear)


def typical_people(measured: Measurement, cuts: Cuts, most: int) -> np.ndarray:
    """Whole values from 1 to `most` at evenly spaced ranks."""
    counts, edges = (
        inhabited(measured.values, measured.noise.deviation),
        np.log(np.r_[1, cuts, max(most + 1, cuts[-1] + 1)]),
    )
    ranks, reached = (np.arange(_TYPICAL_PEOPLE) + 0.5) / _TYPICAL_PEOPLE, np.r_[0, np.cumsum(counts)] / counts.sum()
    bins = invert(counts, ranks)
    within = (ranks - reached[bins]) / np.diff(reached)[bins]
    return np.minimum(np.exp(edges[bins] + within * np.diff(edges)[bins]).astype(np.int64).clip(1), most)


def refined(shares: np.ndarray, edges: np.ndarray, finer: np.ndarray) -> np.ndarray:
    """The shares between `finer` edges with the same ends, of a smooth distribution of logarithms."""
    reached = PchipInterpolator(np.log(edges), np.cumsum(np.insert(shares, 0, 0, axis=-1), axis=-1), axis=-1)
    return np.maximum(np.diff(reached(np.log(finer)), axis=-1), 1e-9)
