"""The joint distribution: an equal mixture of components, in each of which the columns are independent.

Any marginal is a few matrix products, so there is no limit on which sets of columns may be measured together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

COMPONENTS = 512  # more can hold more relations, and slow the fit in proportion
_START_SPREAD = 0.3  # more parts the components sooner, and starts with more false relations
_LEARNING_RATE = 0.15  # higher needs fewer steps, and settles worse; tuned on the benchmark's tables
_RAKES, _MOST_RAKED = 20, 1.5  # a share that would move further is mostly noise
_SIMPLICITY = 0.3  # in deviations of the least noisy observation; more weakens relations, and less fits the noise


@dataclass(frozen=True)
class Observation:
    """A noisy marginal, in shares of all rows."""

    columns: tuple[int, ...]
    shares: np.ndarray
    variance: float | np.ndarray
    pools: tuple[np.ndarray, ...] = ()
    """If it was measured in coarser cells: for each column, a matrix that adds the model's cells into those."""


def marginal(factors: Sequence[np.ndarray], columns: Sequence[int]) -> np.ndarray:
    """`factors[c][v, k]` is the chance of value v of column c in component k."""
    chosen = [factors[column] for column in columns]
    joint: np.ndarray = _outer(chosen[:-1], chosen[0].shape[1]) @ chosen[-1].T / chosen[0].shape[1]
    return joint.reshape([len(factor) for factor in chosen])


def raked(factor: np.ndarray, column: int, observations: Sequence[Observation]) -> np.ndarray:
    """With the shares that all measurements of the column give together.

    A fit weakens relations, and in doing so takes rows from the tails, in which relations are strongest.
    """
    sums, weights = np.zeros(len(factor)), np.zeros(len(factor))
    for seen in observations:
        if column in seen.columns and not seen.pools:
            cells = np.moveaxis(seen.shares, seen.columns.index(column), 0).reshape(len(factor), -1)
            weight = 1 / (seen.variance * cells.shape[1])
            sums, weights = sums + weight * cells.sum(axis=1), weights + weight
    wanted = np.clip(sums / weights, factor.mean(axis=1) / _MOST_RAKED, factor.mean(axis=1) * _MOST_RAKED)
    for _ in range(_RAKES):
        factor = factor * (wanted / factor.mean(axis=1))[:, None].astype(np.float32)
        factor /= factor.sum(axis=0)
    return factor


class Fitter:
    """Penalised weighted least squares, by Adam. Each call to `fit` goes on from the last."""

    def __init__(self, one_ways: Sequence[np.ndarray], rng: np.random.Generator) -> None:
        self._sizes = [len(shares) for shares in one_ways]
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        independent = np.log(np.concatenate(one_ways) + 1e-9)[:, None]
        self._logits = (independent + rng.normal(0, _START_SPREAD, (len(independent), COMPONENTS))).astype(np.float32)

    @property
    def factors(self) -> list[np.ndarray]:
        return self._by_column(self._chances())

    def fit(self, observations: Sequence[Observation], steps: int) -> None:
        finest = min(float(np.min(seen.variance)) for seen in observations)
        targets = [
            (seen, seen.shares.astype(np.float32), np.float32(finest) / np.asarray(seen.variance, np.float32))
            for seen in observations
        ]
        mean, square = np.zeros_like(self._logits), np.zeros_like(self._logits)
        for step in range(1, steps + 1):
            slope = self._slope(targets, finest)
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            rate = _LEARNING_RATE * min(1, step / 10, 3 * (1 - step / (steps + 1)))
            rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            self._logits -= np.float32(rate) * mean / (np.sqrt(square) + np.float32(1e-12))
            del slope  # in a wide table, each of these arrays takes over 100 MB

    def _slope(self, targets: Sequence[tuple[Observation, np.ndarray, np.ndarray]], finest: float) -> np.ndarray:
        chances = self._chances()
        slope = _pull(chances)
        slope *= np.float32(_SIMPLICITY * finest**0.5)
        factors, slopes = self._by_column(chances), self._by_column(slope)
        for seen, shares, weight in targets:
            if seen.pools:
                pooled = [pool @ factors[c] for c, pool in zip(seen.columns, seen.pools, strict=True)]
                parts = [np.zeros_like(factor) for factor in pooled]
                _add_slopes(pooled, parts, shares, weight)
                for c, pool, part in zip(seen.columns, seen.pools, parts, strict=True):
                    slopes[c] += pool.T @ part
            else:
                _add_slopes([factors[c] for c in seen.columns], [slopes[c] for c in seen.columns], shares, weight)
        slope -= self._column_sums(slope * chances)
        slope *= chances
        return slope

    def _chances(self) -> np.ndarray:
        np.clip(self._logits, -20, 20, out=self._logits)  # keeps float32 clear of overflow and of slow subnormals
        weights = np.exp(self._logits)
        chances: np.ndarray = weights / self._column_sums(weights)
        return chances

    def _by_column(self, stacked: np.ndarray) -> list[np.ndarray]:
        return [stacked[start : start + size] for start, size in zip(self._starts, self._sizes, strict=True)]

    def _column_sums(self, stacked: np.ndarray) -> np.ndarray:
        return np.repeat([block.sum(axis=0) for block in self._by_column(stacked)], self._sizes, axis=0)


def _pull(chances: np.ndarray) -> np.ndarray:
    """Toward each column's own shares, which keeps the components from fitting the noise."""
    ratios = chances / chances.mean(axis=1, keepdims=True)
    slope: np.ndarray = np.log(ratios)
    ratios *= slope
    slope -= ratios.mean(axis=1, keepdims=True)  # or it would also thin out the rare values of a tail
    return slope


def _outer(factors: Sequence[np.ndarray], components: int) -> np.ndarray:
    joint = factors[0] if factors else np.ones((1, components), np.float32)
    for factor in factors[1:]:
        joint = (joint[:, None] * factor).reshape(-1, components)
    return joint


def _add_slopes(factors: list[np.ndarray], slopes: list[np.ndarray], shares: np.ndarray, weight: np.ndarray) -> None:
    """Add the gradient of one marginal's weighted squared error to `slopes`."""
    components = factors[0].shape[1]
    leading = _outer(factors[:-1], components)
    residual = (leading @ factors[-1].T / components - shares.reshape(len(leading), -1)) * weight
    slopes[-1] += residual.T @ leading
    if len(factors) == 1:
        return
    back = residual @ factors[-1]
    for last in range(len(factors) - 2, 0, -1):
        back = back.reshape(-1, len(factors[last]), components)
        slopes[last] += np.einsum("abk,ak->bk", back, _outer(factors[:last], components))
        back = np.einsum("abk,bk->ak", back, factors[last])
    slopes[0] += back
