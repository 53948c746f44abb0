"""Noisy Newton steps. Cheap ones come near the answer, and the last, which gets most of the budget, sets the intervals.

Each step measures along a basis in which the last curvature was round. Noise is the same in every direction, so it is
then small beside the sampling error of every coefficient.

A later stage asks the last step again and pools the answers, or takes new steps from where the earlier one ended.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from mechanisms.privacy.bounded_sums import BoundedSum, Wanted, look_at_tails, measure_bounded, order_for
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import share_needed
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.tails import mean_bound
from mechanisms.products.regression.design import Start
from mechanisms.products.regression.pulls import Pull
from mechanisms.products.regression.queries import Derivatives, shortened

_EARLY_SHARES = (0.04, 0.15)  # of each early step, the least and the most; few people need more
_ALL_EARLY = 0.45  # more gets nearer from a poor start, and leaves less for the intervals
_EARLY_LOOK = (0.3,)  # of an early step, for its bounds
_LAST_LOOK = (0.15,)
_LAST_SPLIT = (0.62, 0.28, 0.1)  # gradient, curvature and spread; only the first is noise in the estimate itself
_STRIDE = 2  # about the furthest that an early step moves a scaled coefficient on weak evidence
_UNKNOWN = 5  # the deviation of a scaled coefficient of which the data say nothing
_LEANING = 0.8  # how far the gradients that a bound cuts off point the same way; more widens intervals
_SETTLED = 0.15  # a step that moves fitted values by less, in scaled units, leaves the next one almost exact
_NEAR = 0.5  # the most error in fitted values from which to go on; further off, a logistic fit may never come back


@dataclass(frozen=True)
class _Seen:
    """What a step measured. Only a last step has the spread of people's gradients."""

    query: Derivatives
    pool: Pool
    pulls: BoundedSum
    bends: BoundedSum
    spread: np.ndarray | None = None
    spread_deviation: float = 0
    lent: Pull | None = None
    """What earlier stages say of this gradient, from their steps elsewhere."""


@dataclass(frozen=True)
class _Step:
    seen: _Seen
    move: np.ndarray
    covariance: np.ndarray
    curvature: np.ndarray
    """For each person, and no lower in any direction than noise could hide."""
    left: Pull
    """The gradient that is left after the move."""

    @property
    def end(self) -> np.ndarray:
        return np.asarray(self.seen.query.coefficients + self.move)

    @property
    def is_settled(self) -> bool:
        beyond_noise = self.move @ self.curvature @ self.move - 2 * np.trace(self.covariance @ self.curvature)
        return bool(beyond_noise < _SETTLED**2 * self.curvature[0, 0])


@dataclass(frozen=True)
class Fit:
    start: Start
    last: _Step
    move_before: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        unsettled = _still_to_go(self.last, self.move_before) * bool(self.start.design.label.levels)
        return np.asarray(self.last.covariance + np.outer(unsettled, unsettled))

    @property
    def is_near(self) -> bool:
        curvature = self.last.curvature
        return bool(np.trace(self.covariance @ curvature) < _NEAR**2 * curvature[0, 0])


def fit(curator: Measurer, start: Start, budget: Budget, rng: np.random.Generator, earlier: Fit | None = None) -> Fit:
    """An `earlier` fit stands in for the first steps."""
    terms, is_logistic = start.design.terms, bool(start.design.label.levels)
    needed = share_needed(budget, start.people / (60 * terms**1.5))
    share = round(float(np.clip(4 * needed, *_EARLY_SHARES)), 4)
    step, left = earlier.last if earlier else None, budget
    for number in range(2 * bool(earlier), int(_ALL_EARLY / share) if is_logistic else 2):
        if step and number > 1 and step.is_settled:
            break
        seen = _measure(curator, _next_query(start, step, budget), budget.share(share).split(1, 1), _EARLY_LOOK, rng)
        step, left = _step(start, seen), left - budget.share(share)
    assert step
    seen = _measure_last(curator, _next_query(start, step, budget), left, rng)
    if earlier and step is earlier.last:
        turn = np.array(seen.query.basis) @ np.linalg.pinv(step.seen.query.basis)
        seen = replace(seen, lent=step.left.turned(turn))
    return Fit(start, _step(start, seen), step.move)


def repeat_last_step(curator: Measurer, earlier: Fit, budget: Budget, rng: np.random.Generator) -> Fit:
    seen = earlier.last.seen
    again = replace(_measure_last(curator, seen.query, budget, rng, seen), lent=seen.lent)
    return replace(earlier, last=_step(earlier.start, again))


def _still_to_go(step: _Step, before: np.ndarray) -> np.ndarray:
    """What further steps would add if each shrank as the last did. They never shrink where classes are separated."""
    clear = np.maximum(np.abs(step.move) - 2 * np.sqrt(np.diag(step.covariance)), 0)
    ratio = np.minimum(clear / np.maximum(np.abs(before), 1e-9), np.minimum(clear, 0.9))
    return np.asarray(step.move * ratio / (1 - ratio))


def _next_query(start: Start, after: _Step | None, budget: Budget) -> Derivatives:
    coefficients = shortened(after.end) if after else start.coefficients
    curvature, eye = (after or start).curvature, np.eye(start.design.terms)
    rounded = curvature + curvature[0, 0] * (start.ridge + 1e-7 * eye) + 1e-10 * np.diag(np.diag(curvature))
    basis = shortened(solve_triangular(np.linalg.cholesky(rounded), eye, lower=True))
    directions = tuple(map(tuple, basis.tolist()))
    return Derivatives(start.design, tuple(coefficients.tolist()), directions, "gradient", order=order_for(budget))


def _step(start: Start, seen: _Seen) -> _Step:
    terms, basis, pull = start.design.terms, np.array(seen.query.basis), _pull(start, seen)
    cut_off, is_last = seen.bends.share_cut_off, seen.spread is not None
    bend = _symmetric(seen.bends.sums) / (1 - cut_off)
    blur = math.sqrt(seen.bends.noise.variance + (cut_off * np.trace(bend) / terms) ** 2 / terms)
    errors = pull.errors
    if seen.spread is not None:
        sizes, axes = np.linalg.eigh(seen.spread)
        errors += (axes * np.maximum(sizes, seen.spread_deviation)) @ axes.T
    prior = _prior(start, _UNKNOWN if is_last else _STRIDE)
    back = np.linalg.pinv(basis.T)
    towards = back @ (start.coefficients - seen.query.coefficients) * is_last
    move, covariance = _solve(bend, blur, pull.values, errors, towards, back @ prior)
    sizes, axes = np.linalg.eigh(bend)
    floor = blur * math.sqrt(2 * terms)
    known = back.T @ (axes * (np.maximum(sizes, 0) + floor)) @ axes.T @ back / (start.people + floor)
    # The gradient is carried along the move by a curvature that is noisy, is cut off, and changes on the way.
    change = (basis.T @ move) @ known @ (basis.T @ move) / known[0, 0] / 4 * bool(start.design.label.levels)
    drift = blur**2 * move @ move + (change + cut_off**2) * np.mean((bend @ move) ** 2)
    left = replace(pull, values=pull.values - bend @ move, noise=pull.noise + drift * np.eye(terms))
    return _Step(seen, basis.T @ move, basis.T @ covariance @ basis, known, left)


def _pull(start: Start, seen: _Seen) -> Pull:
    length, noise = _typical_length(seen.query), seen.pulls.noise.variance
    found = seen.pulls.corrected(start.heaviness / length**2, _LEANING * start.heaviness / length)
    own = np.minimum(found.variance, noise)
    pull = Pull(found.values, np.diag(own), np.sqrt(found.variance - own))
    return pull.pooled_with(seen.lent) if seen.lent else pull


def _typical_length(query: Derivatives) -> float:
    """Of a person's gradient."""
    return float(query.design.terms ** (1 / query.order))


def _measure(
    curator: Measurer,
    query: Derivatives,
    budgets: tuple[Budget, ...],
    looks: tuple[float, ...],
    rng: np.random.Generator,
    earlier: _Seen | None = None,
) -> _Seen:
    terms, length, pool = query.design.terms, _typical_length(query), Pool(curator, earlier.pool if earlier else None)
    wanted = [
        Wanted(replace(query, bound=2 * length), budgets[0], unseen_octaves=2),
        Wanted(replace(query, asks="curvature", bound=2 * length**2), budgets[1], unseen_octaves=2),
    ]
    pulls, bends = look_at_tails(pool, wanted, rng, looks)
    harm = (0.6 * _LEANING / length) ** 2 * terms
    plans = [
        pulls.plan(budgets[0], harm, terms, earlier.pulls if earlier else None),
        bends.plan(budgets[1], harm, terms**2, earlier.bends if earlier else None),
    ]
    measured = measure_bounded(curator, plans)
    return _Seen(query, pool, measured[0], measured[1])


def _measure_last(
    curator: Measurer, query: Derivatives, budget: Budget, rng: np.random.Generator, earlier: _Seen | None = None
) -> _Seen:
    shares = budget.split(*_LAST_SPLIT)
    seen = _measure(curator, query, shares[:2], _LAST_LOOK, rng, earlier)
    square = mean_bound(seen.pulls.bounds) ** 2
    answer = curator.measure(replace(query, asks="spread", bound=square), shares[2])
    spread, deviation = _symmetric(answer.values) * square, answer.noise.deviation * square
    if earlier and earlier.spread is not None:
        weight = seen.pulls.earlier_weight
        spread = weight * earlier.spread + (1 - weight) * spread
        deviation = math.hypot(weight * earlier.spread_deviation, (1 - weight) * deviation)
    return replace(seen, spread=spread, spread_deviation=deviation)


def _prior(start: Start, deviation: float) -> np.ndarray:
    """A square root of the covariance: each term may move by `deviation`, and the mean fit by twice as much."""
    means = start.curvature[0] / start.curvature[0, 0]
    from_centred = np.eye(len(means))
    from_centred[0] = np.r_[2, -means[1:]]
    return deviation * from_centred


def _solve(
    bend: np.ndarray, blur: float, pull: np.ndarray, errors: np.ndarray, towards: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The move for which bend·move = pull, and its covariance. `blur` is the deviation of the noise in `bend`.

    A direction whose curvature could be noise alone tells nothing, and there the prior stands.
    """
    sizes, axes = np.linalg.eigh(bend)
    faint = int(np.sum(sizes < blur * (1.5 + math.sqrt(2 * len(sizes)))))
    doubt = blur * (1.5 + math.sqrt(2 * max(faint, 1) - 2))
    sizes = np.sqrt(np.maximum(np.maximum(sizes, 0) ** 2 - doubt**2, 0))
    trusted, square = (axes * sizes) @ axes.T, np.zeros_like(prior)
    for _ in range(6):  # the noise in `bend` counts as far as the move is long, which is not known at first
        sizes, axes = np.linalg.eigh(errors + blur**2 / 2 * (np.trace(square) * np.eye(len(square)) + square))
        whitening = axes.T / np.sqrt(np.maximum(sizes, 1e-14 * sizes.max()))[:, None]
        # By singular values, since the products of these matrices can be too ill-conditioned to invert.
        left, clarity, right = np.linalg.svd(whitening @ trusted @ prior)
        spread = prior @ right.T / np.hypot(1, clarity)
        surprise = left.T @ whitening @ (pull - trusted @ towards)
        move, covariance = towards + spread @ (surprise * clarity / np.hypot(1, clarity)), spread @ spread.T
        square = np.outer(move, move) + covariance
    return move, covariance


def _symmetric(cells: np.ndarray) -> np.ndarray:
    matrix = cells.reshape(math.isqrt(len(cells)), -1)
    return np.asarray((matrix + matrix.T) / 2)
