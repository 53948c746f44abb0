"""The fitted routines, and drawing people from them. Everything here is post-processing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import HOURS, SECONDS_AN_HOUR, Box, is_weekend
from mechanisms.products.shared.sampling import invert, invert_within, quantiles, quantiles_within
from mechanisms.products.synthetic_mobility.model import MobilityModel, Records
from mechanisms.products.synthetic_mobility.routines.coupling import couple_by_bins, couple_by_reach
from mechanisms.products.synthetic_mobility.routines.queries import DAILY_COUNTS, ELSEWHERE, HOME, SMALL_HOURS, WORK
from mechanisms.schema.number_line import SECONDS_A_DAY

HAUNTS = 12  # places that each person visits besides home and work


@dataclass(frozen=True)
class RoutineModel(MobilityModel):
    sites: np.ndarray
    """Small zones that tile the box."""
    places: np.ndarray
    """For each role, its share in each site."""
    late_homes: np.ndarray
    """The share in each site of records made at home in the small hours."""
    rhythm: np.ndarray
    """The share of all records by weekday or weekend, hour and role."""
    daily_counts: np.ndarray
    commute_cuts: np.ndarray
    commute_shares: np.ndarray
    working: float
    """The share of people with a workplace."""
    reach: float
    """Miles from home over which haunts thin out."""
    restlessness: float
    """The chance that a record's role is drawn apart from the rest of its day."""

    @property
    def records_a_day(self) -> float:
        return float(self.daily_counts @ DAILY_COUNTS[1:])

    def commutes(self, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        homes = self._homes(people, rng)
        return self._inside(homes, rng), self._inside(self._workplaces(homes, rng), rng)

    def records(self, people: int, days: range, most_a_day: int, rng: np.random.Generator) -> Records:
        """People are drawn in map order on evenly spread quantiles, so neighbours even out each other's luck."""
        homes = self._homes(people, rng)
        haunts = invert_within(self._haunts, np.repeat(homes, HAUNTS), quantiles(people * HAUNTS, rng))
        works = quantiles(people, rng) < self.working
        sites = np.c_[homes, homes, haunts.reshape(people, HAUNTS)]
        sites[works, 1] = self._workplaces(homes[works], rng)
        positions = self._inside(sites.ravel(), rng).reshape(people, -1, 2)

        owner, date, counts = self._days(people, days, most_a_day, rng)
        day = np.repeat(np.arange(len(owner)), counts)
        person, weekend = owner[day], is_weekend(date)[day].astype(int)
        hour = invert_within(self._hours_by_home(), homes[person] * 2 + weekend, quantiles_within(person, rng))
        # One quantile serves a whole day, so that its roles follow the clock and do not flicker.
        mood = quantiles_within(owner, rng)[day]
        mood = np.where(rng.random(len(day)) < self.restlessness, quantiles(len(day), rng), mood)
        role = invert_within(self._roles_by_person(), (works[person] * 2 + weekend) * HOURS + hour, mood)
        haunt = (rng.integers(HAUNTS, size=len(owner))[day] + hour // 2) % HAUNTS
        place = np.select([role == HOME, role == WORK], [0, 1], 2 + haunt)
        local = date[day] * SECONDS_A_DAY + hour * SECONDS_AN_HOUR + rng.integers(SECONDS_AN_HOUR, size=len(day))
        return Records(rng.permutation(people)[person], local, positions[person, place])

    def hourly_density(self) -> tuple[np.ndarray, np.ndarray]:
        roles = self.rhythm.sum(axis=0)
        roles /= roles.sum(axis=1, keepdims=True)
        shares = roles @ self.places
        shares[:SMALL_HOURS] += roles[:SMALL_HOURS, [HOME]] * (self.late_homes - self.places[HOME])
        return self._rectangles, shares

    def _homes(self, people: int, rng: np.random.Generator) -> np.ndarray:
        return invert(self.places[HOME], (np.arange(people) + rng.random()) / people)

    def _workplaces(self, homes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each draw then gives way to the one of equal rank in an even sample, which takes the luck out of the map."""
        drawn = invert_within(self._flows, homes, quantiles(len(homes), rng))
        ranks = np.argsort(np.argsort(drawn + rng.random(len(drawn))))
        return invert(self.places[WORK], (ranks + rng.random()) / max(len(homes), 1))

    def _hours_by_home(self) -> np.ndarray:
        """Chances of each hour, for each home site on weekdays and then at weekends."""
        hours = self.rhythm.sum(axis=2) / self.rhythm.sum(axis=(1, 2))[:, None]
        usual = hours[:, :SMALL_HOURS].sum(axis=1, keepdims=True)
        late = np.minimum(usual * (self.late_homes / self.places[HOME])[:, None, None], np.maximum(usual, 0.9))
        tilt = np.where(np.arange(HOURS) < SMALL_HOURS, late / usual, (1 - late) / (1 - usual))
        return np.asarray(hours * tilt).reshape(-1, HOURS)

    def _inside(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        corners = self._rectangles[sites]
        return rng.uniform(corners[:, :2], corners[:, 2:])

    def _days(
        self, people: int, days: range, most_a_day: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each person-day's person, date and number of records. The quieter kind of day has fewer people about."""
        owner, date = np.repeat(np.arange(people), len(days)), np.tile(np.array(days), people)
        bustle = self.rhythm.sum(axis=(1, 2)) / [5, 2]
        seen = rng.random(len(owner)) < (bustle / bustle.max())[is_weekend(date).astype(int)]
        seen[:: len(days)] |= ~seen.reshape(people, -1).any(axis=1)
        bins = invert(self.daily_counts, quantiles_within(owner[seen], rng))
        edges = np.array(DAILY_COUNTS)
        return owner[seen], date[seen], np.minimum(rng.integers(edges[bins], edges[bins + 1]), most_a_day)

    def _roles_by_person(self) -> np.ndarray:
        """Chances of each role for people without a workplace, then for those with one, who supply all work records."""
        chances = (self.rhythm / self.rhythm.sum(axis=2, keepdims=True)).reshape(2 * HOURS, -1)
        off_work = chances * (np.arange(3) != WORK) / (1 - chances[:, [WORK]])
        at_work = np.minimum(chances[:, [WORK]] / self.working, 1)
        return np.r_[off_work, off_work * (1 - at_work) + at_work * (np.arange(3) == WORK)]

    @cached_property
    def _rectangles(self) -> np.ndarray:
        return zones.rectangles(self.sites)

    @cached_property
    def _miles(self) -> np.ndarray:
        """The typical distance between a point of one site and a point of another."""
        scaled = (self._rectangles.reshape(-1, 2, 2) * Box.of(self.schema).miles).astype(np.float32)
        centre, blur = scaled.mean(axis=1), np.square(np.ptp(scaled, axis=1)).sum(axis=1) / 14
        squares = sum(np.square(axis[:, None] - axis) for axis in centre.T)
        return np.asarray(np.sqrt(squares + blur[:, None] + blur))

    @cached_property
    def _flows(self) -> np.ndarray:
        bins = np.searchsorted(self.commute_cuts, self._miles)
        return couple_by_bins(self.places[HOME], self.places[WORK], bins, self.commute_shares)

    @cached_property
    def _haunts(self) -> np.ndarray:
        return couple_by_reach(self.places[HOME], self.places[ELSEWHERE], self._miles, self.reach)

    def roaming(self, reach: float, restlessness: float) -> Self:
        """A copy that keeps the work already done on distances and commutes."""
        changed = replace(self, reach=reach, restlessness=restlessness)
        vars(changed).update(_miles=self._miles, _flows=self._flows)
        return changed
