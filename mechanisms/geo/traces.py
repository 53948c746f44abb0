"""A partition's location records, as queries see them. Each value depends on its own person's records alone."""

from functools import cached_property

import numpy as np

from mechanisms.geo.frame import SECONDS_AN_HOUR, Box, local_seconds
from mechanisms.privacy.queries import Sensitivity
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.storage.partition import Partition

WEIGHT = 1_024  # what one person counts for, however many records they have
ONE_WEIGHT = Sensitivity(l1=WEIGHT, l2=WEIGHT)
_BELOW_ONE = np.nextafter(1.0, 0.0)


class Traces:
    """The records inside the box and the period. Ingest stores each person's together, in order of time and place."""

    def __init__(self, partition: Partition) -> None:
        self.schema = schema = partition.schema
        assert schema.mobility
        self.box = Box.of(schema)
        names = (schema.mobility.time, schema.mobility.latitude, schema.mobility.longitude)
        columns = [partition.unclamped(name) for name in names]
        inside = np.ones(partition.rows, dtype=bool)
        for name, values in zip(names, columns, strict=True):
            low, high = schema.limits(name)
            inside &= (low <= values) & (values <= high)
        if len(run_starts(partition.person)) != np.count_nonzero(partition.rows_of_person):
            raise ValueError("A person's stored records are not together.")
        self.inside = kept = slice(None) if inside.all() else inside
        self.time, latitude, longitude = (values[kept] for values in columns)
        self.x, self.y = (np.minimum(axis, _BELOW_ONE) for axis in self.box.position(latitude, longitude))
        self.starts = run_starts(partition.person[kept])
        """Each person's first record."""
        self.counts = np.diff(self.starts, append=len(self.time))
        self.people = len(self.starts)

    @staticmethod
    def of(partition: Partition) -> "Traces":
        return partition.remember(Traces, lambda: Traces(partition))

    @cached_property
    def person(self) -> np.ndarray:
        """Each record's person, numbered from 0 in order."""
        return np.repeat(np.arange(self.people), self.counts)

    @cached_property
    def local(self) -> np.ndarray:
        return local_seconds(self.schema, self.time)

    @cached_property
    def day(self) -> np.ndarray:
        return self.local // SECONDS_A_DAY

    @cached_property
    def hour(self) -> np.ndarray:
        return (self.local - self.day * SECONDS_A_DAY) // SECONDS_AN_HOUR

    @cached_property
    def day_starts(self) -> np.ndarray:
        """The first record of each person's each local day."""
        return run_starts(self.person, self.day)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each record's share of its person's `WEIGHT`."""
        return share_out(self.person)


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Where any of the keys changes."""
    changes = np.zeros(len(keys[0]), dtype=bool)
    changes[:1] = True
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(changes)


def share_out(person: np.ndarray, total: int = WEIGHT) -> np.ndarray:
    """Integers, as even as can be, that sum to exactly `total` over each run of one person."""
    starts = run_starts(person)
    counts = np.diff(starts, append=len(person))
    rank = np.arange(1, len(person) + 1) - np.repeat(starts, counts)
    reached = rank * total // np.repeat(counts, counts)
    shares = np.diff(reached, prepend=0)
    shares[starts] = reached[starts]
    return shares


def tally(cells: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """Integer weights summed by cell. Sums this far below 2**53 are exact in floats."""
    return np.bincount(cells, weights, minlength=size).astype(np.int64)
