"""Private k-means. Centres grow from the middle of the space by splitting, and move by noisy offsets each round."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON, HeadCount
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
_LENGTH_DOUBT = 0.3  # higher follows the measured length sooner, and its noise too


@dataclass(frozen=True)
class Clustering:
    """Centres are in the scaled space, and errors are the deviations of the last round's noise."""

    schema: Schema
    columns: tuple[str, ...]
    centres: np.ndarray
    centre_errors: np.ndarray
    sizes: np.ndarray
    size_error: float


@dataclass(frozen=True)
class _Round:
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
    columns, k = options.chosen(schema), options.k
    for_count, rest = budget.split(_HEAD_COUNT_SHARE, 1 - _HEAD_COUNT_SHARE)
    count = curator.measure(HeadCount(), for_count)
    counts, budgets = plan(rest, max(float(count.values), count.noise.deviation), k, len(columns))
    sides = Space.of(schema, columns).sides
    diagonal = float(np.linalg.norm(sides, 2 if budget.currency is Currency.RHO else 1)) or 1.0
    found = _move(curator, columns, sides[None] / 2, np.array([_FIRST_RADIUS * diagonal]), budgets[0], sides)
    length = diagonal * _LIKELY_LENGTH
    for number, (wanted, share) in enumerate(zip(counts[1:], budgets[1:], strict=True), start=2):
        last = number == len(counts)
        centres = _reseeded(found, wanted, sides, rng)
        # A cluster that is surely wider than most gets a longer radius, or its centre would lag.
        own = np.minimum(found.least_lengths, 4 * length)[cdist(centres, found.centres).argmin(axis=1)] * (number > 2)
        radii = np.maximum(own, length) * (_LAST_RADIUS_OVER_MEAN if last else 1)
        found = _move(curator, columns, centres, radii, share, sides, last)
        # The measured length counts for as much as its noise allows, and the next round's will be a little shorter.
        trust = 1 / (1 + (found.length_error / (_LENGTH_DOUBT * length)) ** 2)
        length = max(length + trust * (found.mean_length * 0.9 - length), length / 4, diagonal / 1_000)
    order = np.argsort(-found.sizes, kind="stable")
    return Clustering(schema, columns, found.centres[order], found.errors[order], found.sizes[order], found.size_error)


def _move(
    curator: Measurer,
    columns: tuple[str, ...],
    centres: np.ndarray,
    radii: np.ndarray,
    budget: Budget,
    sides: np.ndarray,
    last: bool = False,
) -> _Round:
    """One round. Every cluster gets noise, empty or not, and one that is faint moves only part of the way."""
    length_units = 0 if last else _LENGTH_UNITS
    # Rounded, so that a retry on another processor asks the same query.
    centres, radii = centres.round(6), radii.round(6)
    asked, euclidean = tuple(map(tuple, centres.tolist())), budget.currency is Currency.RHO
    query = Offsets(columns, asked, tuple(radii.tolist()), euclidean, _COUNT_UNITS, length_units)
    measured = curator.measure(query, budget)
    sums, deviation = measured.values / WEIGHT, measured.noise.deviation / WEIGHT
    sizes, size_error = np.maximum(sums[:, -2] / _COUNT_UNITS, 0), deviation / _COUNT_UNITS
    safe_sizes = np.hypot(sizes, size_error / 2)
    if last:  # these are released, and must add up; earlier ones only steer
        sizes = without_negatives(sums[:, -2] / _COUNT_UNITS, size_error)
    unit = radii / OFFSET_UNITS / safe_sizes
    trust = 1 / (1 + len(columns) * (2 * deviation * unit / radii) ** 2)
    moved = np.clip(centres + (trust * unit)[:, None] * sums[:, :-2], 0, sides)

    total, total_error = (2 * radii * part / max(length_units, 1) for part in (sums[:, -1], deviation))
    mean, mean_error = (float(part / safe_sizes.sum()) for part in (total.sum(), np.linalg.norm(total_error)))
    doubt = total_error / radii
    lengths = np.maximum(total + doubt * mean, 0) / (safe_sizes + doubt)
    at_least = (total - 3 * total_error) / safe_sizes
    return _Round(moved, deviation * unit, sizes, size_error, lengths, at_least, mean, mean_error)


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
