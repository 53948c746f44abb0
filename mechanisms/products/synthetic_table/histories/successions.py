"""How each varying column follows the person's row before: measured in classes of pairs of cells."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.made_columns import Change, Gap, Previous
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.columns import Counted
from mechanisms.products.synthetic_table.survey import pooled_axis

_NEAR = 0.15  # of a number's cells, on either side
_MANY_TIES = 0.2  # of gaps; with fewer, telling tied rows apart costs more than it gains
_SLIPS = 0.03  # of tied rows, in which a column of the visit may differ all the same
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
    of_visit: bool = False
    """Whether rows with one time have one value, as a receipt's lines have one shop. All else is then of the others."""


def tie_axis(order: str | None, counted: Mapping[str, Counted]) -> tuple[Axis, ...]:
    """It parts the rows that have the time of the one before from the others, if there are many."""
    gaps = counted[Gap(order, order).name] if order else None
    if not (gaps and gaps.axis.cuts and gaps.shares[0] > _MANY_TIES * gaps.shares[:-1].sum()):
        return ()
    return (Axis(gaps.axis.column, gaps.axis.cuts[:1], (0, 1, 1)),)


def measure_changes(
    curator: Measurer,
    people: Contributions,
    coarse: Mapping[str, Coarsening],
    order: str | None,
    ties: tuple[Axis, ...],
    budget: Budget,
) -> dict[str, Changes]:
    queries = []
    for each in coarse.values():
        made = Change(pooled_axis(each.axis, np.arange(len(each.shares))), order)
        queries.append(_query(made, (Axis(made.name, (0.5, 1.5, 1.75 + _reach(each))), *ties), people.bound))
    answers = curator.measure_each(queries, budget.split(*[1] * len(queries))) if queries else []
    return {name: _changes(each, seen) for (name, each), seen in zip(coarse.items(), answers, strict=True)}


def _reach(coarse: Coarsening) -> int:
    return round(_NEAR * len(coarse.shares)) * bool(coarse.axis.cuts)


def _query(made: Change | Previous, axes: tuple[Axis, ...], bound: Bound) -> Viewed:
    gaps = [gap] if made.order and axes[-1].column == (gap := Gap(made.order, made.order)).name else []
    return Viewed(View((made, *gaps)), Marginal(axes, bound=bound))


def _changes(coarse: Coarsening, seen: Measurement) -> Changes:
    shares, noise, slices = coarse.shares, seen.noise.deviation, seen.values[:-1].reshape(4, -1).T
    apart = np.abs(np.subtract.outer(*[np.arange(len(shares))] * 2))
    of_pair = np.select([apart == 0, apart <= _reach(coarse)], [0, 1], 2)
    by_chance = np.bincount(of_pair.ravel(), np.outer(shares, shares).ravel(), 3)
    tied, differing = slices[0].sum(), slices[0][1:].sum()
    of_visit = len(slices) > 1 and differing < max(_SLIPS * tied, 3 * noise) < (1 - by_chance[0]) * tied / 2
    same_value, same_cell, near, far = slices[1] if of_visit else slices.sum(axis=0)
    noise *= 1 if of_visit else math.sqrt(len(slices))
    counts = np.array([same_value + same_cell, near, far]) * (by_chance > 0)
    pairs = max(counts.sum(), 1)
    is_clear = abs(far - by_chance[2] * pairs) > 3 * noise and by_chance[2] > 0
    kinship = float(1 - far / (by_chance[2] * pairs)) if is_clear else 0
    return Changes(Classes(of_pair, counts, noise), same_value / pairs, kinship, bool(of_visit))


def measure_tables(
    curator: Measurer,
    people: Contributions,
    coarse: Mapping[str, Coarsening],
    order: str | None,
    ties: Mapping[str, tuple[Axis, ...]],
    pairs: float,
    budget: Budget,
) -> dict[str, Classes]:
    """Each column's cell beside its cell in the row before, as finely as the noise allows for so many `pairs`.

    Only as many of the first columns are counted as `budget` can show anything of.
    A column that has an axis in `ties` is counted only where the time has moved on.
    """
    for count in range(len(coarse), 0, -1):
        clarity = pairs / people.typical_pair.noise(curator.schema, budget.share(1 / count)).deviation
        if (most := min(math.isqrt(int(max(clarity, 0) / _IN_A_CELL)), _MOST_CELLS)) > 1:
            break
    else:
        return {}
    coarse, budgets = dict(list(coarse.items())[:count]), budget.split(*[1] * count)
    pools, queries = {name: pooled(each, most) for name, each in coarse.items()}, []
    for name, pool in pools.items():
        made, bound = Previous(pooled_axis(coarse[name].axis, pool), order), people.marginal(coarse[name].axis).bound
        before = Axis(made.name, tuple((np.arange(pool.max()) + 0.5).tolist()))
        queries.append(_query(made, (before, made.axis, *ties.get(name, ())), bound))
    tables = {}
    for (name, pool), seen in zip(pools.items(), curator.measure_each(queries, budgets), strict=True):
        counts = seen.values[:-1].reshape((pool.max() + 1) ** 2, -1)[:, -1]
        tables[name] = Classes(np.add.outer(pool * (pool.max() + 1), pool), counts, seen.noise.deviation)
    return tables


def pooled(coarse: Coarsening, most: int) -> np.ndarray:
    """At most so many cells: the commonest categories and the rest, or ranges of about equal shares."""
    shares = coarse.shares.round(12)
    if len(shares) <= most:
        return np.arange(len(shares))
    if not coarse.axis.cuts:
        return np.minimum(np.argsort(np.argsort(-shares, kind="stable")), most - 1)
    return np.unique(((np.cumsum(shares) - shares / 2) * most).astype(int).clip(0, most - 1), return_inverse=True)[1]
