"""Where and when people would ask a location service: a private all-day map, then its cells by time slot."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import HOURS, Box
from mechanisms.geo.ground import NO_GROUND
from mechanisms.geo.local_clock import HOUR_AT
from mechanisms.geo.places import Places
from mechanisms.geo.tallies import Tallies, tally
from mechanisms.geo.traces import WEIGHT, Traces, share_out
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Curator, Measurement
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.products.shared.layouts import Answers, PlanningCount
from mechanisms.products.synthetic_mobility.routines.density import Density, measure_density
from mechanisms.products.synthetic_mobility.routines.weighing import Weighing
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

MOST_MILES = 2.0  # larger finds enough people in thinner areas, and each has more places to cache
_HEAD_COUNT_SHARE = 0.03  # more plans the slots better, and leaves less for the map
# Shares for the map, the cells and the slots.
_FEW_PEOPLE, _MANY_PEOPLE = np.array([0.2, 0.77, 0.03]), np.array([0.25, 0.15, 0.6])
_SLOTS = ((5_000, 3), (50_000, 4), (500_000, 6))  # by clarity: more follow the day closer, with fewer people each
_MOST_SLOTS, _MOST_CELLS = 12, 6_000  # more are finer, and make the file larger
_CROWDED, _FAINT = 9, 12  # a cell is halved above this many times k, and not measured under this part of it
_MAP_DOUBT = 1.8  # by how much, as a share of the map's figure, a cell's demand is expected to differ from it
_SWING = 0.3  # by how much, as a share of its all-day demand, a cell's demand in a slot is expected to differ


@dataclass(frozen=True)
class SlotDemand(Query, name="mechanisms.lbs.demand.SlotDemand"):
    """People in each cell in each time slot. In a slot, a person's weight is shared among cells as their records are.

    So a person adds at most one weight to each slot: `slots` weights in L1, and the root of that in L2.
    """

    zones: tuple[int, ...]
    cells: tuple[int, ...]
    """The cell of each zone."""
    slots: int
    label = "demand by place and time of day"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (self.slots, max(self.cells) + 1)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=WEIGHT * self.slots, l2=WEIGHT * self.slots**0.5)

    def answer(self, partition: Partition) -> np.ndarray:
        traces, size = Traces.of(partition), max(self.cells) + 1
        cell, slot = (
            np.array(self.cells, np.int32).take(zones.zone_of_records(partition, self.zones)),
            (HOUR_AT * self.slots // HOURS).astype(np.int8).take(traces.minute),
        )
        within = (np.flatnonzero(slot == number) for number in range(self.slots))
        return np.array([tally(cell.take(rows), share_out(traces.person.take(rows)), size) for rows in within])


@dataclass(frozen=True)
class CellDemand(Query, name="mechanisms.lbs.demand.CellDemand"):
    """Each person's records by cell, scaled to `WEIGHT` and rounded down: in L2 if `euclidean`, and else in L1.

    Gaussian noise pays only for the L2 norm, so someone who visits many cells can count for more in each.
    """

    zones: tuple[int, ...]
    cells: tuple[int, ...]
    euclidean: bool
    label = "demand by place"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (max(self.cells) + 1,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=WEIGHT * (self.shape(schema)[0] ** 0.5 if self.euclidean else 1), l2=WEIGHT)

    def answer(self, partition: Partition) -> np.ndarray:
        found = Tallies.of(
            Traces.of(partition).bounds,
            np.array(self.cells, np.int32).take(zones.zone_of_records(partition, self.zones)),
        )
        person, visits, power = found.person, found.counts, 2 if self.euclidean else 1
        norms = np.ceil(np.bincount(person, visits**power) ** (1 / power) * 64).astype(np.int64) + self.euclidean
        return tally(found.keys, visits * WEIGHT * 64 // norms[person], max(self.cells) + 1)


@dataclass(frozen=True)
class Demand:
    schema: Schema
    count: PlanningCount
    density: Density
    rectangles: np.ndarray
    guess: np.ndarray
    """The map's people in each rectangle, and last in all other zones."""
    asked: tuple[CellDemand, SlotDemand]
    answers: Answers
    places: Places = NO_GROUND.places

    @cached_property
    def people(self) -> np.ndarray:
        """By slot and rectangle."""
        by_cell, by_slot = (self.answers[query] for query in self.asked)
        return _leaning_on(_refined(self.guess, by_cell), by_slot)[:, : len(self.rectangles)]


def measure_demand(curator: Curator, budget: Budget, in_all: Budget, k: int, earlier: Demand | None = None) -> Demand:
    """`in_all` is `budget` and what the `earlier` demand cost."""
    if earlier and not earlier.answers.are_outgrown_by(budget):
        _, (_, *shares) = plan(budget, earlier.count.people, in_all)
        answers = earlier.answers.continued(curator, budget)
        answers.measure_each(earlier.asked, budget.split(*(share.units for share in shares)))
        return replace(earlier, answers=answers)
    count = (earlier.count if earlier else PlanningCount()).recounted(curator, budget.share(_HEAD_COUNT_SHARE))
    slots, (for_map, for_cells, for_slots) = plan(curator.left, count.people, in_all)
    density = measure_density(
        curator, for_map, Weighing.even(count.people, budget.currency), earlier.density if earlier else None
    )
    euclidean = budget.currency is Currency.RHO
    noise = Noise.bought(for_cells, ONE_PERSON).deviation
    starts, guess, wanted = _cells(Box.of(curator.schema), density.sites, density.shares * count.people, k, noise)
    # All zones that cannot be released share the last cell, which only completes the totals.
    cells = np.where(wanted, np.cumsum(wanted) - 1, wanted.sum())
    grid = tuple(starts.tolist()), tuple(cells.tolist())
    asked = CellDemand(*grid, euclidean), SlotDemand(*grid, slots)
    answers = Answers(curator, budget, earlier.answers if earlier else None)
    answers.measure_each(asked, [for_cells, for_slots])
    rectangles = zones.rectangles(starts)[wanted]
    return Demand(curator.schema, count, density, rectangles, np.bincount(cells, guess), asked, answers)


def plan(budget: Budget, people: float, in_all: Budget) -> tuple[int, tuple[Budget, ...]]:
    """The number of slots, and the budgets of the map, the cells and the slots."""
    clarity = max(people, 1) / Noise.bought(in_all, ONE_PERSON).deviation
    plenty = np.interp(np.log10(clarity), [3, 4.3], [0, 1])
    slots = next((slots for below, slots in _SLOTS if clarity < below), _MOST_SLOTS)
    return slots, budget.split(*(_FEW_PEOPLE + plenty * (_MANY_PEOPLE - _FEW_PEOPLE)).round(3))


def _cells(
    box: Box, sites: np.ndarray, people: np.ndarray, k: int, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Zones, their people, and which are worth measuring. A zone is halved while it is crowded or too wide."""
    running, edges = np.r_[0, np.cumsum(people)], np.r_[sites, zones.CODES]
    faint = max(k / _FAINT, running[-1] / (10 * _MOST_CELLS))
    crowded = max(_CROWDED * k, 4 * noise, 4 * running[-1] / _MOST_CELLS)
    nearest_equator = float(np.clip(0, box.south, box.north))
    widest = Box(nearest_equator, nearest_equator, box.west, box.east).miles[0], box.miles[1]
    starts = np.zeros(1, dtype=np.int64)
    while True:
        mass = np.diff(np.interp(np.r_[starts, zones.CODES], edges, running))
        corners = zones.rectangles(starts)
        side = ((corners[:, 2:] - corners[:, :2]) * widest).max(axis=1)
        halve = np.where(side > MOST_MILES * 0.98, mass >= 2 * faint, (mass > crowded) & (side > 0.1))
        if not (halve & (zones.lengths(starts) > 1)).any():
            return starts, mass, (side <= MOST_MILES * 0.98) & (mass >= faint)
        starts = zones.halved(starts, halve)


def _refined(guess: np.ndarray, measured: Measurement) -> np.ndarray:
    """The cells' own counts, on the map's scale, and drawn toward the map as far as they are noisy."""
    scale = WEIGHT * max(1, measured.values.sum() / WEIGHT / guess.sum())
    doubt = (_MAP_DOUBT * guess) ** 2
    shift = (measured.values / scale - guess) * doubt / (doubt + measured.variance / scale**2)
    return np.asarray(np.maximum(guess + shift, guess / 100))


def _leaning_on(all_day: np.ndarray, measured: Measurement) -> np.ndarray:
    """Each slot's noisy demand, drawn toward the all-day map as far as it is noisy."""
    seen, variance, people = measured.values / WEIGHT, measured.variance / WEIGHT**2, all_day.sum()
    trust = 1 / (1 + variance * len(all_day) / (people / 4) ** 2)
    active = np.clip(trust * seen.sum(axis=1, keepdims=True) / people + (1 - trust), 0, 1)
    expected = active * all_day
    swing = (_SWING * expected) ** 2
    return np.asarray(expected + (seen - expected) * swing / (swing + variance))
