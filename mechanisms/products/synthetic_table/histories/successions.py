"""How each varying column follows the person's row before: measured in classes of pairs of cells."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.made_columns import MOST_SCORE, Change, Level, Previous
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.survey import pooled_axis

_NEAR = 0.15  # of a number's cells, on either side
_SCORES_A_DEVIATION = 4  # more tell levels apart that the mixture's cells could not
_MOST_USUAL = 12  # categories that can be a person's level; the rest share one
_IN_A_CELL, _MOST_CELLS = 8, 16  # of a table of successions: deviations of noise in a mean cell, and cells a side


@dataclass(frozen=True)
class Classes:
    """Noisy counts of pairs of successive rows."""

    of_pair: np.ndarray
    """The class of each coarse cell (columns) after each (rows)."""
    counts: np.ndarray
    deviation: float

    def summed(self, pairs: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_pair.ravel(), pairs.ravel(), len(self.counts))


@dataclass(frozen=True)
class Changes:
    """Pairs in the same cell, in near cells and in others."""

    classes: Classes
    same_value: float
    kinship: float
    """0 if a row is no nearer to the one before than to any other, or if noise hides it; 1 if it always is."""


def measure_changes(
    curator: Measurer, people: Contributions, coarse: Mapping[str, Coarsening], order: str | None, budget: Budget
) -> dict[str, Changes]:
    made = {name: Change(_short(each, np.arange(len(each.shares))), order) for name, each in coarse.items()}
    reaches = {name: round(_NEAR * len(each.shares)) * bool(each.axis.cuts) for name, each in coarse.items()}
    axes = [Axis(made[name].name, (0.5, 1.5, 1.75 + reach)) for name, reach in reaches.items()]
    queries = [
        Viewed(View((each,)), Marginal((axis,), bound=people.bound))
        for each, axis in zip(made.values(), axes, strict=True)
    ]
    answers = curator.measure_each(queries, budget.split(*[1] * len(queries))) if made else []
    changes = {}
    for (name, each), seen in zip(coarse.items(), answers, strict=True):
        same_value, same_cell, near, far, _ = seen.values
        apart = np.abs(np.subtract.outer(*[np.arange(len(each.shares))] * 2))
        of_pair = np.select([apart == 0, apart <= reaches[name]], [0, 1], 2)
        counts = np.array([same_value + same_cell, near * (of_pair == 1).any(), far * (of_pair == 2).any()])
        classes, pairs = Classes(of_pair, counts, seen.noise.deviation), max(counts.sum(), 1)
        by_chance = classes.summed(np.outer(each.shares, each.shares))[2] * pairs
        is_clear = abs(far - by_chance) > 3 * seen.noise.deviation and by_chance > 0
        changes[name] = Changes(classes, same_value / pairs, float(1 - far / by_chance) if is_clear else 0)
    return changes


def measure_tables(
    curator: Measurer,
    people: Contributions,
    coarse: Mapping[str, Coarsening],
    order: str | None,
    pairs: float,
    budget: Budget,
) -> dict[str, Classes]:
    """Each column's cell beside its cell in the row before, as finely as the noise allows for so many `pairs`."""
    budgets = budget.split(*[1] * len(coarse))
    clarity = pairs / people.typical_pair.noise(curator.schema, budgets[0]).deviation
    most = int(np.clip(math.sqrt(max(clarity, 0) / _IN_A_CELL), 2, _MOST_CELLS))
    pools = {name: _pooled(each, most) for name, each in coarse.items()}
    queries = []
    for name, pool in pools.items():
        made, bound = Previous(_short(coarse[name], pool), order), people.marginal(coarse[name].axis).bound
        before = Axis(made.name, tuple((np.arange(pool.max()) + 0.5).tolist()))
        queries.append(Viewed(View((made,)), Marginal((before, made.axis), bound=bound)))
    answers = curator.measure_each(queries, budgets)
    return {
        name: Classes(np.add.outer(pool * (pool.max() + 1), pool), seen.values[:-1].ravel(), seen.noise.deviation)
        for (name, pool), seen in zip(pools.items(), answers, strict=True)
    }


def level_of(coarse: Coarsening) -> Level:
    """A number's cells score by their rank on a normal scale, so that no tail sways a person's mean."""
    shares, ranges = coarse.shares, coarse.axis.merged[: len(coarse.axis.cuts) + 1]
    if not coarse.axis.cuts:
        return Level(_short(coarse, _pooled(coarse, _MOST_USUAL)))
    ordinary = shares[: max(ranges) + 1] + 1e-9
    scores = ndtri((np.cumsum(ordinary) - ordinary / 2) / ordinary.sum()) * _SCORES_A_DEVIATION
    whole: Sequence[int | None] = np.clip(np.rint(scores), -MOST_SCORE, MOST_SCORE).astype(int).tolist()
    return Level(_short(coarse, np.arange(len(shares))), (*whole, *[None] * (len(shares) - len(whole))))


def _pooled(coarse: Coarsening, most: int) -> np.ndarray:
    """At most so many cells: the commonest categories and the rest, or ranges of about equal shares."""
    shares = coarse.shares.round(12)
    if len(shares) <= most:
        return np.arange(len(shares))
    if not coarse.axis.cuts:
        return np.minimum(np.argsort(np.argsort(-shares, kind="stable")), most - 1)
    return np.unique(((np.cumsum(shares) - shares / 2) * most).astype(int).clip(0, most - 1), return_inverse=True)[1]


def _short(coarse: Coarsening, pool: np.ndarray) -> Axis:
    return pooled_axis(coarse.axis, pool)
