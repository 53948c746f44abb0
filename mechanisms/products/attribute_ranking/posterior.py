"""The strengths that could lie behind noisy, clipped gains. This reads noisy values only.

Each attribute has a strength, and a tail that says how much of its gain a clip cuts off. The prior of the strengths
has a centre and a width that all attributes learn together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from mechanisms.products.attribute_ranking.class_counts import ClassCounts

_CELLS, _ZOOMS, _NEGLIGIBLE = 80, 3, 20  # each zoom drops the strengths whose log-likelihood is this far down
# The constants below were fitted to the exact tables of 21 labels in the benchmarks' tuning half.
_TAILS = np.exp(np.linspace(-1.0, 1.5, 11))
_TAIL_PRIOR = np.array([4, 12, 25, 21, 13, 9, 6, 4, 3, 2, 1]) / 100
_STRENGTH_POWER, _ODDS_POWER = 0.77, 0.31  # a strong relation needs a wider clip, and so does a lopsided label
_SHARES_ERROR = 0.5  # how much wrong shares of the classes move the part of a gain that is clipped
_TAIL_ERROR = 0.15  # in the log of a tail, from one clip to another
_CENTRE, _CENTRE_SPREAD = 0.16, 0.5  # a middling strength, for a label of one nat
_CENTRES, _WIDTHS = np.linspace(-3, 3, 13), np.array([0.3, 0.45, 0.65])  # in spreads, and in the log of a strength
_VALUES_POWER = 0.5  # higher expects more of a column with many values


@dataclass(frozen=True)
class Round:
    """One noisy gain for each attribute, in nats."""

    classes: ClassCounts
    """As they were known when it was asked."""
    clips: np.ndarray
    gains: np.ndarray
    deviations: np.ndarray
    is_gaussian: bool


class Posterior:
    """Arrays are (attribute, strength, tail), on a grid of strengths that is each attribute's own."""

    def __init__(self, classes: ClassCounts, values: np.ndarray, rounds: Sequence[Round]) -> None:
        self._classes, self._rounds = classes, rounds
        highest = np.full(len(values), np.sqrt(np.log(classes.present)))
        self._edges = np.linspace(0, highest, _CELLS + 1, axis=1)
        for _ in range(_ZOOMS):
            self._zoom()
        fit = softmax(self._log_likelihood(), axis=(1, 2)) * _TAIL_PRIOR
        chances = fit * self._learned_prior(values, fit.sum(axis=2))[..., None]
        self._chances = chances / chances.sum(axis=(1, 2), keepdims=True)
        self.mean = self._average(self._strengths)
        self.variance = self._average((self._strengths - self.mean[:, None, None]) ** 2)

    def learned_from(self, clip: float, deviations: np.ndarray) -> np.ndarray:
        """How much of each strength's variance one more gain would explain, if its noise had these deviations."""
        gains, error = self._expected(np.full(len(self.mean), clip), self._classes.misfit)
        gains -= self._average(gains)[:, None, None]
        shared = self._average(gains * (self._strengths - self.mean[:, None, None]))
        return np.asarray(shared**2 / (self._average(gains**2 + error**2) + deviations**2))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Strengths, as (draw, attribute)."""
        passed = np.pad(self._chances.sum(axis=2).cumsum(axis=1), ((0, 0), (1, 0)))
        return np.column_stack([np.interp(rng.random(count), *each) for each in zip(passed, self._edges, strict=True)])

    @property
    def _strengths(self) -> np.ndarray:
        return np.asarray((self._edges[:, 1:, None] + self._edges[:, :-1, None]) / 2)

    def _average(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((self._chances * values).sum(axis=(1, 2)))

    def _expected(self, clips: np.ndarray, misfit: float) -> tuple[np.ndarray, np.ndarray]:
        """The gain that a clip leaves, and how far off that may be."""
        whole, commonest = self._strengths**2 + misfit, self._classes.shares.max()
        odds, clips = np.clip((1 - commonest) / commonest, 1e-4, 1), clips[:, None, None]
        reach = clips * odds**_ODDS_POWER / whole ** (_STRENGTH_POWER / 2) / _TAILS
        lost = np.exp(-reach)
        by_shares = _SHARES_ERROR * clips * np.sqrt(odds * misfit / self._classes.present)
        return whole * (1 - lost), lost * np.hypot(_TAIL_ERROR * reach * whole, by_shares)

    def _log_likelihood(self) -> np.ndarray:
        total = np.zeros((len(self._edges), _CELLS, len(_TAILS)))
        rows = self._classes.rows
        for seen in self._rounds:
            gains, error = self._expected(seen.clips, self._classes.misfit_of(seen.classes))
            within_a_cell = np.gradient(gains, axis=1) ** 2 / 4
            deviation = np.sqrt((seen.deviations[:, None, None] / rows) ** 2 + error**2 + within_a_cell)
            away = np.abs(seen.gains[:, None, None] / rows - gains) / deviation
            total -= (away**2 / 2 if seen.is_gaussian else away * np.sqrt(2)) + np.log(deviation)
        return total

    def _zoom(self) -> None:
        fit = self._log_likelihood().max(axis=2)
        likely = fit >= fit.max(axis=1, keepdims=True) - _NEGLIGIBLE
        low = np.where(likely, self._edges[:, :-1], np.inf).min(axis=1)
        high = np.where(likely, self._edges[:, 1:], 0).max(axis=1)
        self._edges = np.linspace(low, high, _CELLS + 1, axis=1)

    def _learned_prior(self, values: np.ndarray, fit: np.ndarray) -> np.ndarray:
        """Each attribute's prior, as (attribute, strength), given what the others showed. It is log-logistic."""
        middling = _CENTRE * max(self._classes.entropy, 0.01) ** 0.5 * np.log(values + 0.1) ** _VALUES_POWER
        away = np.log(np.maximum(self._edges, 1e-12) / middling[:, None])
        below = expit((away - _CENTRE_SPREAD * _CENTRES[:, None, None, None]) / _WIDTHS[:, None, None])
        priors = np.maximum(np.diff(below, axis=-1), 1e-100)  # centre, width, attribute, strength
        evidence = np.log((priors * fit).sum(axis=-1))
        of_others = evidence.sum(axis=-1, keepdims=True) - evidence - _CENTRES[:, None, None] ** 2 / 2
        return np.asarray(np.einsum("cwa,cwas->as", softmax(of_others, axis=(0, 1)), priors))
