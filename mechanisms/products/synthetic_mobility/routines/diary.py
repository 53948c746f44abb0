"""Each person's days, as records in order and the steps between them. It rests on their own records alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mechanisms.geo.frame import SECONDS_AN_HOUR
from mechanisms.geo.traces import Traces, run_starts
from mechanisms.geo.trips import LONGEST_SECONDS
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

MOST_A_DAY = 96
SLOT_SECONDS = 300  # the clock's tick: a finer one times short trips better, and its work grows with the square
SLOTS_AN_HOUR = SECONDS_AN_HOUR // SLOT_SECONDS
LONG_GAP = LONGEST_SECONDS // SLOT_SECONDS
"""From so many slots on, a move is no trip."""


def records_a_row(schema: Schema) -> int:
    assert schema.mobility
    return 2 if schema.mobility.end_time else 1


@dataclass(frozen=True)
class Diary:
    traces: Traces
    records: np.ndarray
    """Indices in `traces`. The two ends of a row of trips are neighbours, on the day of its start."""
    day_starts: np.ndarray
    """Indices in `records`."""

    @cached_property
    def day_sizes(self) -> np.ndarray:
        return np.diff(self.day_starts, append=len(self.records))

    @cached_property
    def day_owners(self) -> np.ndarray:
        return np.asarray(self.traces.person[self.records[self.day_starts]])

    @cached_property
    def days_seen(self) -> np.ndarray:
        return np.bincount(self.day_owners, minlength=self.traces.people)


@dataclass(frozen=True)
class Steps:
    """From each record to the next on the same day."""

    person: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    turn: np.ndarray
    """0 for a day's first step, its third and so on. Where both ends of trips are recorded, those are the rides."""
    gap: np.ndarray
    """In slots."""
    metres: np.ndarray


@remembered
def diary_of(partition: Partition) -> Diary:
    """A day of over `MOST_A_DAY` records is thinned evenly."""
    traces = Traces.of(partition)
    if traces.of_trips is None:
        diary = Diary(traces, np.arange(len(traces.time)), traces.day_starts)
    else:
        origins = traces.of_trips[:, 0]
        diary = Diary(traces, traces.of_trips.ravel(), 2 * run_starts(traces.person[origins], traces.day[origins]))
    if diary.day_sizes.max(initial=0) <= MOST_A_DAY:
        return diary
    place = ranks_within(diary.day_starts, len(diary.records))
    kept = place // traces.records_a_row % np.repeat(-(-diary.day_sizes // MOST_A_DAY), diary.day_sizes) == 0
    return Diary(traces, diary.records[kept], np.flatnonzero(place[kept] == 0))


@remembered
def steps_of(partition: Partition) -> Steps:
    diary = diary_of(partition)
    traces, place = diary.traces, ranks_within(diary.day_starts, len(diary.records))
    later = np.flatnonzero(place)
    origin, destination = diary.records[later - 1], diary.records[later]
    slots = traces.time.astype(np.int64) // SLOT_SECONDS
    metres = traces.box.metres(traces.x[destination] - traces.x[origin], traces.y[destination] - traces.y[origin])
    gap = np.maximum(slots[destination] - slots[origin], 0)
    return Steps(traces.person[origin], origin, destination, (place[later] - 1) & 1, gap, metres)


def ranks_within(starts: np.ndarray, count: int) -> np.ndarray:
    """Each item's place in its run, from 0."""
    return np.asarray(np.arange(count) - np.repeat(starts, np.diff(starts, append=count)))
