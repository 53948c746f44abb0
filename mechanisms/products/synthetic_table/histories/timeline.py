"""When each row of a made-up person falls, between their first and their last."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.made_columns import Phase, line_limits, ranked_categories
from mechanisms.products.synthetic_table.cycles import crowded_into
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.products.synthetic_table.values import Values, filled

_PASSES = 3  # more reconcile gaps with spans and busy seasons a little better, and each sorts all rows
_POOL = 20_000  # values that stand for a column's distribution
_CALENDAR_GAPS, _MOSTLY = 4, 0.7  # months have four lengths
_LANDMARK, _IN_LANDMARKS = 0.02, 0.08  # shares of rows; less keeps fainter ones, and bends more gaps to do so
_KNOTS = np.linspace(0, 1, 129)


@dataclass(frozen=True)
class Timeline:
    times: Values
    gaps: Values
    phases: Mapping[Phase, Values]
    bound: int

    def draw(
        self, sizes: np.ndarray, first: np.ndarray, last: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's time and gap, person after person.

        Gaps are drawn at random and stretched to fill each person's span. They are then exchanged, rank for rank, for
        the measured ones, which keeps short and long gaps in their places and gives all together the measured shape.
        """
        low, high = line_limits(self.times.schema, self.times.name)
        owner, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
        later, weights = np.arange(len(owner)) > starts[owner], np.minimum(1, self.bound / sizes)[owner]
        first = filled(first, sizes > 0, low, rng)
        spans = np.maximum(np.where(sizes > 1, filled(last, sizes > 1, high, rng), first) - first, 0)
        pool, seasons = _sorted_pool(self.gaps, rng), _sorted_pool(self.times, rng)

        def passed(gaps: np.ndarray) -> np.ndarray:
            running = np.cumsum(gaps)
            return np.asarray(running - running[starts][owner])

        def stretched(gaps: np.ndarray, to: np.ndarray) -> np.ndarray:
            return np.asarray(gaps * (to / np.maximum(np.add.reduceat(gaps, starts), 1e-300))[owner])

        gaps, jitter = rng.choice(pool, len(owner)) * later, rng.random(len(owner)) * later * (high - low) * 1e-12
        for _ in range(_PASSES):
            gaps = stretched(gaps + jitter, spans)
            if not self.times.schema[self.times.name].is_category:
                times = first[owner] + passed(gaps)
                busier = np.interp(times, _knots(times, weights), np.quantile(seasons, _KNOTS))
                gaps = stretched((np.maximum(np.diff(busier, prepend=0), 0) + 1e-3 * gaps) * later, spans)
            gaps[later] = pool[(_ranks(gaps[later], weights[later]) * len(pool)).astype(np.intp)]
        if not _is_regular(pool):
            # Small errors in many gaps add up, and the span is the surer of the two.
            gaps = stretched(gaps + jitter, spans)
        # A history that has grown past the end is squeezed, and where its gaps cannot shrink, it starts earlier.
        end, shortest = min(np.max(first + spans), high), pool[len(pool) // 10] * (sizes - 1)
        spans = np.minimum(np.add.reduceat(gaps, starts), np.maximum(end - first, np.minimum(shortest, high - low)))
        times = np.maximum(np.minimum(first, end - spans), low)[owner] + passed(stretched(gaps, spans))
        if not _is_regular(pool) and _has_landmarks(seasons) and not self.times.schema[self.times.name].is_category:
            ranks = np.interp(times, _knots(times, weights), _KNOTS)
            return self._written(seasons[(ranks * (len(seasons) - 1)).astype(np.intp)], later, rng)
        return self._written(self._in_cycles(times, owner, rng), later, rng)

    def _in_cycles(self, times: np.ndarray, owner: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self.phases:
            return times
        step, field = self.times.ruler.step, self.times.schema[self.times.name]
        # A date stands for all of its day, so each person's rows get one moment of it.
        times = (np.rint(times / step) + rng.random(owner[-1] + 1)[owner]) * step
        for phase, cycle in self.phases.items():
            times = crowded_into(phase, cycle, phase.width(field), times)
        return np.asarray(np.floor(times / step) * step)

    def _written(self, times: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """On the column's step, and with its share of missing values and codes."""
        field, any_values = self.times.schema[self.times.name], self.times.alone(len(times), rng)
        ruler = Ruler(1, *line_limits(self.times.schema, field.name), True) if field.is_category else self.times.ruler
        times = ruler.values(np.rint(times / ruler.step))
        values = ranked_categories(field)[times.astype(np.intp)] if field.is_category else times
        ordinary = self.times.are_ordinary(any_values)
        return np.where(ordinary, values, any_values), np.where(later & ordinary, np.diff(times, prepend=0), np.nan)


def _sorted_pool(values: Values, rng: np.random.Generator) -> np.ndarray:
    pool = values.alone(_POOL, rng)
    pool = pool[values.are_ordinary(pool)]
    return np.sort(pool).astype(float) if len(pool) else np.zeros(1)


def _is_regular(gaps: np.ndarray) -> bool:
    """Whether rows come by a calendar, so that a few lengths of gap are most of those that have any."""
    counts = np.sort(np.unique(gaps[gaps > 0], return_counts=True)[1])
    return bool(counts[-_CALENDAR_GAPS:].sum() > _MOSTLY * counts.sum())


def _has_landmarks(times: np.ndarray) -> bool:
    """Whether single times have many rows, as day 0 of a study does. Gaps alone would seldom land on them."""
    shares = np.unique(times, return_counts=True)[1] / len(times)
    return bool(shares[shares > _LANDMARK].sum() > _IN_LANDMARKS)


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Between 0 and 1."""
    order, ranks = np.argsort(values), np.empty(len(values))
    ranks[order] = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return ranks


def _knots(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    every = max(1, len(values) // (5 * _POOL))
    return np.asarray(np.quantile(values[::every], _KNOTS, weights=weights[::every], method="inverted_cdf"))
