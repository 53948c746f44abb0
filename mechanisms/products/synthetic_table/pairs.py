"""Two dates or amounts of a row that go together: one lies close past the other, or never before it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.made_columns import Distance
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import share_needed
from mechanisms.privacy.views import View, through
from mechanisms.products.synthetic_table.columns import Counted
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Ordered

_QUANTILES = (np.arange(40) + 0.5) / 40
_LEAST_SHARE, _SHARE_FOR_ALL = 0.002, 0.02  # more looks at more pairs, and leaves less for the rest
_MOST_SHARE_FOR_TIMES = 0.08  # times nearly always go together, so a small table pays more to see it
_CLARITY = 50  # people over a cell's noise; less looks at more pairs, and takes noise for an order more often
_MOST_PAIRS = 20
_NEAR = 0.1  # of a column's spread; the mixture's own cells keep a looser pair about as well
_TIMES_NEAR, _AMOUNTS_NEAR = 0.7, 0.92  # of rows; an amount that follows loses its own zeros and spikes
_NEAR_BY_CHANCE = 0.4
_ALIKE = 0.25  # of the spread, by which two columns' shapes may differ if one is to be the other, shifted
_LEAST_MARKS = 20  # between a column's low and high values; with fewer, each value has a cell of its own


@dataclass(frozen=True)
class _Pair:
    distance: Distance
    by_chance: np.ndarray
    """The distances that unrelated columns of these shapes would have."""
    shift: float
    reach: float
    unlikeness: float
    least: float
    """Half a step, by which equal values are told from unequal ones."""

    @property
    def axis(self) -> Axis:
        cuts = {-self.least, self.least, self.shift - self.reach, self.shift + self.reach}
        return Axis(self.distance.name, tuple(sorted(cuts)))

    def share(self, seen: Measurement, low: float, high: float) -> tuple[float, float]:
        """Of the rows that have both values, those whose distance lies in a range: as measured, and by chance."""
        starts, counts = np.array([-np.inf, *self.axis.cuts]), seen.values[:-1]
        measured = counts[(low <= starts) & (starts < high)].sum() / counts.sum()
        return float(measured), float(np.mean((low <= self.by_chance) & (self.by_chance < high)))


def find_pairs(
    curator: Measurer, counted: Mapping[str, Counted], people: float, budget: Budget, anchor: str | None = None
) -> tuple[list[Distance], list[Ordered]]:
    """The distances to draw in place of a column, anchors first, and the orders that hold. `anchor` follows nothing."""
    schema = curator.schema
    if not (pairs := _candidates(schema, counted, anchor)):
        return [], []
    times = sum(not schema[pair.distance.anchor].is_number for pair in pairs)
    needed = share_needed(budget, max(people, 1) / _CLARITY)
    each = round(min(max(needed, _LEAST_SHARE), _MOST_SHARE_FOR_TIMES), 5)
    for_times = min(times, int(_MOST_SHARE_FOR_TIMES / each)) if needed < 4 * _MOST_SHARE_FOR_TIMES else 0
    count = min(max(for_times, int(_SHARE_FOR_ALL / each)), len(pairs), _MOST_PAIRS)
    if not count:
        return [], []
    return _judged(curator, pairs[:count], budget.share(each).at_most(curator.left.share(0.5 / count)))


def _judged(curator: Measurer, pairs: list[_Pair], each: Budget) -> tuple[list[Distance], list[Ordered]]:
    schema, view = curator.schema, View(tuple(pair.distance for pair in pairs), kept=())
    queries = [Marginal((pair.axis,), bound=Bound(1)) for pair in pairs]
    close: dict[str, _Pair] = {}
    orders = []
    for pair, seen in zip(pairs, through(curator, view).measure_each(queries, [each] * len(pairs)), strict=True):
        rows, names = seen.values[:-1].sum(), (pair.distance.anchor, pair.distance.follower)
        if rows < _CLARITY / 5 * seen.noise.deviation:
            continue
        near, by_chance = pair.share(seen, pair.shift - pair.reach, pair.shift + pair.reach)
        rival = close.get(names[1])
        needed = _AMOUNTS_NEAR if schema[names[0]].is_number else _TIMES_NEAR
        if near >= needed and by_chance <= _NEAR_BY_CHANCE and not (rival and abs(rival.shift) < abs(pair.shift)):
            close[names[1]] = pair
        noise = 1.5 * seen.noise.deviation / rows  # of two cells
        for (first, second), ends in ((names, (-np.inf, -pair.least)), (names[::-1], (pair.least, np.inf))):
            against, by_chance = pair.share(seen, *ends)
            if against < 2 * noise and by_chance > 5 * noise:
                orders.append(Ordered(first, second, (tuple(schema.codes(first)), tuple(schema.codes(second)))))
    return _anchors_first([pair.distance for pair in close.values()]), orders


def _anchors_first(distances: list[Distance]) -> list[Distance]:
    anchors = {each.follower: each.anchor for each in distances}

    def depth(name: str) -> int:
        return 1 + depth(anchors[name]) if name in anchors else 0

    return sorted(distances, key=lambda each: depth(each.follower))


def _candidates(schema: Schema, counted: Mapping[str, Counted], anchor: str | None) -> list[_Pair]:
    """Times first, and then the amounts whose shapes are most alike. An anchor is the lower, so there is no circle."""
    shapes = {name: quantiles(each) for name, each in counted.items() if each.search}
    steps = {name: each.search.ruler.step for name, each in counted.items() if each.search}
    spreads = {name: float(shape[-4] - shape[3]) for name, shape in shapes.items()}
    names = [name for name in shapes if spreads[name] >= _LEAST_MARKS * steps[name]]
    pairs = []
    for first, second in combinations(sorted(names, key=lambda name: (name != anchor, shapes[name].mean())), 2):
        one, other = schema[first], schema[second]
        gaps, spread = shapes[second] - shapes[first], min(spreads[first], spreads[second])
        shift = float(np.median(gaps))
        by_chance = np.subtract.outer(shapes[second], shapes[first]).ravel()
        unlikeness = float(np.abs(gaps - shift).mean()) / spread
        if one.is_number and other.is_number:
            could_be_ordered = gaps.min() >= -_NEAR * spread and np.mean(by_chance < 0) > _NEAR
            likely = could_be_ordered or (unlikeness < _ALIKE and abs(shift) < spread)
        else:
            likely = one.type == other.type
        if likely:
            least = min(steps[first], steps[second]) / 2
            pairs.append(_Pair(Distance(first, second), by_chance, shift, _NEAR * spread, unlikeness, least))
    return sorted(pairs, key=lambda pair: (schema[pair.distance.anchor].is_number, round(pair.unlikeness, 9)))


def quantiles(counted: Counted) -> np.ndarray:
    assert counted.search
    ruler = counted.search.ruler
    edges = ruler.edges(np.array(counted.axis.cuts)) * ruler.step
    below = np.r_[0, np.cumsum(counted.shares[: len(edges) - 1] + 1e-12)]
    return np.asarray(np.interp(_QUANTILES, below / below[-1], edges))
