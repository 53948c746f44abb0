"""The label's rows by class, from noisy counts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr, softmax, xlogy

from mechanisms.privacy.curator import Measurement

_PLACES = np.linspace(-4, 4, 17)  # in deviations from each noisy count
_PASSES = 30  # more pull like classes closer together
_LEAST = 0.7  # of a deviation; lower keeps rarer classes, whose shares are then mostly noise


@dataclass(frozen=True)
class ClassCounts:
    weights: tuple[int, ...]
    """Rows, or 0 for a class that noise hides."""
    misfit: float
    """The expected divergence of the true shares from `shares`. Every measured gain is too high by about this."""
    hidden: float
    """The expected share of the rows that are in classes of no weight."""

    @property
    def rows(self) -> int:
        return sum(self.weights)

    @property
    def present(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def shares(self) -> np.ndarray:
        return np.array(self.weights) / self.rows

    @property
    def entropy(self) -> float:
        return float(-xlogy(self.shares, self.shares).sum())

    def misfit_of(self, other: "ClassCounts") -> float:
        """The `misfit` of an earlier count of the same classes, as this one sees it."""
        return self.misfit + float(rel_entr(self.shares, other.shares).sum())

    def has_the_classes_of(self, other: "ClassCounts") -> bool:
        return np.array_equal(self.shares > 0, other.shares > 0)


def estimate_classes(seen: Measurement) -> ClassCounts:
    """The classes learn a prior from each other, so that empty ones come out near 0, and like ones alike."""
    noisy, deviation = seen.values[:-1].astype(float), seen.noise.deviation
    counts = np.unique(np.maximum(noisy[:, None] + deviation * _PLACES, 0).round())
    fit = -(((noisy[:, None] - counts) / max(deviation, 0.5)) ** 2) / 2
    prior = np.where(counts > 0, 1.0, len(noisy))
    for _ in range(_PASSES):
        chances = softmax(fit + np.log(prior + 1e-300), axis=1)
        prior = chances.mean(axis=0)
    means = chances @ counts
    kept = means >= min(max(_LEAST * deviation, 0.5), np.sort(means)[-2])
    weights = np.maximum(means, 1).round() * kept
    misfit = (chances @ xlogy(counts, counts) - xlogy(means, means))[kept].sum() / weights.sum()
    return ClassCounts(tuple(map(int, weights)), max(float(misfit), 0), float(means[~kept].sum() / max(means.sum(), 1)))
