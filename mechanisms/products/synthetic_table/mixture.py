"""The joint distribution: an equal mixture of components, in each of which the columns are independent.

Any marginal is a few matrix products, so there is no limit on which sets of columns may be measured together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

COMPONENTS = 512  # more can hold more relations, and slow the fit in proportion
_FEWER_AT_FIRST = 2  # while the model only guides the choice of marginals
_MORE_IF_SHARP, _SHARP = 4, 2  # nats that a column tells of its component; 2 leaves each value a seventh of them
_MOST_CHANCES = 1_000_000  # in a model that has more for being sharp
_START_SPREAD = 0.3  # more parts the components sooner, and starts with more false relations
_LEARNING_RATE = 0.15  # higher needs fewer steps, and settles worse; tuned on the benchmark's tables
_MEMORY = 0.9  # of Adam's two means; a longer one stalls after the steep first steps
_RAKES, _MOST_RAKED = 20, 1.5  # a share that would move further is mostly noise
# In deviations of a marginal: more weakens relations, and less fits the noise. Adult, with six marginals a column, did
# best near 0.75, and loans and nafld-people, with about two, near 0.35. So it grows with the root of that number.
_SIMPLICITY, _LEAST_SIMPLICITY, _MOST_SIMPLICITY = 0.31, 0.3, 0.8
_SMOOTHNESS = 0.1  # beside that; more blurs a sharp edge along a number line, and at 0.25 a rare label's slope


@dataclass(frozen=True)
class Observation:
    """A noisy marginal, in shares of all rows."""

    columns: tuple[int, ...]
    shares: np.ndarray
    variance: float | np.ndarray
    pools: tuple[np.ndarray, ...] = ()
    """If it was measured in coarser cells: for each column, a matrix that adds the model's cells into those."""
    trust: float = 1
    """More for shares that are known and not measured, which the penalties should not weaken."""


def marginal(factors: Sequence[np.ndarray], columns: Sequence[int]) -> np.ndarray:
    """`factors[c][v, k]` is the chance of value v of column c in component k."""
    chosen = [factors[column] for column in columns]
    joint: np.ndarray = _outer(chosen[:-1], chosen[0].shape[1]) @ chosen[-1].T / chosen[0].shape[1]
    return joint.reshape([len(factor) for factor in chosen])


def raked(factor: np.ndarray, column: int, observations: Sequence[Observation]) -> np.ndarray:
    """With the shares that all measurements of the column give together.

    A fit weakens relations, and in doing so takes rows from the tails, in which relations are strongest.
    """
    sums, weights = np.zeros(len(factor)), np.zeros((len(factor), len(factor)))
    for seen in observations:
        if column in seen.columns:
            at = seen.columns.index(column)
            pool = seen.pools[at] if seen.pools else np.eye(len(factor))
            cells = np.moveaxis(seen.shares, at, 0).reshape(len(pool), -1)
            weighted = pool.T / (np.asarray(seen.variance, float) * cells.shape[1])
            sums, weights = sums + weighted @ cells.sum(axis=1), weights + weighted @ pool
    fitted = factor.mean(axis=1)
    wanted = np.clip(np.linalg.solve(weights, sums), fitted / _MOST_RAKED, fitted * _MOST_RAKED)
    for _ in range(_RAKES):
        factor = factor * (wanted / factor.mean(axis=1))[:, None].astype(np.float32)
        factor /= factor.sum(axis=0)
    return factor


class Fitter:
    """Penalised weighted least squares, by Adam. Each call to `fit` goes on from the last.

    The work waits until its result is needed, so none is done for replayed stages that a later plan supersedes.
    """

    def __init__(self, one_ways: Sequence[np.ndarray], ordered: Sequence[int], rng: np.random.Generator) -> None:
        """`ordered` tells how many of each column's first cells lie along a line."""
        self._sizes = [len(shares) for shares in one_ways]
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        self._independent = np.log(np.concatenate(one_ways) + 1e-9, dtype=np.float32)[:, None]
        self._logits = _parted(self._independent, COMPONENTS // _FEWER_AT_FIRST, rng)
        self._ties = np.concatenate(list(map(_ties, one_ways, ordered)))[:-1, None].astype(np.float32)
        self._waiting: list[tuple[Sequence[Observation], int]] = []

    @property
    def factors(self) -> list[np.ndarray]:
        self._catch_up()
        return self._by_column(self._chances())

    def grow(self, freely: bool, rng: np.random.Generator) -> None:
        """To the model's full size, by splitting each component.

        A column that is all but fixed by the component leaves few components to each of its values, and their chance
        differences become false relations. Splitting would keep those, so such a model starts again, and larger.
        """
        self._catch_up()
        chances = self._chances()
        told = np.mean(chances * np.log(chances / chances.mean(axis=1, keepdims=True)), axis=1)
        more = min(_MORE_IF_SHARP, _MOST_CHANCES // (len(chances) * COMPONENTS))
        if freely and more > 1 and np.add.reduceat(told, self._starts).max() > _SHARP:
            self._logits = _parted(self._independent, more * COMPONENTS, rng)
        else:
            self._logits = _parted(self._logits, COMPONENTS, rng)

    def fit(self, observations: Sequence[Observation], steps: int) -> None:
        self._waiting.append((tuple(observations), steps))

    def _catch_up(self) -> None:
        while self._waiting:
            self._descend(*self._waiting.pop(0))

    def _descend(self, observations: Sequence[Observation], steps: int) -> None:
        errors = _Errors(observations, self._starts, self._sizes)
        mean, square = np.zeros_like(self._logits), np.zeros_like(self._logits)
        for step in range(1, steps + 1):
            slope = self._slope(errors)
            mean *= _MEMORY
            mean += slope
            slope *= slope
            square *= _MEMORY
            square += slope
            rate = _LEARNING_RATE * min(1, step / 10, 3 * (1 - step / (steps + 1)))
            rate *= ((1 - _MEMORY) / (1 - _MEMORY**step)) ** 0.5  # turns both sums into means
            np.sqrt(square, out=slope)
            slope += np.float32(1e-11)
            np.divide(mean, slope, out=slope)
            slope *= np.float32(rate)
            self._logits -= slope
            del slope  # in a wide table, each of these arrays takes over 100 MB

    def _slope(self, errors: "_Errors") -> np.ndarray:
        chances = self._chances()
        slope = _pull(chances, self._ties)
        slope *= np.float32(errors.simplicity * errors.deviation)
        errors.add_slopes(chances, slope)
        for chance, part in zip(self._by_column(chances), self._by_column(slope), strict=True):
            part -= np.einsum("vk,vk->k", part, chance)
        slope *= chances
        return slope

    def _chances(self) -> np.ndarray:
        np.clip(self._logits, -20, 20, out=self._logits)  # keeps float32 clear of overflow and of slow subnormals
        chances: np.ndarray = np.exp(self._logits)
        for block in self._by_column(chances):
            block /= block.sum(axis=0)
        return chances

    def _by_column(self, stacked: np.ndarray) -> list[np.ndarray]:
        return [stacked[start : start + size] for start, size in zip(self._starts, self._sizes, strict=True)]


class _Errors:
    """The weighted squared errors of observations, laid out so that their gradient is quick to find."""

    def __init__(self, observations: Sequence[Observation], starts: np.ndarray, sizes: Sequence[int]) -> None:
        tables = [seen for seen in observations if len(seen.columns) > 1 and seen.shares.size > 1] or observations
        precisions = np.array([1 / np.min(seen.variance) for seen in tables])
        self.deviation = float(np.average(precisions, weights=precisions)) ** -0.5
        """Of a typical marginal, whose weight is 1."""
        simplicity = _SIMPLICITY * (len(tables) / len(sizes)) ** 0.5
        self.simplicity = min(max(simplicity, _LEAST_SIMPLICITY), _MOST_SIMPLICITY)
        self._views: list[tuple[slice, np.ndarray | None]] = []
        self._targets = []
        self._weights, self._sums = np.zeros((2, sum(sizes)), np.float32)
        known: dict[tuple[int, bytes], int] = {}
        for seen in observations:
            weight = np.asarray(seen.trust * self.deviation**2 / seen.variance, np.float32)
            places = [slice(starts[column], starts[column] + sizes[column]) for column in seen.columns]
            if len(places) == 1 and not seen.pools:
                self._weights[places[0]] += weight
                self._sums[places[0]] += weight * seen.shares
                continue
            views = []
            for place, pool in zip(places, seen.pools or [None] * len(places), strict=True):
                pool = None if pool is None or np.array_equal(pool, np.eye(len(pool))) else pool
                views.append(known.setdefault((place.start, b"" if pool is None else pool.tobytes()), len(known)))
                if views[-1] == len(self._views):
                    self._views.append((place, pool))
            self._targets.append((views, seen.shares.astype(np.float32), weight))

    def add_slopes(self, chances: np.ndarray, slope: np.ndarray) -> None:
        slope += (self._weights * chances.mean(axis=1) - self._sums)[:, None]
        factors = [chances[place] if pool is None else pool @ chances[place] for place, pool in self._views]
        parts = [
            slope[place] if pool is None else np.zeros_like(factor)
            for (place, pool), factor in zip(self._views, factors, strict=True)
        ]
        for views, shares, weight in self._targets:
            _add_slopes([factors[view] for view in views], [parts[view] for view in views], shares, weight)
        for (place, pool), part in zip(self._views, parts, strict=True):
            if pool is not None:
                slope[place] += pool.T @ part


def _parted(logits: np.ndarray, components: int, rng: np.random.Generator) -> np.ndarray:
    spread = _START_SPREAD * rng.standard_normal((len(logits), components), np.float32)
    return np.asarray(np.tile(logits, components // logits.shape[1]) + spread)


def _pull(chances: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Toward each column's own shares, and toward smoothness, which keeps the components from fitting the noise.

    The first penalty is each component's divergence from the shares, and the second its Fisher information along a
    number line. Each pull is centred, or it would also thin out the rare values of a tail.
    """
    shares = chances.mean(axis=1, keepdims=True)
    ratios = chances / shares
    slope: np.ndarray = np.log(ratios)
    slope -= _mean_product(ratios, slope)
    roots = np.sqrt(ratios, out=ratios)
    bends = np.zeros_like(roots)
    np.subtract(roots[1:], roots[:-1], out=bends[1:])
    bends[1:] *= ties
    bends[:-1] -= bends[1:]
    centre = _mean_product(bends, roots)
    bends /= roots
    bends -= centre
    bends *= np.float32(_SMOOTHNESS) / shares
    slope += bends
    return slope


def _mean_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.vecdot(first, second)[:, None] / first.shape[1])


def _ties(shares: np.ndarray, ordered: int) -> np.ndarray:
    """How firmly each cell is tied to the next: the rows between their middles, over the square of their distance.

    Distance is in normal scores, so that a straight relation costs the same however fine the cells are.
    """
    ties = np.zeros(len(shares))
    if ordered > 2:
        line = shares[:ordered] + 1e-6
        middles = (np.cumsum(line) - line / 2) / line.sum()
        between = 2 * line[1:] * line[:-1] / (line[1:] + line[:-1])
        ties[: ordered - 1] = between / np.diff(ndtri(middles)) ** 2
    return ties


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
