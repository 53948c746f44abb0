"""The default method's queries. A person either counts once in one cell, or has a vector that `PersonSums` bounds."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.geo.frame import HOURS, Box
from mechanisms.geo.local_clock import HOUR_AT, IS_WEEKEND_AT
from mechanisms.geo.tallies import Tallies, cells_by
from mechanisms.geo.traces import Traces
from mechanisms.geo.trips import SHORTEST_METRES
from mechanisms.geo.zones import codes_of_records, zone_of_codes, zone_of_points, zone_of_records
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.privacy.vectors import Order, PersonSums, Sparse
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES, anchors, cells_of
from mechanisms.products.synthetic_mobility.routines.diary import LONG_GAP, diary_of, steps_of
from mechanisms.products.synthetic_mobility.routines.haunts import haunts_of
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

HOME, ELSEWHERE, WORK = range(3)
ROLES = 3
SMALL_HOURS = 6  # the hours before this one have few records, which may be counted more than once
FIRST_RECORDS = 128  # of each person, show how often people find new places
Cuts = tuple[float, ...]
"""In rising order. Each is the least value of the next bin."""


def bins_of(values: np.ndarray, cuts: Cuts | np.ndarray) -> np.ndarray:
    padded = np.full(1 << len(cuts).bit_length(), np.inf)
    padded[: len(cuts)] = cuts
    is_narrow = values.dtype == np.int32  # as what is kept for each record is, and then its bins are too
    bins = np.zeros(values.shape, np.int32 if is_narrow else np.int64)
    _count_cuts_passed((values if is_narrow else values.astype(float, copy=False)).ravel(), padded, bins.ravel())
    return bins


@compiled
def _count_cuts_passed(values: np.ndarray, cuts: np.ndarray, bins: np.ndarray) -> None:
    """A binary search of a power of two of cuts. Many values take each step together, so none waits on a branch."""
    for first in range(0, len(values), 1_024):
        some, found, step = values[first : first + 1_024], bins[first : first + 1_024], len(cuts) // 2
        while step:
            for at in range(len(some)):
                found[at] += step * (cuts[np.uint64(found[at] + step - 1)] <= some[at])
            step //= 2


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
        return bins_of(haunts_of(partition).days_seen, self.cuts)


@dataclass(frozen=True)
class RecordsMade(_Census, name="routines.RecordsMade"):
    cuts: Cuts
    label = "records a person"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 1,)

    def cells(self, partition: Partition) -> np.ndarray:
        return bins_of(haunts_of(partition).records, self.cuts)


@dataclass(frozen=True)
class Commutes(_Census, name="routines.Commutes"):
    """People by the miles from home to work. The last cell holds those with no workplace."""

    cuts: Cuts
    label = "commute distance"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.cuts) + 2,)

    def cells(self, partition: Partition) -> np.ndarray:
        found = anchors(partition)
        bins = bins_of(Box.of(partition.schema).distance(*(found.work - found.home).T), self.cuts)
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


class _Repeated(Sparse):
    """Each value is added `repeats` times, once it is rounded."""

    def __init__(self, values: np.ndarray, person: np.ndarray, items: Tallies, size: int) -> None:
        super().__init__(values, person, items.keys, size)
        self._repeats = items.counts.astype(float)

    def norms(self, values: np.ndarray, order: Order) -> np.ndarray:
        return super().norms(values * self._repeats, order)

    def total(self, values: np.ndarray) -> np.ndarray:
        return super().total(values * self._repeats)


@dataclass(frozen=True)
class Shares(PersonSums):
    """A person's vector has their items in each cell, over `full` or over their number of items if that is more.

    So the busy count for more than the rarely seen, but only up to `full`. An L2 `bound` below 1 lowers the noise, and
    costs little wherever a person's items spread over several cells.
    """

    full: float = field(default=1.0, kw_only=True)

    @abstractmethod
    def items(self, partition: Partition) -> Tallies:
        """Such as records or days, by person and cell."""

    def weights(self, cells: np.ndarray) -> np.ndarray | float:
        """What an item in each of these cells counts for."""
        return 1.0

    def vectors(self, partition: Partition) -> Iterator[Sparse]:
        items, size = self.items(partition), self.size(partition.schema)
        person, weights = items.person, self.weights(items.keys)
        shares = (1 / np.maximum(np.bincount(person, items.counts * weights), self.full))[person] * weights
        if len(person) and self.order == 2:
            yield Sparse(shares * items.counts, person, items.keys, size)
        elif len(person):
            yield _Repeated(shares, person, items, size)


@dataclass(frozen=True)
class Presence(Shares, name="routines.Presence"):
    """Records by zone."""

    zones: tuple[int, ...]
    subject = "where people are"

    def size(self, schema: Schema) -> int:
        return len(self.zones)

    def items(self, partition: Partition) -> Tallies:
        blocks = haunts_of(partition, self.zones).blocks
        return Tallies.of(blocks.bounds, zone_of_codes(blocks.keys, self.zones), blocks.counts)


@dataclass(frozen=True)
class RolesByArea(Shares, name="routines.RolesByArea"):
    """Records by area, and then by role."""

    zones: tuple[int, ...]
    areas: tuple[int, ...]
    """The area of each zone."""
    subject = "homes, workplaces and other places by area"

    def size(self, schema: Schema) -> int:
        return (max(self.areas) + 1) * ROLES

    def items(self, partition: Partition) -> Tallies:
        zone = zone_of_records(partition, self.zones)
        cells = cells_by(np.array(self.areas) * ROLES, zone, np.arange(ROLES), _roles(partition))
        return Tallies.of(Traces.of(partition).bounds, cells)


@dataclass(frozen=True)
class HoursByArea(Shares, name="routines.HoursByArea"):
    """Records by area, and then by local hour. Each in the small hours counts `late_weight` times."""

    zones: tuple[int, ...]
    areas: tuple[int, ...]
    late_weight: int
    subject = "time of day"

    def size(self, schema: Schema) -> int:
        return (max(self.areas) + 1) * HOURS

    def items(self, partition: Partition) -> Tallies:
        traces, zone = Traces.of(partition), zone_of_records(partition, self.zones)
        return Tallies.of(traces.bounds, cells_by(np.array(self.areas) * HOURS, zone, HOUR_AT, traces.minute))

    def weights(self, cells: np.ndarray) -> np.ndarray:
        return np.tile(self.hour_weights, max(self.areas) + 1).take(cells)

    @property
    def hour_weights(self) -> np.ndarray:
        return np.where(np.arange(HOURS) < SMALL_HOURS, float(self.late_weight), 1.0)


@dataclass(frozen=True)
class Rhythm(Shares, name="routines.Rhythm"):
    """Records by weekday or weekend, hour and role."""

    subject = "roles by hour, on weekdays and weekends"

    def size(self, schema: Schema) -> int:
        return 2 * HOURS * ROLES

    def items(self, partition: Partition) -> Tallies:
        traces, rows = Traces.of(partition), (IS_WEEKEND_AT * HOURS + HOUR_AT) * ROLES
        return Tallies.of(traces.bounds, cells_by(rows, traces.minute, np.arange(ROLES), _roles(partition)))


@dataclass(frozen=True)
class DailyCounts(Shares, name="routines.DailyCounts"):
    """Days by the number of days on which their person is seen, and then by their own number of records."""

    days_cuts: Cuts
    cuts: Cuts
    subject = "records a day"

    def size(self, schema: Schema) -> int:
        return (len(self.days_cuts) + 1) * (len(self.cuts) + 1)

    def items(self, partition: Partition) -> Tallies:
        diary = diary_of(partition)
        level = np.repeat(bins_of(diary.days_seen, self.days_cuts), diary.days_seen)
        return Tallies.of(diary.day_bounds, level * (len(self.cuts) + 1) + bins_of(diary.day_sizes, self.cuts))


@dataclass(frozen=True)
class Pauses(Shares, name="routines.Pauses"):
    """Steps by their turn, by their gap, and then by whether they stay or move."""

    turns: int
    """2, or 1 to count both together."""
    gap_cuts: Cuts
    subject = "how soon people move"

    def size(self, schema: Schema) -> int:
        return self.turns * (len(self.gap_cuts) + 1) * 2

    def items(self, partition: Partition) -> Tallies:
        steps = steps_of(partition)
        cells = bins_of(steps.gap, self.gap_cuts)
        if self.turns > 1:
            cells += steps.turn * np.int32(len(self.gap_cuts) + 1)
        cells *= 2
        cells += steps.is_move
        return Tallies.of(steps.bounds, cells)


@dataclass(frozen=True)
class Moves(Shares, name="routines.Moves"):
    """Steps that move, by their gap and then by their metres."""

    gap_cuts: Cuts
    cuts: Cuts
    subject = "how far people move"

    def size(self, schema: Schema) -> int:
        return (len(self.gap_cuts) + 1) * (len(self.cuts) + 1)

    def items(self, partition: Partition) -> Tallies:
        steps = steps_of(partition)
        gap, length = bins_of(steps.gap.take(steps.moves), self.gap_cuts), bins_of(steps.metres, self.cuts)
        return Tallies.of(steps.move_bounds, gap * (len(self.cuts) + 1) + length)


@dataclass(frozen=True)
class Flows(Shares, name="routines.Flows"):
    """Trips by the part of the day in which they start, by the zone that they leave, and by the one that they reach."""

    zones: tuple[int, ...]
    hour_cuts: Cuts = ()
    subject = "trips between areas"

    def size(self, schema: Schema) -> int:
        return (len(self.hour_cuts) + 1) * len(self.zones) ** 2

    def items(self, partition: Partition) -> Tallies:
        (bounds, minute, *ends), count = _trips(partition), len(self.zones)
        origin, destination = (zone_of_codes(each, self.zones) for each in ends)
        return Tallies.of(
            bounds, (bins_of(HOUR_AT, self.hour_cuts).take(minute) * count + origin) * count + destination
        )


@dataclass(frozen=True)
class NewPlaces(Shares, name="routines.NewPlaces"):
    """A person's second to `FIRST_RECORDS`th records, by how many came before, and then by whether the place is new."""

    cuts: Cuts
    subject = "how many places people have"

    def size(self, schema: Schema) -> int:
        return (len(self.cuts) + 1) * 2

    def items(self, partition: Partition) -> Tallies:
        diary = diary_of(partition)
        traces, bounds = diary.traces, np.r_[0, np.cumsum(np.minimum(np.diff(diary.bounds), FIRST_RECORDS))]
        x, y = _first_positions(bounds, diary.bounds, diary.records, traces.x, traces.y)
        _, place = Tallies.with_entries(bounds, cells_of(x, y, *np.divide(traces.box.sides(), SHORTEST_METRES)))
        cells = _novelties(bounds, place, bins_of(np.arange(FIRST_RECORDS), self.cuts))
        return Tallies.of(bounds - np.arange(len(bounds)), cells)


@compiled
def _first_positions(
    bounds: np.ndarray, firsts: np.ndarray, records: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of as many of each person's `records` as `bounds` has room for."""
    first_x, first_y = np.empty(bounds[-1]), np.empty(bounds[-1])
    for person in range(len(bounds) - 1):
        for at in range(bounds[person], bounds[person + 1]):
            record = records[firsts[person] + at - bounds[person]]
            first_x[at], first_y[at] = x[record], y[record]
    return first_x, first_y


@compiled
def _novelties(bounds: np.ndarray, place: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The cells of `NewPlaces`. Places are numbered as they are first met, so a new one has the highest number yet."""
    cells = np.empty(len(place) - (len(bounds) - 1), np.uint32)
    for person in range(len(bounds) - 1):
        latest = place[bounds[person]]
        for at in range(bounds[person] + 1, bounds[person + 1]):
            cells[at - person - 1] = bins[at - bounds[person]] * 2 + (place[at] > latest)
            latest = max(latest, place[at])
    return cells


@remembered
def _trips(partition: Partition) -> tuple[np.ndarray, ...]:
    """The bounds of people's trips, each one's minute of departure, and the codes of its two ends."""
    steps, codes = steps_of(partition), codes_of_records(partition)
    trips = np.flatnonzero(steps.gap.take(steps.moves) < LONG_GAP)
    origin, destination = steps.origin.take(trips), steps.destination.take(trips)
    minute = Traces.of(partition).minute.take(origin)
    return np.searchsorted(trips, steps.move_bounds), minute, codes.take(origin), codes.take(destination)


@remembered
def _roles(partition: Partition) -> np.ndarray:
    traces, found = Traces.of(partition), anchors(partition)
    return _roles_near(traces.bounds, traces.x, traces.y, found.home, found.work, *traces.box.miles, PLACE_MILES)


@compiled
def _roles_near(
    bounds: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    homes: np.ndarray,
    works: np.ndarray,
    width: float,
    height: float,
    reach: float,
) -> np.ndarray:
    roles = np.full(len(x), ELSEWHERE, np.int8)
    for person in range(len(homes)):
        own = slice(bounds[person], bounds[person + 1])
        own_x, own_y, own_roles = x[own], y[own], roles[own]
        for role, places in ((WORK, works), (HOME, homes)):  # a record near both is at home
            east, north = places[person]
            for at in range(len(own_x)):
                miles = np.sqrt(((own_x[at] - east) * width) ** 2 + ((own_y[at] - north) * height) ** 2)
                own_roles[at] = role if miles <= reach else own_roles[at]
    return roles
