"""The default method's queries. A person either counts once in one cell, or has a vector that `PersonSums` bounds."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mechanisms.geo.frame import HOURS, is_weekend
from mechanisms.geo.traces import Traces
from mechanisms.geo.trips import SHORTEST_METRES
from mechanisms.geo.zones import zone_of_points, zone_of_records
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.privacy.vectors import PersonSums, Sparse
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES, anchors, cells_of
from mechanisms.products.synthetic_mobility.routines.diary import LONG_GAP, diary_of, ranks_within, steps_of
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

HOME, ELSEWHERE, WORK = range(3)
ROLES = 3
SMALL_HOURS = 6  # the hours before this one have few records, which may be counted more than once
FIRST_RECORDS = 128  # of each person, show how often people find new places
Cuts = tuple[float, ...]
"""In rising order. Each is the least value of the next bin."""


def bins_of(values: np.ndarray, cuts: Cuts | np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, values, side="right")


class _Census(Query):
    """Each person adds 1 to at most one cell, so the L1 and the L2 sensitivity are both 1."""

    @abstractmethod
    def cells(self, partition: Partition) -> np.ndarray: ...

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.bincount(self.cells(partition), minlength=self.shape(partition.schema)[0])


@dataclass(frozen=True)
class DaysSeen(_Census, name="routines.DaysSeen"):
    cuts: Cuts
    label = "days seen"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 1,)

    def cells(self, partition: Partition) -> np.ndarray:
        return bins_of(diary_of(partition).days_seen, self.cuts)


@dataclass(frozen=True)
class RecordsMade(_Census, name="routines.RecordsMade"):
    cuts: Cuts
    label = "records a person"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 1,)

    def cells(self, partition: Partition) -> np.ndarray:
        return bins_of(Traces.of(partition).counts, self.cuts)


@dataclass(frozen=True)
class Commutes(_Census, name="routines.Commutes"):
    """People by the miles from home to work. The last cell holds those with no workplace."""

    cuts: Cuts
    label = "commute distance"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 2,)

    def cells(self, partition: Partition) -> np.ndarray:
        found = anchors(partition)
        bins = bins_of(Traces.of(partition).box.distance(*(found.work - found.home).T), self.cuts)
        return np.where(found.has_work, bins, len(self.cuts) + 1)


@dataclass(frozen=True)
class HomeToWork(_Census, name="routines.HomeToWork"):
    """People with a workplace, by the zone of their home and then by that of their work."""

    zones: tuple[int, ...]
    label = "which homes go with which workplaces"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.zones) ** 2,)

    def cells(self, partition: Partition) -> np.ndarray:
        found, zones = anchors(partition), np.array(self.zones)
        home, work = (zone_of_points(places[found.has_work], zones) for places in (found.home, found.work))
        return np.asarray(home * len(zones) + work)


class Items(NamedTuple):
    """Such as records or days."""

    person: np.ndarray
    cell: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True)
class Shares(PersonSums):
    """A person's vector has their items in each cell, over `full` or over their number of items if that is more.

    So the busy count for more than the rarely seen, but only up to `full`. An L2 `bound` below 1 lowers the noise, and
    costs little wherever a person's items spread over several cells.
    """

    full: float = field(default=1.0, kw_only=True)

    @abstractmethod
    def items(self, partition: Partition) -> Items: ...

    def vectors(self, partition: Partition) -> Iterator[Sparse]:
        (person, cell, weight), size = self.items(partition), self.size(partition.schema)
        shares = (1 / np.maximum(np.bincount(person, weight), self.full))[person]
        shares = shares if weight is None else shares * weight
        if self.order == 2:  # an L1 norm is the same whether or not a person's items in one cell are added first
            pairs, pair = np.unique(person * size + cell, return_inverse=True)
            shares, (person, cell) = np.bincount(pair, shares), np.divmod(pairs, size)
        if len(person):
            yield Sparse(shares, person, cell, size)


@dataclass(frozen=True)
class Presence(Shares, name="routines.Presence"):
    """Records by zone."""

    zones: tuple[int, ...]
    subject = "where people are"

    def size(self, schema: Schema) -> int:
        return len(self.zones)

    def items(self, partition: Partition) -> Items:
        return Items(Traces.of(partition).person, zone_of_records(partition, self.zones))


@dataclass(frozen=True)
class RolesByArea(Shares, name="routines.RolesByArea"):
    """Records by area, and then by role."""

    zones: tuple[int, ...]
    areas: tuple[int, ...]
    """The area of each zone."""
    subject = "homes, workplaces and other places by area"

    def size(self, schema: Schema) -> int:
        return (max(self.areas) + 1) * ROLES

    def items(self, partition: Partition) -> Items:
        area = np.array(self.areas)[zone_of_records(partition, self.zones)]
        return Items(Traces.of(partition).person, area * ROLES + _roles(partition))


@dataclass(frozen=True)
class HoursByArea(Shares, name="routines.HoursByArea"):
    """Records by area, and then by local hour. Each in the small hours counts `late_weight` times."""

    zones: tuple[int, ...]
    areas: tuple[int, ...]
    late_weight: int
    subject = "time of day"

    def size(self, schema: Schema) -> int:
        return (max(self.areas) + 1) * HOURS

    def items(self, partition: Partition) -> Items:
        traces, area = Traces.of(partition), np.array(self.areas)[zone_of_records(partition, self.zones)]
        return Items(traces.person, area * HOURS + traces.hour, self.hour_weights[traces.hour])

    @property
    def hour_weights(self) -> np.ndarray:
        return np.where(np.arange(HOURS) < SMALL_HOURS, float(self.late_weight), 1.0)


@dataclass(frozen=True)
class Rhythm(Shares, name="routines.Rhythm"):
    """Records by weekday or weekend, hour and role."""

    subject = "roles by hour, on weekdays and weekends"

    def size(self, schema: Schema) -> int:
        return 2 * HOURS * ROLES

    def items(self, partition: Partition) -> Items:
        traces = Traces.of(partition)
        return Items(traces.person, (is_weekend(traces.day) * HOURS + traces.hour) * ROLES + _roles(partition))


@dataclass(frozen=True)
class DailyCounts(Shares, name="routines.DailyCounts"):
    """Days by the number of days on which their person is seen, and then by their own number of records."""

    days_cuts: Cuts
    cuts: Cuts
    subject = "records a day"

    def size(self, schema: Schema) -> int:
        return (len(self.days_cuts) + 1) * (len(self.cuts) + 1)

    def items(self, partition: Partition) -> Items:
        diary = diary_of(partition)
        level = bins_of(diary.days_seen, self.days_cuts)[diary.day_owners]
        return Items(diary.day_owners, level * (len(self.cuts) + 1) + bins_of(diary.day_sizes, self.cuts))


@dataclass(frozen=True)
class Pauses(Shares, name="routines.Pauses"):
    """Steps by their turn, by their gap, and then by whether they stay or move."""

    turns: int
    """2, or 1 to count both together."""
    gap_cuts: Cuts
    subject = "how soon people move"

    def size(self, schema: Schema) -> int:
        return self.turns * (len(self.gap_cuts) + 1) * 2

    def items(self, partition: Partition) -> Items:
        steps = steps_of(partition)
        pause = steps.turn % self.turns * (len(self.gap_cuts) + 1) + bins_of(steps.gap, self.gap_cuts)
        return Items(steps.person, pause * 2 + (steps.metres > SHORTEST_METRES))


@dataclass(frozen=True)
class Moves(Shares, name="routines.Moves"):
    """Steps that move, by their gap and then by their metres."""

    gap_cuts: Cuts
    cuts: Cuts
    subject = "how far people move"

    def size(self, schema: Schema) -> int:
        return (len(self.gap_cuts) + 1) * (len(self.cuts) + 1)

    def items(self, partition: Partition) -> Items:
        steps = steps_of(partition)
        moves = steps.metres > SHORTEST_METRES
        gap, length = bins_of(steps.gap[moves], self.gap_cuts), bins_of(steps.metres[moves], self.cuts)
        return Items(steps.person[moves], gap * (len(self.cuts) + 1) + length)


@dataclass(frozen=True)
class Flows(Shares, name="routines.Flows"):
    """Trips by the part of the day in which they start, by the zone that they leave, and by the one that they reach."""

    zones: tuple[int, ...]
    hour_cuts: Cuts = ()
    subject = "trips between areas"

    def size(self, schema: Schema) -> int:
        return (len(self.hour_cuts) + 1) * len(self.zones) ** 2

    def items(self, partition: Partition) -> Items:
        steps, zone, count = steps_of(partition), zone_of_records(partition, self.zones), len(self.zones)
        trips = (steps.metres > SHORTEST_METRES) & (steps.gap < LONG_GAP)
        origin, destination = steps.origin[trips], steps.destination[trips]
        part = bins_of(Traces.of(partition).hour[origin], self.hour_cuts)
        return Items(steps.person[trips], (part * count + zone[origin]) * count + zone[destination])


@dataclass(frozen=True)
class NewPlaces(Shares, name="routines.NewPlaces"):
    """A person's second to `FIRST_RECORDS`th records, by how many came before, and then by whether the place is new."""

    cuts: Cuts
    subject = "how many places people have"

    def size(self, schema: Schema) -> int:
        return (len(self.cuts) + 1) * 2

    def items(self, partition: Partition) -> Items:
        diary = diary_of(partition)
        person = diary.traces.person[diary.records]
        before = ranks_within(np.flatnonzero(np.diff(person, prepend=-1)), len(person))
        early = before < FIRST_RECORDS
        places = cells_of(diary.traces, np.array(diary.traces.box.sides()) / SHORTEST_METRES)[diary.records[early]]
        person, before = person[early], before[early]
        is_new = np.zeros(len(places), bool)
        is_new[np.unique(places, return_index=True)[1]] = True
        return Items(person[before > 0], (bins_of(before, self.cuts) * 2 + is_new)[before > 0])


@remembered
def _roles(partition: Partition) -> np.ndarray:
    traces, found = Traces.of(partition), anchors(partition)
    at_home, at_work = (
        traces.box.distance(traces.x - places[traces.person, 0], traces.y - places[traces.person, 1]) <= PLACE_MILES
        for places in (found.home, found.work)
    )
    return np.where(at_home, HOME, np.where(at_work, WORK, ELSEWHERE))
