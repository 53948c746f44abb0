"""The fitted routines, and drawing people from them. Everything here is post-processing."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import HOURS, METRES_A_MILE, SECONDS_AN_HOUR, Box, is_weekend, period_days
from mechanisms.geo.tallies import ranks_within
from mechanisms.geo.traces import run_starts
from mechanisms.products.shared.sampling import invert, invert_within, quantiles, spread_within
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES
from mechanisms.products.synthetic_mobility.model import MobilityModel, Records
from mechanisms.products.synthetic_mobility.routines import calendar
from mechanisms.products.synthetic_mobility.routines.clock import Clock
from mechanisms.products.synthetic_mobility.routines.coupling import coupled, metres_apart, pairs_of
from mechanisms.products.synthetic_mobility.routines.diary import LONG_GAP, SLOT_SECONDS, records_a_row
from mechanisms.products.synthetic_mobility.routines.queries import ELSEWHERE, HOME, ROLES, WORK, bins_of
from mechanisms.products.synthetic_mobility.routines.walking import WARM_UP, Land, Plans, Tables, walk
from mechanisms.schema.number_line import SECONDS_A_DAY

_DISTRICTS, _NEIGHBOURHOODS = 10, 80  # in which each hour's records are kept to their shares
_POINTS = 200_000  # drawn for each batch where there are no spots; more repeat a position less often
# Firmer tables are met more closely, and win where tables disagree.
_FIRMNESS = {
    "district": 5,
    "neighbourhood": 2,
    "site": 0.5,
    "roles": 0.5,
    "steps": 2,
    "flows": 1,
    "origins": 2,
    "novelty": 2,
}


@dataclass(frozen=True)
class RoutineModel(MobilityModel):
    sites: np.ndarray
    """Small zones that tile the box."""
    places: np.ndarray
    """For each role, its share in each site."""
    rhythm: np.ndarray
    """The share of all records by weekday or weekend, hour and role."""
    tiers: np.ndarray
    """Each site's tier of crowding."""
    tilt: np.ndarray
    """For each hour, how much more each tier holds than the roles explain."""
    days_seen: np.ndarray
    """In the period, by typical people."""
    days_cuts: np.ndarray
    daily_counts: np.ndarray
    """For each bin of days seen, the shares of days with 1, 2, … records."""
    gap_cuts: np.ndarray
    step_edges: np.ndarray
    """In metres."""
    steps: np.ndarray
    """For each turn, the shares of steps by gap, and by whether they stay or in which band of `step_edges` they lie."""
    roaming: np.ndarray
    """The shares of new places by their band of distance from the last."""
    novelty_cuts: np.ndarray
    novelty: np.ndarray
    """By bin of the records before it, the chance that a record is at a new place."""
    trip_areas: np.ndarray
    trip_cuts: np.ndarray
    """In hours."""
    trip_flows: np.ndarray
    """By part of the day, area left and area reached."""
    working: float
    """The share of people with a workplace."""
    commute_cuts: np.ndarray
    commute_shares: np.ndarray
    commute_areas: np.ndarray
    commute_flows: np.ndarray

    @property
    def records_a_day(self) -> float:
        return float(self._sizes @ np.arange(1, len(self._sizes) + 1))

    def commutes(self, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        land, homes = self._land(rng), _evenly(self.places[HOME], np.arange(people), np.ones(people), rng)
        home, work = (_point_in(land, sites, rng) for sites in (homes, self._workplaces(homes, np.ones(people), rng)))
        return land.points[home] / self._box.sides(), land.points[work] / self._box.sides()

    def records(self, people: int, days: range, most_a_day: int, rng: np.random.Generator) -> Records:
        land = self._land(rng)
        tables = self._tables(land)
        days_each = max(self.days_seen.mean() * len(days) / self._period, 1)
        for count in (math.ceil(WARM_UP / self.records_a_day / days_each), people):
            person, local, plans = self._plans(count, days, most_a_day, land, rng)
            points = walk(plans, land, tables, rng)
        return Records(person, local, land.points[points] / self._box.sides(), records_a_row(self.schema) == 2)

    def hourly_density(self) -> tuple[np.ndarray, np.ndarray]:
        return zones.rectangles(self.sites), self._hourly

    def _plans(
        self, people: int, days: range, most_a_day: int, land: Land, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Plans]:
        in_period, in_window = calendar.days_seen(self.days_seen, self._period, len(days), people, rng).T
        owner, date = calendar.dates(in_window, days, self.rhythm.sum(axis=(1, 2)) / [5, 2], rng)
        row = records_a_row(self.schema)
        sizes = 1 + spread_within(bins_of(in_period, self.days_cuts)[owner], self.daily_counts, rng)
        sizes = np.minimum(sizes, max(most_a_day // row, 1) * row)
        day = np.repeat(np.arange(len(owner)), sizes)
        person, weekend, slots = owner[day], is_weekend(date), np.empty(len(day), np.int64)
        for kind, clock in enumerate(self._clocks):
            slots[(weekend == kind)[day]] = clock.slots(sizes[weekend == kind], rng)
        local = date[day] * SECONDS_A_DAY + _seconds(day, slots, rng)

        starts, place = run_starts(person), ranks_within(run_starts(day), len(day))
        counts, before = np.diff(starts, append=len(day)), ranks_within(starts, len(day))
        homes = _evenly(self.places[HOME], rng.random(people), counts, rng)
        work, works = np.full(people, -1), (quantiles(people, rng) < self.working)[np.argsort(np.argsort(homes))]
        work[works] = _point_in(land, self._workplaces(homes[works], counts[works], rng), rng)
        gap, hour = np.diff(slots, prepend=0), slots * SLOT_SECONDS // SECONDS_AN_HOUR
        leaves = np.r_[(place[1:] > 0) & (gap[1:] < LONG_GAP), False]
        trip_row = np.where(leaves, bins_of(hour, self.trip_cuts), -1)
        plans = Plans(
            first_record=np.r_[starts, len(day)],
            home=_point_in(land, homes, rng),
            work=work,
            hour=hour,
            rhythm_row=weekend[day] * HOURS + hour,
            step_row=np.where(place, (place - 1) % 2 * self.steps.shape[1] + bins_of(gap, self.gap_cuts), -1),
            trip_row=trip_row,
            novelty_row=np.where(before, bins_of(before, self.novelty_cuts), -1),
        )
        return person, local, plans

    def _workplaces(self, homes: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each draw then gives way to the one of equal rank in an even sample, which takes the luck out of the map."""
        drawn = invert_within(self._commuting, homes, quantiles(len(homes), rng))
        return _evenly(self.places[WORK], drawn + rng.random(len(drawn)), weights, rng)

    def _land(self, rng: np.random.Generator) -> Land:
        points = self.spots
        if not len(points):
            corners = np.repeat(zones.rectangles(self.sites), (self._all_day * _POINTS).astype(int) + 8, axis=0)
            points = rng.uniform(corners[:, :2], corners[:, 2:])
        site = zones.zone_of_points(points, self.sites)
        order = np.argsort(site, kind="stable")
        groups = [zones.grouped(self.sites, self._all_day, 1 / parts) for parts in (_DISTRICTS, _NEIGHBOURHOODS)]
        return Land(
            points=points[order] * self._box.sides(),
            site=site[order],
            first_point=np.searchsorted(site[order], np.arange(len(self.sites) + 1)),
            onward=self._onward,
            areas=np.column_stack([zones.containing(each, self.sites) for each in (*groups, self.trip_areas)]),
            squared_cuts=self.step_edges[:-1].astype(float) ** 2,
            squared_reach=(PLACE_MILES * METRES_A_MILE) ** 2,
        )

    def _tables(self, land: Land) -> Tables:
        district, neighbourhood = (
            np.array([np.bincount(land.areas[:, at], row) for row in self._hourly]) for at in (0, 1)
        )
        tables = {
            "district": district,
            "neighbourhood": neighbourhood,
            "site": self._all_day[None],
            "roles": self.rhythm.reshape(-1, ROLES),
            "steps": self.steps.reshape(-1, len(self.step_edges)),
            "flows": self.trip_flows.reshape(len(self.trip_flows), -1),
            "origins": self.trip_flows.sum(axis=2),
            "novelty": np.c_[1 - self.novelty, self.novelty],
        }
        return Tables.of([(table, _FIRMNESS[name]) for name, table in tables.items()])

    @cached_property
    def _box(self) -> Box:
        return Box.of(self.schema)

    @cached_property
    def _period(self) -> int:
        return len(period_days(self.schema))

    @cached_property
    def _sizes(self) -> np.ndarray:
        """The shares of all days with 1, 2, … records."""
        days = np.bincount(bins_of(self.days_seen, self.days_cuts), self.days_seen, len(self.daily_counts))
        return np.asarray((days / days.sum() + 1e-9) @ self.daily_counts)

    @cached_property
    def _clocks(self) -> list[Clock]:
        gaps = self.steps.sum(axis=2)
        return [Clock(self._sizes, hours / hours.sum(), self.gap_cuts, gaps) for hours in self.rhythm.sum(axis=2)]

    @cached_property
    def _hourly(self) -> np.ndarray:
        shares = self.rhythm.sum(axis=0) @ self.places * self.tilt[:, self.tiers]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    @cached_property
    def _all_day(self) -> np.ndarray:
        return np.asarray(self.rhythm.sum(axis=(0, 2)) @ self._hourly)

    @cached_property
    def _metres(self) -> np.ndarray:
        return metres_apart(self._box, self.sites)

    @cached_property
    def _commuting(self) -> np.ndarray:
        lengths = bins_of(self._metres, self.commute_cuts * METRES_A_MILE), self.commute_shares
        areas = pairs_of(self.commute_areas, self.sites), self.commute_flows.ravel()
        return coupled(self.places[HOME], self.places[WORK], areas, lengths)

    @cached_property
    def _onward(self) -> np.ndarray:
        lengths = bins_of(self._metres, self.step_edges[1:-1]), self.roaming
        areas = pairs_of(self.trip_areas, self.sites), self.trip_flows.sum(axis=0).ravel()
        flows = coupled(self._all_day, self._all_day, areas, lengths) * self.places[ELSEWHERE] / (self._all_day + 1e-30)
        return np.cumsum(flows + 1e-30 * self.places[ELSEWHERE], axis=1)


def _evenly(shares: np.ndarray, ranks: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sites along the map for people in the order of their `ranks`, so that their `weights` follow the `shares`."""
    order, sites = np.argsort(ranks), np.empty(len(ranks), np.int64)
    sites[order] = invert(shares, (np.cumsum(weights[order]) - rng.random() * weights[order]) / max(weights.sum(), 1))
    return sites


def _point_in(land: Land, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(land.first_point[sites], land.first_point[sites + 1])


def _seconds(day: np.ndarray, slots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A day's records lie about equally far into their slots, so that no gap is much shorter than its slots say."""
    starts = run_starts(day, slots)
    sizes = np.diff(starts, append=len(day))
    phase = np.abs((rng.random(day[-1] + 1)[day] + rng.uniform(-0.3, 0.3, len(day)) + 1) % 2 - 1) * 0.999
    within = (ranks_within(starts, len(day)) + phase) / np.repeat(sizes, sizes)
    return np.asarray(slots * SLOT_SECONDS + (within * SLOT_SECONDS).astype(np.int64))
