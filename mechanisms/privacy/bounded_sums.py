"""Sums of people's vectors with nothing to tune: find a bound, measure under it, and allow for what it cut off.

A later stage asks in the same way. Its sums are averaged with the earlier ones, even where their bounds differ.
"""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.budget import Budget, Currency, total
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.privacy.tails import Blend, Tail, blended, mean_bound
from mechanisms.privacy.vectors import Order, PersonSums

Z = 1.96
"""The deviations on each side of a 95% interval."""
_LOOKS = (0.03, 0.09, 0.2, 0.03)  # a glance, a closer look, one for few people, and one past the filter
_FEW = 60  # deviations; among fewer people, doubt about the tail outweighs the noise that a further look adds
_CROWD = 5_000  # deviations; among so many people, a closer look would take a pass over the rows and change little
_DIRECTIONS_SHARE = 0.08  # more places what was cut off better, and leaves less for the sums
_SURPRISE = 2  # deviations past which a cell is believed to hold more heavy people than its size suggests
_UNLIKENESS = 0.6  # how far a cell's part of what is cut off strays from its part of the rest, as a share of that


@dataclass(frozen=True)
class Wanted:
    query: PersonSums
    """Its `bound` is about the largest norm of one row."""
    budget: Budget
    most: float = math.inf
    """The largest norm that the public domain allows."""
    is_count: bool = False
    stand_in: PersonSums | None = None
    """The same of more people, to look at if the query's own are too few to see."""
    unseen_octaves: int = 7
    """How far above `bound` people may lie if none can be seen."""
    is_positive: bool = False
    """Whether nobody adds less than nothing to a cell, so that a bound can only have lowered the sums."""
    is_sparse: bool = False
    """Whether most cells may be empty. Among so many, a look at where the heaviest people add would mostly mislead."""


@dataclass(frozen=True)
class Estimate:
    values: np.ndarray
    own: np.ndarray
    """The variance of the error that each cell has by itself."""
    shared: np.ndarray
    """The deviation of the error that all cells have together."""
    uncorrected: "Estimate | None" = None
    """The sums as they were measured, if the exact ones cannot be less."""

    @property
    def low(self) -> np.ndarray:
        """The lower end of a 95% interval. The doubt about heavy people reaches far up, and only a little down."""
        low = self.values - Z * np.sqrt(self.variance)
        return np.asarray(np.clip(self.uncorrected.low, low, self.values) if self.uncorrected else low)

    @property
    def variance(self) -> np.ndarray:
        return np.asarray(self.own + self.shared**2)

    def moved_to(self, values: np.ndarray) -> "Estimate":
        """Better values, with the same doubt around them."""
        below = self.uncorrected and replace(self.uncorrected, values=self.uncorrected.values + values - self.values)
        return replace(self, values=values, uncorrected=below)

    def summed(self, add: Callable[[np.ndarray], np.ndarray]) -> "Estimate":
        uncorrected = self.uncorrected.summed(add) if self.uncorrected else None
        return Estimate(add(self.values), add(self.own), add(self.shared), uncorrected)


@dataclass(frozen=True)
class Directions:
    seen: Measurement
    above: Blend
    """The norms that people had to pass to be among them."""

    def pooled_with(self, other: "Directions") -> "Directions":
        weight = other.seen.variance / (self.seen.variance + other.seen.variance)
        return Directions(self.seen.pooled_with(other.seen), blended(self.above, weight, *other.above))

    def people(self, tail: Tail) -> float:
        return max(sum(weight * tail.people_above(end) for end, weight in self.above.items()), 1)


@dataclass(frozen=True)
class BoundedSum:
    sums: np.ndarray
    noise: Noise
    bounds: Blend
    tail: Tail
    directions: Directions | None
    budget: Budget
    """All that was spent on the sums and the directions."""
    is_positive: bool
    earlier_weight: float = 0
    """Of the earlier stages' sums in these."""

    @property
    def share_cut_off(self) -> float:
        return share_cut_off(self.tail, self.bounds, 50)

    def corrected(self, shares: np.ndarray, leaning: np.ndarray | float) -> Estimate:
        """The sums with what was cut off put back, and all the doubt about that.

        A cell has about its one of `shares` of a person's squared norm. The cut-off part is taken to point the way that
        the rest does, unless it was measured to point elsewhere. `leaning` is how far it may point into a cell anyway.
        """
        likely, high = np.percentile(self.tail.cut_off(self.bounds), [50, 95])
        kept = max(self.tail.kept(self.bounds), mean_bound(self.bounds), float(np.linalg.norm(self.sums)))
        direction = self.sums / kept
        size, doubt_of_size = 1.0, 0.3**2
        doubt = _UNLIKENESS**2 * np.maximum(direction**2, np.square(leaning))
        if self.directions is not None:
            heavy = self.directions.people(self.tail)
            seen, blur = self.directions.seen.values / heavy, self.directions.seen.variance / heavy**2
            weights = direction / (doubt + blur)
            doubt_of_size = 1 / (1 / doubt_of_size + weights @ direction)
            size += doubt_of_size * weights @ (seen - direction)
            doubt = np.maximum(doubt, (seen - size * direction) ** 2 - _SURPRISE**2 * blur)
            trust = doubt / (doubt + blur)
            direction = size * direction + trust * (seen - size * direction)
            doubt *= 1 - trust * 0.75  # the very heaviest people need not be like the heavy ones
        missed = (high - likely) / 1.645  # as a deviation
        noise = self.noise.exceeded(0.025) / Z
        own = (noise * (1 + max(size, 0) * likely / kept)) ** 2 + (likely**2 + missed**2) * doubt
        own += np.percentile(self.tail.cut_off(self.bounds, 2), 75) * shares
        shared = math.hypot(missed, likely * math.sqrt(doubt_of_size)) * np.abs(direction)
        uncorrected = Estimate(self.sums, np.full_like(own, noise**2), np.zeros_like(own))
        return Estimate(self.sums + likely * direction, own, shared, uncorrected if self.is_positive else None)


def order_for(budget: Budget) -> Order:
    return 2 if budget.currency is Currency.RHO else 1


def share_cut_off(tail: Tail, bounds: Blend, percentile: float) -> float:
    cut = float(np.percentile(tail.cut_off(bounds), percentile))
    return cut / (cut + tail.kept(bounds))


@dataclass(frozen=True)
class Plan:
    """The questions for one sum: the sum itself, and perhaps the directions of the heaviest people."""

    steps: list[tuple[PersonSums, Budget]]
    tail: Tail
    earlier: BoundedSum | None
    weight: float
    """Of the earlier sums, beside the new ones."""
    is_positive: bool

    def read(self, answers: Sequence[Measurement]) -> BoundedSum:
        bound, budget = self.steps[0][0].bound, total([budget for _, budget in self.steps])
        sums, noise = answers[0].values * bound, replace(answers[0].noise, scale=answers[0].noise.scale * bound)
        directions = Directions(answers[1], {self.steps[1][0].bound: 1}) if len(answers) > 1 else None
        if not (earlier := self.earlier):
            return BoundedSum(sums, noise, {bound: 1}, self.tail, directions, budget, self.is_positive)
        if earlier.directions and (directions or self.weight > 0.5):
            directions = earlier.directions.pooled_with(directions) if directions else earlier.directions
        return BoundedSum(
            self.weight * earlier.sums + (1 - self.weight) * sums,
            replace(noise, scale=math.hypot(self.weight * earlier.noise.scale, (1 - self.weight) * noise.scale)),
            blended(earlier.bounds, self.weight, bound),
            self.tail,
            directions,
            earlier.budget + budget,
            self.is_positive,
            self.weight,
        )


class Looks:
    """What has been seen of the tail of one wanted sum."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted, self._share_left, self._clarity = wanted, 1.0, 0.0
        self._is_settled = wanted.is_count and wanted.most == 1
        self.tail = Tail(np.ones((1, 1)), np.ones((1, 1)), np.ones(1), 0)  # where nobody can count for more than one

    def next_query(self, number: int) -> PersonSums | None:
        if self._is_settled:
            return None
        if number == len(_LOOKS) - 1:
            return None if self.tail.is_seen else self.wanted.stand_in
        return self.wanted.query if number < 2 or self._clarity < _FEW else None

    def learn(self, query: PersonSums, answer: Measurement, share: float, rng: np.random.Generator) -> None:
        wanted, is_own = self.wanted, query == self.wanted.query
        self._share_left -= share
        noise = answer.noise
        tail = Tail.drawn(answer.values.astype(float), noise, query.bound, wanted.most, wanted.unseen_octaves, rng)
        tail = tail.of_counts(query.order) if wanted.is_count else tail
        self.tail = tail if is_own else replace(tail.of_so_many(self.tail.people_above(0)), is_seen=False)
        self._clarity = tail.is_seen * tail.people_above(0) / noise.deviation
        is_one_each = wanted.is_count and not tail.people_above(1)
        self._is_settled = self._clarity > (_FEW if is_one_each else _CROWD)

    def serving(self, query: PersonSums) -> "Looks":
        """For another query, in which each person has the same norm."""
        other = copy(self)
        other.wanted = replace(self.wanted, query=query)
        return other

    def left_of(self, budget: Budget) -> Budget:
        """Of a part of the wanted sum's budget, once the looks are paid for."""
        return budget.share(self._share_left * (1 - 1e-9))

    def plan(self, budget: Budget, harm: float, cells: int, earlier: BoundedSum | None = None) -> Plan:
        """Under the best bound for so many `cells` that matter. `Tail.best_bound` explains `harm`.

        `earlier` is the same query's sum from earlier stages.
        """
        query, tail, budget = self.wanted.query, self.tail, self.left_of(budget)
        noise = cells * Noise.bought(budget, ONE_PERSON).variance
        bounds, earlier_noise = (earlier.bounds, cells * earlier.noise.variance) if earlier else ({}, 0)
        bound, weight = tail.best_bound(noise, harm, bounds, earlier_noise)
        bounds = blended(bounds, weight, bound)
        cut = float(np.median(tail.cut_off(bounds)))
        sums = replace(query, bound=bound, is_fine=not self.wanted.is_count or bound != 1 or cut > 0)
        end = float(tail.ends[tail.ends <= mean_bound(bounds) * 0.75].max(initial=tail.ends[0]))
        spare, in_all = budget.share(_DIRECTIONS_SHARE), (earlier.budget + budget if earlier else budget)
        blur = Noise.bought(in_all.share(_DIRECTIONS_SHARE), ONE_PERSON).deviation
        is_clear = not self.wanted.is_sparse and tail.is_seen and tail.people_above(end) > 4 * blur
        steps = [(sums, budget)]
        if is_clear and harm * cut**2 > 0.1 * (weight**2 * earlier_noise + (1 - weight) ** 2 * noise * bound**2):
            steps = [(sums, budget - spare), (replace(query, part="directions", bound=end), spare)]
        return Plan(steps, tail, earlier, weight, self.wanted.is_positive)


def look_at_tails(
    pool: Pool, wanted: Sequence[Wanted], rng: np.random.Generator, shares: Sequence[float] = _LOOKS
) -> list[Looks]:
    """All of them share each pass over the rows."""
    found = [Looks(each) for each in wanted]
    for number, share in enumerate(shares):
        asked = {each: query for each in found if (query := each.next_query(number))}
        queries = [replace(query, part="norms") for query in asked.values()]
        answers = pool.measure_each(queries, [each.wanted.budget.share(share) for each in asked])
        for (each, query), answer in zip(asked.items(), answers, strict=True):
            each.learn(query, answer, share, rng)
    return found


def measure_bounded(curator: Measurer, plans: Sequence[Plan]) -> list[BoundedSum]:
    steps = [step for plan in plans for step in plan.steps]
    answers = iter(curator.measure_each(*zip(*steps, strict=True)) if steps else ())
    return [plan.read([next(answers) for _ in plan.steps]) for plan in plans]
