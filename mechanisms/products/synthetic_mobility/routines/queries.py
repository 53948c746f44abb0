"""The default method's queries. In each, a person's contributions are non-negative and sum to a fixed total at most,
so that total bounds both the L1 and the L2 sensitivity."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo.frame import HOURS, is_weekend
from mechanisms.geo.traces import ONE_WEIGHT, WEIGHT, Traces, share_out, tally
from mechanisms.geo.zones import zone_of_records
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES, anchors
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

HOME, ELSEWHERE, WORK = range(3)
ROLES = 3
SMALL_HOURS = 6  # the hours before this one, whose records come mostly from the few who are up then
DAILY_COUNTS = (1, 2, 3, 5, 8, 12, 20, 40, 97)
"""Edges of the bins of records a day. Denser days fall in the last."""
_DIRECTIONS = np.linspace(0, np.pi, 6, endpoint=False)  # more understate a day's range less, at one pass each


class _Weighted(Query):
    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_WEIGHT


@dataclass(frozen=True)
class Presence(_Weighted, name="mechanisms.mobility.routines.queries.Presence"):
    """Each person's weight, shared among zones as their records are."""

    zones: tuple[int, ...]
    label = "where people are"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.zones),)

    def answer(self, partition: Partition) -> np.ndarray:
        return tally(zone_of_records(partition, self.zones), Traces.of(partition).weights, len(self.zones))


@dataclass(frozen=True)
class RolesByArea(_Weighted, name="mechanisms.mobility.routines.queries.RolesByArea"):
    """Each person's weight, shared among areas and roles as their records are. A last cell takes, from the role
    of home, the records in the small hours."""

    zones: tuple[int, ...]
    areas: tuple[int, ...]
    """The area of each zone."""
    label = "homes, workplaces and other places by area"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (max(self.areas) + 1, ROLES + 1)

    def answer(self, partition: Partition) -> np.ndarray:
        traces, roles = Traces.of(partition), _roles(partition)
        kinds = np.where((roles == HOME) & (traces.hour < SMALL_HOURS), ROLES, roles)
        cells = np.array(self.areas)[zone_of_records(partition, self.zones)] * (ROLES + 1) + kinds
        return tally(cells, traces.weights, (max(self.areas) + 1) * (ROLES + 1))


@dataclass(frozen=True)
class Hours(_Weighted, name="mechanisms.mobility.routines.queries.Hours"):
    """Each person's weight, shared among local hours as their records are."""

    label = "time of day"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (HOURS,)

    def answer(self, partition: Partition) -> np.ndarray:
        traces = Traces.of(partition)
        return tally(traces.hour, traces.weights, HOURS)


@dataclass(frozen=True)
class Rhythm(_Weighted, name="mechanisms.mobility.routines.queries.Rhythm"):
    """Each person's weight, shared among weekday or weekend, hour and role as their records are."""

    label = "roles by hour, on weekdays and weekends"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (2, HOURS, ROLES)

    def answer(self, partition: Partition) -> np.ndarray:
        traces = Traces.of(partition)
        cells = (is_weekend(traces.day) * HOURS + traces.hour) * ROLES + _roles(partition)
        return tally(cells, traces.weights, 2 * HOURS * ROLES)


@dataclass(frozen=True)
class DailyCounts(_Weighted, name="mechanisms.mobility.routines.queries.DailyCounts"):
    """Each person's weight, shared among the days on which they are seen, by that day's number of records."""

    label = "records a day"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(DAILY_COUNTS) - 1,)

    def answer(self, partition: Partition) -> np.ndarray:
        traces = Traces.of(partition)
        bins = np.searchsorted(DAILY_COUNTS[1:-1], np.diff(traces.day_starts, append=len(traces.day)), side="right")
        return tally(bins, share_out(traces.person[traces.day_starts]), len(DAILY_COUNTS) - 1)


@dataclass(frozen=True)
class DailyRanges(_Weighted, name="mechanisms.mobility.routines.queries.DailyRanges"):
    """Each person's weight, shared among their days with two or more records, by that day's range in miles.

    No day weighs more than one of `full_days`, so people who are rarely seen count for less, as they do among all days.
    """

    cuts: tuple[float, ...]
    full_days: int
    label = "daily range"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 1,)

    def answer(self, partition: Partition) -> np.ndarray:
        traces = Traces.of(partition)
        width, height = traces.box.miles
        several, ranges = daily_ranges(traces.x * width, traces.y * height, traces.day_starts)
        weights = np.minimum(share_out(traces.person[traces.day_starts[several]]), WEIGHT // self.full_days)
        return tally(np.searchsorted(self.cuts, ranges), weights, len(self.cuts) + 1)


@dataclass(frozen=True)
class Commutes(Query, name="mechanisms.mobility.routines.queries.Commutes"):
    """People by the miles from home to work. The last cell holds those with no workplace. A person is in one cell."""

    cuts: tuple[float, ...]
    label = "commute distance"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 2,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        found = anchors(partition)
        bins = np.searchsorted(self.cuts, Traces.of(partition).box.distance(*(found.work - found.home).T))
        return np.bincount(np.where(found.has_work, bins, len(self.cuts) + 1), minlength=len(self.cuts) + 2)


def daily_ranges(east: np.ndarray, north: np.ndarray, day_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which days have two or more records, and their widest extent in six directions: within 4% of their range."""
    several = np.diff(day_starts, append=len(east)) > 1
    widest = np.zeros(len(day_starts))
    for angle in _DIRECTIONS if len(east) else ():
        along = east * np.cos(angle) + north * np.sin(angle)
        widest = np.maximum(widest, np.maximum.reduceat(along, day_starts) - np.minimum.reduceat(along, day_starts))
    return several, widest[several]


@remembered
def _roles(partition: Partition) -> np.ndarray:
    traces, found = Traces.of(partition), anchors(partition)
    at_home, at_work = (
        traces.box.distance(traces.x - places[traces.person, 0], traces.y - places[traces.person, 1]) <= PLACE_MILES
        for places in (found.home, found.work)
    )
    return np.where(at_home, HOME, np.where(at_work, WORK, ELSEWHERE))
