"""Private k-means. Centres grow from the middle of the space by splitting, and move by noisy offsets each round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from mechanisms.privacy.bounded_sums import order_for
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.pooling import Pool, last_rounds
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.clusters.merging import merge
from mechanisms.products.clusters.offsets import LENGTH_STEPS, OFFSET_UNITS, Offsets
from mechanisms.products.clusters.options import ClusterOptions
from mechanisms.products.clusters.space import WEIGHT, Space
from mechanisms.products.shared.noisy_counts import without_negatives
from mechanisms.schema.model import Schema

_HEAD_COUNT_SHARE = 0.02  # more plans the rounds better, and leaves them less
_COUNT_UNITS, _LENGTH_UNITS = 1_024, 6 * LENGTH_STEPS  # more sharpen sizes and lengths, and blur the centres
_LAST_RADIUS_OVER_MEAN = 1.4  # longer clips fewer offsets, and adds more noise
_FIRST_SHARE, _LAST_SHARE = 0.6, 2.5  # beside 1 for the other rounds; the last round's noise stays in the release
_ROUNDS_FACTOR = 0.6  # more rounds settle better, and each is noisier
_CLARITY_A_SPARE, _JOINT_CLARITY_A_SPARE = 120, 40  # summed noise more often ends in a poor local optimum
_MOST_SPARES = 4  # centres for each cluster: more miss fewer clusters, and each has fewer people
_FIRST_RADIUS, _LIKELY_LENGTH = 0.3, 0.12  # as shares of the diagonal
_AFRESH = 0.5  # of a first round's budget; centres that cost less are no better a start than the middle of the space
_LENGTH_DOUBT = 0.3  # higher follows the measured length sooner, and its noise too


@dataclass(frozen=True)
class _Round:
    query: Offsets
    centres: np.ndarray
    errors: np.ndarray
    sizes: np.ndarray
    size_error: float
    lengths: np.ndarray
    """How far each cluster's points lay from its centre, on average."""
    least_lengths: np.ndarray
    """The same, less all that noise could explain."""
    mean_length: float
    length_error: float


@dataclass(frozen=True)
class Clustering:
    """Centres are in the scaled space, and errors are the deviations of the last round's noise."""

    schema: Schema
    columns: tuple[str, ...]
    centres: np.ndarray
    centre_errors: np.ndarray
    sizes: np.ndarray
    size_error: float
    progress: "_Progress"


@dataclass(frozen=True)
class _Progress:
    """What a later stage goes on from."""

    pool: Pool
    last: _Round
    with_lengths: _Round
    """The latest round that measured lengths, which one that is released does not."""
    length: float
    """How far points are thought to lie from their centres."""


def clarity(budget: Budget, people: float, k: int, width: int) -> float:
    """A cluster's size over the noise in one centre, were the whole budget spent on one round."""
    spread = width if budget.currency is Currency.EPSILON else math.sqrt(width)
    return max(people, 1) / (k * spread * Noise.bought(budget, ONE_PERSON).deviation / math.sqrt(2))


def plan(budget: Budget, people: float, k: int, width: int) -> tuple[list[int], tuple[Budget, ...]]:
    """Each round's number of centres, and its budget. With people to spare, extra centres are grown and then merged."""
    clear = clarity(budget, people, k, width)
    if k == 1:
        return [1, 1], budget.split(1, 2)
    rounds = int(np.clip(round(_ROUNDS_FACTOR * math.sqrt(clear)), 1, 6))
    for_a_spare = _CLARITY_A_SPARE if budget.owners == 1 else _JOINT_CLARITY_A_SPARE
    most = int(k * np.clip(clear / for_a_spare, 1, _MOST_SPARES))
    counts = [1] + [k] * rounds
    if most > k:
        counts = [1, max(k, most // 2), *[most] * (rounds - 3), k, k]
    return counts, budget.split(_FIRST_SHARE, *[1] * (len(counts) - 2), _LAST_SHARE)


def cluster(
    curator: Measurer, schema: Schema, budget: Budget, options: ClusterOptions, rng: np.random.Generator
) -> Clustering:
    columns, for_count = options.chosen(schema), budget.share(_HEAD_COUNT_SHARE)
    people = max(curator.people_to_plan_with(for_count), Noise.bought(for_count, ONE_PERSON).deviation)
    counts, budgets = plan(budget.at_most(curator.left), people, options.k, len(columns))
    sides, pool = Space.of(schema, columns).sides, Pool(curator)
    diagonal = _diagonal(sides, budget)
    middle = _query(columns, sides[None] / 2, np.array([_FIRST_RADIUS * diagonal]), budget, _LENGTH_UNITS)
    found = replace(_move(pool, middle, budgets[0], sides), least_lengths=np.zeros(1))  # its parts will be narrower
    first = _Progress(pool, found, found, diagonal * _LIKELY_LENGTH)
    return _clustering(schema, _rounds(first, counts[1:], budgets[1:], sides, rng))


def extend(
    curator: Measurer,
    earlier: Clustering,
    spent: Budget,
    budget: Budget,
    options: ClusterOptions,
    rng: np.random.Generator,
) -> Clustering:
    """Takes a fresh order's last rounds from the earlier centres, or else asks the earlier last round again."""
    schema, progress = earlier.schema, replace(earlier.progress, pool=Pool(curator, earlier.progress.pool))
    sides = Space.of(schema, earlier.columns).sides
    counts, budgets = plan(spent + budget, float(earlier.sizes.sum()), options.k, len(sides))
    if spent.units < _AFRESH * budgets[0].units:
        return cluster(curator, schema, budget, options, rng)
    if budgets := last_rounds(budgets[1:], budget):
        if len(budgets) > 2:  # with rounds to settle in, long radii let centres leave a poor optimum
            progress = replace(progress, length=max(progress.length, _LIKELY_LENGTH * _diagonal(sides, budget)))
        return _clustering(schema, _rounds(progress, counts[-len(budgets) :], budgets, sides, rng))
    return _clustering(schema, replace(progress, last=_move(progress.pool, progress.last.query, budget, sides)))


def _rounds(
    progress: _Progress, counts: Sequence[int], budgets: Sequence[Budget], sides: np.ndarray, rng: np.random.Generator
) -> _Progress:
    measured, length = progress.with_lengths, progress.length
    found = progress.last if measured is progress.last else _given_lengths(progress.last, measured)
    for number, (wanted, share) in enumerate(zip(counts, budgets, strict=True), start=1):
        last = number == len(counts)
        centres = _reseeded(found, wanted, sides, rng)
        # A cluster that is surely wider than most gets a longer radius, or its centre would lag.
        own = np.minimum(found.least_lengths, 4 * length)[cdist(centres, found.centres).argmin(axis=1)]
        radii = np.maximum(own, length) * (_LAST_RADIUS_OVER_MEAN if last else 1)
        query = _query(found.query.columns, centres, radii, share, 0 if last else _LENGTH_UNITS)
        found = _move(progress.pool, query, share, sides)
        if not last:
            # The measured length counts for as much as its noise allows, and the next round's will be a little shorter.
            trust = 1 / (1 + (found.length_error / (_LENGTH_DOUBT * length)) ** 2)
            least = max(length / 4, _diagonal(sides, share) / 1_000)
            measured, length = found, max(length + trust * (found.mean_length * 0.9 - length), least)
    return _Progress(progress.pool, found, measured, length)


def _given_lengths(found: _Round, measured: _Round) -> _Round:
    nearest = cdist(found.centres, measured.centres).argmin(axis=1)
    lengths, least = measured.lengths[nearest], measured.least_lengths[nearest]
    return replace(found, lengths=lengths, least_lengths=least, mean_length=measured.mean_length)


def _clustering(schema: Schema, progress: _Progress) -> Clustering:
    found = progress.last
    order = np.argsort(-found.sizes, kind="stable")
    centres, errors, sizes = found.centres[order], found.errors[order], found.sizes[order]
    return Clustering(schema, found.query.columns, centres, errors, sizes, found.size_error, progress)


def _diagonal(sides: np.ndarray, budget: Budget) -> float:
    return float(np.linalg.norm(sides, order_for(budget))) or 1.0


def _query(
    columns: tuple[str, ...], centres: np.ndarray, radii: np.ndarray, budget: Budget, length_units: int
) -> Offsets:
    """Rounded, so that a retry on another processor asks the same query."""
    asked, euclidean = tuple(map(tuple, centres.round(6).tolist())), budget.currency is Currency.RHO
    return Offsets(columns, asked, tuple(radii.round(6).tolist()), euclidean, _COUNT_UNITS, length_units)


def _move(pool: Pool, query: Offsets, budget: Budget, sides: np.ndarray) -> _Round:
    """One round. Every cluster gets noise, empty or not, and one that is faint moves only part of the way."""
    centres, radii, length_units = np.array(query.centres), np.array(query.radii), query.length_units
    (measured,) = pool.measure_each([query], [budget])
    sums, deviation = measured.values / WEIGHT, measured.noise.deviation / WEIGHT
    sizes, size_error = np.maximum(sums[:, -2] / _COUNT_UNITS, 0), deviation / _COUNT_UNITS
    safe_sizes = np.hypot(sizes, size_error / 2)
    if not length_units:  # the last round's are released, and must add up; earlier ones only steer
        sizes = without_negatives(sums[:, -2] / _COUNT_UNITS, size_error)
    unit = radii / OFFSET_UNITS / safe_sizes
    trust = 1 / (1 + len(sides) * (2 * deviation * unit / radii) ** 2)
    moved = np.clip(centres + (trust * unit)[:, None] * sums[:, :-2], 0, sides)

    total, total_error = (2 * radii * part / max(length_units, 1) for part in (sums[:, -1], deviation))
    mean, mean_error = (float(part / safe_sizes.sum()) for part in (total.sum(), np.linalg.norm(total_error)))
    doubt = total_error / radii
    lengths = np.maximum(total + doubt * mean, 0) / (safe_sizes + doubt)
    at_least = (total - 3 * total_error) / safe_sizes
    return _Round(query, moved, deviation * unit, sizes, size_error, lengths, at_least, mean, mean_error)


def _reseeded(found: _Round, wanted: int, sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`wanted` centres: faint clusters go, spare ones merge, and new ones split from the largest and widest."""
    alive = (found.sizes > min(2 * found.size_error, found.sizes.mean() / 4)) | (found.sizes == found.sizes.max())
    centres, sizes = found.centres[alive], found.sizes[alive] + 1e-9
    if len(centres) >= wanted:
        return merge(centres, sizes, wanted, rng)
    scatter, parts = sizes * (found.lengths[alive] + 1e-6) ** 2, np.ones(len(centres), dtype=int)
    for _ in range(wanted - len(centres)):
        parts[np.argmax(scatter / parts)] += 1
    step = max(found.mean_length, 1e-3) / (20 * len(sides))
    return np.vstack([centre + step * _fan(count, sides, rng) for centre, count in zip(centres, parts, strict=True)])


def _fan(count: int, sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random directions that balance, so that the centres which they place share the cluster out among them."""
    directions = rng.normal(size=(count, len(sides))) * (sides > 0)
    directions -= directions.mean(axis=0)
    return np.asarray(directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12))
