"""How much noise a budget buys. The samplers themselves are in `samplers`."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.queries import ONE_PERSON, Sensitivity
from mechanisms.privacy.tree_draw import draw_subtree

_LOG_STEPS, _LOG_FLOOR = 2**30, -(2**32)  # finer rounds a weight less; their product must fit 64 bits
_ROUND_UP = 1 + 2**-40  # outweighs the float error in a scale, so that rounding only adds noise


@dataclass(frozen=True)
class Noise:
    """Discrete Laplace noise of scale Δ₁/ε, or discrete Gaussian noise of scale Δ₂/√(2ρ); or a sum of `draws` such."""

    currency: Currency
    scale: float
    sensitivity: Sensitivity
    draws: int = 1
    side: tuple[str, str] | None = None
    """Where people are split by their value in a column: the column, and the only side whose people are counted."""

    @classmethod
    def bought(cls, budget: Budget, sensitivity: Sensitivity) -> "Noise":
        amount = float(budget.amount)
        scale = sensitivity.l2 / math.sqrt(2 * amount) if budget.currency is Currency.RHO else sensitivity.l1 / amount
        return cls(budget.currency, scale * _ROUND_UP, sensitivity, budget.owners)

    @property
    def variance(self) -> float:
        """An upper bound, and close once the scale passes one."""
        return self.draws * self.scale**2 * (1 if self.currency is Currency.RHO else 2)

    @property
    def deviation(self) -> float:
        return math.sqrt(self.variance)

    @property
    def mean_error(self) -> float:
        if self.currency is Currency.RHO:
            return self.scale * math.sqrt(2 * self.draws / math.pi)
        return self.scale * (2 * self.draws * math.comb(2 * self.draws, self.draws) / 4**self.draws)

    def exceeded(self, chance: float) -> float:
        """The value that the continuous form of this noise passes with probability `chance`."""
        if self.currency is Currency.RHO:
            return -self.scale * math.sqrt(self.draws) * float(scipy.special.ndtri(chance))
        return self.scale * (_passed_by_laplace_sum(chance, self.draws) if self.draws > 1 else -math.log(2 * chance))


def share_needed(budget: Budget, deviation: float) -> float:
    """The share of `budget`, which may be above 1, that counts people with noise of this deviation."""
    ratio = Noise.bought(budget, ONE_PERSON).deviation / deviation
    return ratio**2 if budget.currency is Currency.RHO else ratio


def _passed_by_laplace_sum(chance: float, draws: int) -> float:
    """The sum is the difference of two gamma variables, so its tail is a mixture of gamma tails."""
    values = np.arange(0, 100 + 4 * draws, 1 / 16)
    weights = (math.comb(draws + k - 1, k) / 2 ** (draws + k) for k in range(draws))
    tail = sum(weight * scipy.special.gammaincc(draws - k, values) for k, weight in enumerate(weights))
    return float(values[np.count_nonzero(tail > chance)])


@dataclass(frozen=True)
class Selection:
    """A draw that favours high scores: permute-and-flip for ε, the exponential mechanism (ρ = ε²/8) for ρ.

    The scale is 2Δ/ε, or Δ/ε if adding a person can only raise the scores.
    """

    currency: Currency
    scale: float
    sensitivity: int
    monotonic: bool

    @classmethod
    def bought(cls, budget: Budget, sensitivity: int, monotonic: bool) -> "Selection":
        amount = float(budget.amount)
        epsilon = math.sqrt(8 * amount) if budget.currency is Currency.RHO else amount
        return cls(budget.currency, (1 if monotonic else 2) * sensitivity / epsilon * _ROUND_UP, sensitivity, monotonic)


@dataclass(frozen=True)
class KeySearch:
    """Names the keys whose noisy count of people reaches `threshold`. Each person counts toward one key.

    Keys of fewer than `FLOOR` people are never drawn for, which keeps a column of ids cheap. So a key that one person
    brings into the draw has a count of exactly `FLOOR`, and is named with probability at most δ.
    """

    FLOOR = 2
    noise: Noise
    threshold: int

    @classmethod
    def bought(cls, budget: Budget, delta: float) -> "KeySearch":
        noise = Noise.bought(budget, ONE_PERSON)
        # Discrete noise reaches m + 1 no more often than continuous noise reaches m.
        return cls(noise, cls.FLOOR + math.ceil(noise.exceeded(delta)) + 1)


@dataclass(frozen=True)
class TreeChoice:
    """The exponential mechanism in either currency, over the subtrees that grow from `roots`."""

    selection: Selection
    roots: tuple[int, ...]
    log_prior: tuple[float, ...]


class NoiseSource(Protocol):
    def add(self, exact: np.ndarray, noise: Noise) -> np.ndarray: ...

    def select(self, scores: np.ndarray, selection: Selection) -> int: ...

    def name_keys(self, counts: dict[str, int], search: KeySearch) -> dict[str, int]:
        """The keys that pass, with their noisy counts, sorted by name since any other order could be the data's."""
        keys = sorted(counts)
        noisy = self.add(np.array([counts[key] for key in keys], dtype=np.int64), search.noise)
        return {key: int(count) for key, count in zip(keys, noisy, strict=True) if count >= search.threshold}

    def grow(self, counts: np.ndarray, choice: TreeChoice) -> list[list[int]]:
        """The inner nodes of a subtree for each root, with their splits."""
        prior, scale = np.array(choice.log_prior), choice.selection.scale
        blocks = zip(counts, choice.roots, strict=True)
        return [node for block, root in blocks for node in draw_subtree(block, prior, scale, root, self.pick)]

    def pick(self, log_weights: np.ndarray) -> int:
        """By the exact sampler on fixed-point log-weights, so that no outcome underflows to impossible."""
        steps = np.rint(np.maximum(log_weights - log_weights.max(), _LOG_FLOOR) * _LOG_STEPS).astype(np.int64)
        return self.select(steps, Selection(Currency.RHO, float(_LOG_STEPS), 1, monotonic=True))
