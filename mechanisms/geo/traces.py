"""A partition's location records, as queries see them. Each value depends on its own person's records alone."""

from typing import NamedTuple

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.geo.local_clock import HOUR_AT, days_and_minutes
from mechanisms.geo.tallies import owners
from mechanisms.privacy.queries import Sensitivity
from mechanisms.storage.partition import Partition
from mechanisms.threads import cached_unshared

WEIGHT = 1_024  # what one person counts for, however many records they have
ONE_WEIGHT = Sensitivity(l1=WEIGHT, l2=WEIGHT)
_BELOW_ONE = np.nextafter(1.0, 0.0)


class Records(NamedTuple):
    """Those inside the box and the period, each person's together and in order of time."""

    rows: slice | np.ndarray
    """It picks each record's row out of a stored column."""
    time: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    of_trips: np.ndarray | None = None
    """In a file of trips: a row for each trip, with the indices of its two records."""


def records_inside(partition: Partition) -> Records:
    """Ingest stores each person's rows together, in order of time and place."""
    schema, roles = partition.schema, partition.schema.mobility
    assert roles
    names = (roles.time, roles.latitude, roles.longitude)
    columns = {name: partition.unclamped(name) for name in (*names, *roles.ends.values())}
    inside = np.ones(partition.rows, dtype=bool)
    for name in (each for start in names for each in schema.sharing_bounds(start)):
        low, high = schema.limits(name)
        inside &= low <= columns[name]
        inside &= columns[name] <= high
    if np.bincount(partition.person[run_starts(partition.person)]).max(initial=0) > 1:
        raise ValueError("A person's stored records are not together.")
    if not roles.end_time:
        kept = slice(None) if inside.all() else inside
        time, latitude, longitude = (columns[name][kept] for name in names)
        return Records(kept, time, latitude, longitude)
    rows = np.flatnonzero(inside & (columns[roles.time] <= columns[roles.end_time]))
    time, latitude, longitude = (np.c_[columns[name][rows], columns[roles.ends[name]][rows]].ravel() for name in names)
    time = np.minimum(time, schema.limits(roles.time)[1])  # a trip that outlasts the period is last seen at its end
    rows = np.repeat(rows, 2)
    order = _in_order_of_time(partition.person[rows], time)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return Records(rows[order], time[order], latitude[order], longitude[order], places.reshape(-1, 2))


def _in_order_of_time(person: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Trips may overlap. Ties keep their order, so no trip ends before it starts."""
    starts = run_starts(person)
    run = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(person)))
    return np.argsort(run + 1j * time, kind="stable")  # by both, and far quicker than lexsort on what is nearly sorted


class Traces:
    """The records inside the box and the period. In a file of trips, each row gives two: its start and its end."""

    def __init__(self, partition: Partition) -> None:
        self.schema = partition.schema
        self.box = Box.of(self.schema)
        self.inside, self.time, latitude, longitude, self.of_trips = records_inside(partition)
        self.records_a_row = 1 if self.of_trips is None else 2
        self.x, self.y = (np.minimum(axis, _BELOW_ONE, out=axis) for axis in self.box.position(latitude, longitude))
        self.bounds = np.r_[run_starts(partition.person[self.inside]), len(self.time)]
        """Each person's first record, and then the number of records."""
        self.counts = np.diff(self.bounds)
        self.people = len(self.counts)
        self.day, self.minute = days_and_minutes(self.schema, self.time)
        """The minute is of the local week, for looking up in tables such as `HOUR_AT`."""

    @staticmethod
    def of(partition: Partition) -> "Traces":
        return partition.remember(Traces, lambda: Traces(partition))

    @cached_unshared
    def person(self) -> np.ndarray:
        """Each record's person, numbered from 0 in order."""
        return owners(self.bounds)

    @cached_unshared
    def hour(self) -> np.ndarray:
        return HOUR_AT.take(self.minute)

    @cached_unshared
    def day_starts(self) -> np.ndarray:
        """The first record of each person's each local day."""
        changes = _changes(self.day)
        changes[self.bounds[:-1]] = True
        return np.flatnonzero(changes)

    @cached_unshared
    def weights(self) -> np.ndarray:
        """Each record's share of its person's `WEIGHT`."""
        return share_out(self.person)


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Where any of the keys changes."""
    return np.flatnonzero(_changes(*keys))


def _changes(*keys: np.ndarray) -> np.ndarray:
    changes = np.zeros(len(keys[0]), dtype=bool)
    changes[:1] = True
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return changes


def share_out(person: np.ndarray) -> np.ndarray:
    """Integers, as even as can be, that sum to exactly `WEIGHT` over each run of one person."""
    starts = run_starts(person)
    counts = np.diff(starts, append=len(person))
    rank = np.arange(1, len(person) + 1) - np.repeat(starts, counts)
    reached = rank * WEIGHT // np.repeat(counts, counts)
    shares = np.diff(reached, prepend=0)
    shares[starts] = reached[starts]
    return shares
