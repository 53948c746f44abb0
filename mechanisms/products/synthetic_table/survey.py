"""Chooses marginals from noisy measurements alone: a cheap look at pairs of columns, each pooled into a few cells.

The fitted model has no say, since its single-precision sums differ between processors and a retry must ask the same.
"""

import math
from collections.abc import Callable, Collection, Mapping
from itertools import combinations

import numpy as np

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.grains import Columns

_CELLS = 4  # a column: more see finer relations, and put noise in more cells
_TRIPLE_WORTH = 0.7  # of its pairs' dependence
_NOISE_COST = 0.2  # pooled cells show only part of a dependence, and the fit removes part of the noise
_WORTH_AGAIN = 0.3  # of a pair that a chosen marginal already holds
_TURN_OF_THE_NEGLECTED = 3  # more often serves weak columns, at the strong ones' cost


def pool(shares: np.ndarray, is_category: bool) -> np.ndarray:
    """A pooled cell for each cell. The lightest are joined first, and of a number's cells only neighbours."""
    order = np.argsort(-shares, kind="stable") if is_category else np.arange(len(shares))
    groups = [[cell] for cell in order]
    while len(groups) > _CELLS:
        mass = np.array([shares[group].sum() for group in groups])
        at = int(np.argmin((mass[:-1] * mass[1:]).round(12)))
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
    pooled = np.empty(len(shares), np.intp)
    for number, group in enumerate(groups):
        pooled[group] = number
    return pooled


def pooled_axis(axis: Axis, pooled: np.ndarray) -> Axis:
    """Without the cuts that part nothing, which keeps many pairs short to send."""
    merged = pooled[list(axis.merged)]
    if not axis.cuts:
        return Axis(axis.column, (), tuple(merged.tolist()), axis.codes)
    ranges, apart = np.split(merged, [len(axis.cuts) + 1])
    kept = np.flatnonzero(np.diff(ranges))
    cells = np.r_[ranges[[0, *(kept + 1)]], apart]
    return Axis(axis.column, tuple(axis.cuts[at] for at in kept), tuple(cells.tolist()), axis.codes)


def dependence(seen: Measurement, first: np.ndarray, second: np.ndarray, rows: float) -> float:
    """About how many rows independent columns with these shares would misplace, beyond what noise explains."""
    expected = np.outer(first, second) * rows
    weights = 1 / (expected + 3 * seen.noise.deviation)
    excess = float(np.sum(weights * ((seen.values - expected) ** 2 - seen.variance)))
    return math.sqrt(max(excess, 0) * rows)


def most_worth(
    strengths: Mapping[Columns, float], noise: Callable[[Columns], float], count: int, given: Collection[int]
) -> list[Columns]:
    """The `count` pairs and triples whose dependence most passes the rows that `noise` would misplace in them.

    Every so often the choice is among the pairs of columns that none holds yet, apart from those that are `given`.
    """
    strength = {frozenset(pair): value for pair, value in strengths.items()}
    strongest = sorted(strength, key=lambda pair: -round(strength[pair]))[:count]
    triples = {one | other for one, other in combinations(strongest, 2) if one & other}
    costs = {each: _NOISE_COST * noise(each) for each in sorted(tuple(sorted(each)) for each in {*strength, *triples})}
    candidates = [each for each, cost in costs.items() if cost < math.inf]
    chosen: list[Columns] = []

    def worth(columns: Columns) -> int:
        parts = [strength.get(frozenset(pair), 0) for pair in combinations(columns, 2)]
        return round(sum(parts) * (_TRIPLE_WORTH if len(columns) > 2 else 1) - costs[columns])

    while candidates and len(chosen) < count:
        held, among = set(given).union(*chosen), candidates
        if (len(chosen) + 1) % _TURN_OF_THE_NEGLECTED == 0:
            among = [each for each in candidates if len(each) == 2 and not held.issuperset(each)] or candidates
        chosen.append(max(among, key=worth))
        candidates.remove(chosen[-1])
        for pair in map(frozenset, combinations(chosen[-1], 2)):
            strength[pair] = strength.get(pair, 0) * _WORTH_AGAIN
    return chosen
