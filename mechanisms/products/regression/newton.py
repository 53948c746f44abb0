"""Noisy Newton steps. Cheap ones come near the answer, and the last, which gets most of the budget, sets the intervals.

Each step measures along a basis in which the last curvature was round. Noise is the same in every direction, so it is
then small beside the sampling error of every coefficient.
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


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    covariance: np.ndarray
    share_cut_off: float


@dataclass(frozen=True)
class _Step:
    move: np.ndarray
    covariance: np.ndarray
    curvature: np.ndarray
    """For each person, and no lower in any direction than noise could hide."""
    share_cut_off: float


def fit(curator: Measurer, start: Start, budget: Budget, rng: np.random.Generator) -> Fit:
    terms, is_logistic = start.design.terms, bool(start.design.label.levels)
    needed = share_needed(budget, start.people / (60 * terms**1.5))
    share = round(float(np.clip(4 * needed, *_EARLY_SHARES)), 4)
    coefficients, curvature, last_move, left = start.coefficients, start.curvature, np.zeros(terms), budget
    for number in range(int(_ALL_EARLY / share) if is_logistic else 2):
        step = _step(curator, start, coefficients, curvature, budget.share(share), rng, is_last=False)
        coefficients, curvature, last_move = shortened(coefficients + step.move), step.curvature, step.move
        left -= budget.share(share)
        beyond_noise = step.move @ curvature @ step.move - 2 * np.trace(step.covariance @ curvature)
        if number and beyond_noise < _SETTLED**2 * curvature[0, 0]:
            break
    step = _step(curator, start, coefficients, curvature, left, rng, is_last=True)
    unsettled = _still_to_go(step, last_move) if is_logistic else np.zeros(terms)
    return Fit(coefficients + step.move, step.covariance + np.outer(unsettled, unsettled), step.share_cut_off)


def _still_to_go(step: _Step, before: np.ndarray) -> np.ndarray:
    """What further steps would add if each shrank as the last did. They never shrink where classes are separated."""
    clear = np.maximum(np.abs(step.move) - 2 * np.sqrt(np.diag(step.covariance)), 0)
    ratio = np.minimum(clear / np.maximum(np.abs(before), 1e-9), np.minimum(clear, 0.9))
    return np.asarray(step.move * ratio / (1 - ratio))


def _step(
    curator: Measurer,
    start: Start,
    coefficients: np.ndarray,
    curvature: np.ndarray,
    budget: Budget,
    rng: np.random.Generator,
    is_last: bool,
) -> _Step:
    terms, order, eye = start.design.terms, order_for(budget), np.eye(start.design.terms)
    rounded = curvature + curvature[0, 0] * (start.ridge + 1e-7 * eye) + 1e-10 * np.diag(np.diag(curvature))
    basis = shortened(solve_triangular(np.linalg.cholesky(rounded), eye, lower=True))
    query = Derivatives(
        start.design, tuple(coefficients.tolist()), tuple(map(tuple, basis.tolist())), "gradient", order=order
    )
    shares = budget.split(*_LAST_SPLIT) if is_last else budget.split(1, 1)
    length = terms ** (1 / order)  # of a typical person's gradient
    pulls, bends = _measure(curator, query, length, shares[:2], _LAST_LOOK if is_last else _EARLY_LOOK, rng)
    pull = pulls.corrected(start.heaviness / length**2, _LEANING * start.heaviness / length)
    bend = _symmetric(bends.sums) / (1 - bends.share_cut_off)
    blur = math.sqrt(bends.noise.variance + (bends.share_cut_off * np.trace(bend) / terms) ** 2 / terms)
    errors = np.diag(pull.variance)
    if is_last:
        bound = mean_bound(pulls.bounds)
        seen = curator.measure(replace(query, asks="spread", bound=bound**2), shares[2])
        sizes, axes = np.linalg.eigh(_symmetric(seen.values) * bound**2)
        errors += (axes * np.maximum(sizes, seen.noise.deviation * bound**2)) @ axes.T
    prior = _prior(start, _UNKNOWN if is_last else _STRIDE)
    back = np.linalg.pinv(basis.T)
    towards = back @ (start.coefficients - coefficients) * is_last
    move, covariance = _solve(bend, blur, pull.values, errors, towards, back @ prior)
    sizes, axes = np.linalg.eigh(bend)
    floor = blur * math.sqrt(2 * terms)
    known = back.T @ (axes * (np.maximum(sizes, 0) + floor)) @ axes.T @ back / (start.people + floor)
    return _Step(basis.T @ move, basis.T @ covariance @ basis, known, pulls.share_cut_off)


def _measure(
    curator: Measurer,
    query: Derivatives,
    length: float,
    budgets: tuple[Budget, ...],
    looks: tuple[float, ...],
    rng: np.random.Generator,
) -> list[BoundedSum]:
    terms = query.design.terms
    wanted = [
        Wanted(replace(query, bound=2 * length), budgets[0], unseen_octaves=2),
        Wanted(replace(query, asks="curvature", bound=2 * length**2), budgets[1], unseen_octaves=2),
    ]
    pulls, bends = look_at_tails(Pool(curator), wanted, rng, looks)
    harm = (0.6 * _LEANING / length) ** 2 * terms
    return measure_bounded(curator, [pulls.plan(budgets[0], harm, terms), bends.plan(budgets[1], harm, terms**2)])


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
