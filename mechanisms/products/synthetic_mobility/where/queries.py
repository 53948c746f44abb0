"""What DP-WHERE asks. Whether a person is kept, and all that they add, depends on their own records alone."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo.frame import HOURS, SECONDS_AN_HOUR, Box, period_days
from mechanisms.geo.grid import Grid
from mechanisms.geo.tallies import owners, tally
from mechanisms.geo.traces import ONE_WEIGHT, WEIGHT, Traces
from mechanisms.privacy.queries import ONE_PERSON, HeadCount, Query, Sensitivity
from mechanisms.products.synthetic_mobility.anchors import anchors
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, digested

MAX_RECORDS_AN_HOUR = 120
HOUR_WEIGHT = 2**20
"""What one person counts for in one hour of the day. It is large so that rounding each record's share loses little."""


class _CountsPeople(Query):
    """Each kept person adds 1 to at most one cell, so the L1 and the L2 sensitivity are both 1."""

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON


@dataclass(frozen=True)
class KeptPeople(HeadCount, name="mechanisms.mobility.where.queries.KeptPeople"):
    """The people who never pass the limit of records in an hour."""

    def answer(self, partition: Partition) -> np.ndarray:
        return np.array(np.count_nonzero(_kept(partition)))


@dataclass(frozen=True)
class HomeCells(_CountsPeople, name="mechanisms.mobility.where.queries.HomeCells"):
    """People by the cell of their one home."""

    grid: Grid
    label = "home cells"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (self.grid.size,)

    def answer(self, partition: Partition) -> np.ndarray:
        return tally(self.grid.cell(*anchors(partition).home.T), _kept(partition), self.grid.size)


@dataclass(frozen=True)
class WorkCells(_CountsPeople, name="mechanisms.mobility.where.queries.WorkCells"):
    """People by the cell of their one workplace, if they have one."""

    grid: Grid
    label = "work cells"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (self.grid.size,)

    def answer(self, partition: Partition) -> np.ndarray:
        places = anchors(partition)
        return tally(self.grid.cell(*places.work.T), _kept(partition) & places.has_work, self.grid.size)


@dataclass(frozen=True)
class Commutes(_CountsPeople, name="mechanisms.mobility.where.queries.Commutes"):
    """People by the cell of their one home and the band of their one commute.

    Band 0 is for no workplace, and `cuts`, in miles, part the others. The cells are disjoint, so all share one budget.
    """

    grid: Grid
    cuts: tuple[float, ...]

    @property
    def label(self) -> str:
        return "commute distances" + (" by home cell" if self.grid.size > 1 else "")

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (self.grid.size, len(self.cuts) + 2)

    def answer(self, partition: Partition) -> np.ndarray:
        places, (cells, bands) = anchors(partition), self.shape(partition.schema)
        miles = Box.of(partition.schema).distance(*(places.work - places.home).T)
        band = (1 + np.searchsorted(self.cuts, miles)) * places.has_work
        return tally(self.grid.cell(*places.home.T) * bands + band, _kept(partition), cells * bands)


@dataclass(frozen=True)
class Activity(_CountsPeople, name="mechanisms.mobility.where.queries.Activity"):
    """People by the band of their mean and the band of their deviation of records a day, over the public period."""

    cuts: tuple[float, ...]
    label = "records a day"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 1,) * 2

    def answer(self, partition: Partition) -> np.ndarray:
        habits, days, bands = _habits(partition), len(period_days(partition.schema)), len(self.cuts) + 1
        mean = habits.by_hour.sum(axis=1) / days
        variance = habits.daily_squares / days - mean**2
        row, column = np.searchsorted(self.cuts, [mean, np.sqrt(np.maximum(variance, 0))])
        return tally(row * bands + column, _kept(partition), bands**2)


@dataclass(frozen=True)
class ProfileSums(Query, name="mechanisms.mobility.where.queries.ProfileSums"):
    """One round of 2-means: the sum of the time-of-day profiles that are nearest to each of the public `centres`.

    A profile is 24 non-negative integers that sum to exactly `WEIGHT`, and it joins one class. So the L1 sensitivity is
    `WEIGHT`, and so is the L2, for a person seen in one hour only. A class's size is its sum over `WEIGHT`.
    """

    centres: tuple[tuple[int, ...], ...]
    label = "time-of-day classes"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.centres), HOURS)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_WEIGHT

    def answer(self, partition: Partition) -> np.ndarray:
        reached = _habits(partition).by_hour[_kept(partition)].cumsum(axis=1, dtype=np.int64)
        profiles = np.diff(reached * WEIGHT // reached[:, -1:], axis=1, prepend=0)
        nearest = np.argmin([np.square(profiles - centre).sum(axis=1) for centre in self.centres], axis=0)
        return np.array([profiles[nearest == index].sum(axis=0) for index in range(len(self.centres))])


@dataclass(frozen=True)
class HourlyPlaces(Query, name="mechanisms.mobility.where.queries.HourlyPlaces"):
    """Where people are in one local hour of the day.

    Each of a person's n records in that hour adds ⌊`HOUR_WEIGHT` / n⌋ to its cell. That is at most `HOUR_WEIGHT` in
    all, which may fall in one cell, so it is the L1 and the L2 sensitivity. A person can be in all 24 hours, so each
    hour has its own budget.
    """

    grid: Grid
    hour: int

    @property
    def label(self) -> str:
        return f"locations at {self.hour:02}:00"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (self.grid.size,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=HOUR_WEIGHT, l2=HOUR_WEIGHT)

    def answer(self, partition: Partition) -> np.ndarray:
        return partition.remember((HourlyPlaces, self.grid), lambda: self._every_hour(partition))[self.hour, :]

    def _every_hour(self, partition: Partition) -> np.ndarray:
        traces = Traces.of(partition)
        shares = HOUR_WEIGHT // np.maximum(_habits(partition).by_hour, 1) * _kept(partition)[:, None]
        cells = self.grid.cell(traces.x, traces.y)
        cells += traces.hour * self.grid.size
        return tally(cells, shares.astype(float).take(_person_hours(traces)), HOURS * self.grid.size).reshape(HOURS, -1)


@dataclass(frozen=True)
class _Habits:
    """Each has a row for each person."""

    is_kept: np.ndarray
    by_hour: np.ndarray
    daily_squares: np.ndarray
    """The sum of the squares of their records a day."""


def _kept(partition: Partition) -> np.ndarray:
    return _habits(partition).is_kept


@digested
def _habits(partition: Partition) -> _Habits:
    traces = Traces.of(partition)
    by_hour = np.bincount(_person_hours(traces), minlength=traces.people * HOURS).reshape(-1, HOURS)
    daily = np.diff(traces.day_starts, append=len(traces.time))
    day_bounds = np.asarray(np.searchsorted(traces.day_starts, traces.bounds))
    squares = tally(owners(day_bounds), daily**2, traces.people)
    return _Habits(_is_under_the_limit(traces), by_hour.astype(np.int32), squares)


def _person_hours(traces: Traces) -> np.ndarray:
    cells = np.repeat(np.arange(traces.people) * HOURS, traces.counts)
    cells += traces.hour
    return cells


def _is_under_the_limit(traces: Traces) -> np.ndarray:
    """Records are in order of time, so an hour has too many if one shares it with the one so many places on."""
    hours = traces.time.astype(np.int64)
    hours //= SECONDS_AN_HOUR
    first = np.flatnonzero(hours[MAX_RECORDS_AN_HOUR:] == hours[:-MAX_RECORDS_AN_HOUR])
    person = np.searchsorted(traces.bounds, first, side="right") - 1
    crowded = person[first + MAX_RECORDS_AN_HOUR < traces.bounds[person + 1]]
    return np.asarray(np.bincount(crowded, minlength=traces.people) == 0)
