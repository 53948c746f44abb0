"""Each person's days, as records in order and the steps between them. It rests on their own records alone."""

from dataclasses import dataclass

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.geo.frame import SECONDS_AN_HOUR
from mechanisms.geo.tallies import ranks_within
from mechanisms.geo.traces import Traces, run_starts
from mechanisms.geo.trips import LONGEST_SECONDS, SHORTEST_METRES
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered
from mechanisms.threads import cached_unshared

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

    @cached_unshared
    def day_sizes(self) -> np.ndarray:
        return np.diff(self.day_starts, append=len(self.records))

    @cached_unshared
    def day_bounds(self) -> np.ndarray:
        """Each person's first day, and then the number of days."""
        return np.asarray(np.searchsorted(self.records[self.day_starts], self.traces.bounds))

    @cached_unshared
    def bounds(self) -> np.ndarray:
        """Each person's first index in `records`, and then their number."""
        return np.append(self.day_starts, len(self.records))[self.day_bounds]

    @property
    def days_seen(self) -> np.ndarray:
        return np.diff(self.day_bounds)


@dataclass(frozen=True)
class Steps:
    """From each record to the next on the same day."""

    bounds: np.ndarray
    turn: np.ndarray
    """0 for a day's first step, its third and so on. Where both ends of trips are recorded, those are the rides."""
    gap: np.ndarray
    """In slots."""
    is_move: np.ndarray
    moves: np.ndarray
    """The indices of the steps that move. What follows is of those alone."""
    origin: np.ndarray
    destination: np.ndarray
    metres: np.ndarray

    @cached_unshared
    def move_bounds(self) -> np.ndarray:
        return np.searchsorted(self.moves, self.bounds.astype(np.int32))


@remembered
def diary_of(partition: Partition) -> Diary:
    """A day of over `MOST_A_DAY` records is thinned evenly."""
    traces = Traces.of(partition)
    if traces.of_trips is None:
        diary = Diary(traces, np.arange(len(traces.time), dtype=np.int32), traces.day_starts)
    else:
        origins = traces.of_trips[:, 0]
        diary = Diary(
            traces,
            traces.of_trips.astype(np.int32).ravel(),
            2 * run_starts(traces.person[origins], traces.day[origins]),
        )
    if diary.day_sizes.max(initial=0) <= MOST_A_DAY:
        return diary
    place = ranks_within(diary.day_starts, len(diary.records))
    kept = place // traces.records_a_row % np.repeat(-(-diary.day_sizes // MOST_A_DAY), diary.day_sizes) == 0
    return Diary(traces, diary.records[kept], np.flatnonzero(place[kept] == 0))


@remembered
def steps_of(partition: Partition) -> Steps:
    diary = diary_of(partition)
    traces, days = diary.traces, np.append(diary.day_starts, len(diary.records))
    found = _steps(diary.records, days, traces.time, traces.x, traces.y, *traces.box.sides(), SHORTEST_METRES)
    return Steps(diary.bounds - diary.day_bounds, *found)


@compiled
def _steps(
    records: np.ndarray,
    days: np.ndarray,
    time: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    width: float,
    height: float,
    shortest: int,
) -> tuple[np.ndarray, ...]:
    count, step, move = len(records) - (len(days) - 1), np.uint64(0), np.uint64(0)
    turn, gap, is_move = np.empty(count, np.int8), np.empty(count, np.int32), np.empty(count, np.bool_)
    moves, origin, destination = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.int32)
    metres = np.empty(count)
    for day in range(len(days) - 1):
        reached = np.uint32(records[days[day]])
        slot = int(time[reached]) // SLOT_SECONDS
        for at in range(days[day + 1] - days[day] - 1):
            left, reached = reached, np.uint32(records[np.uint64(days[day] + at + 1)])
            earlier, slot = slot, int(time[reached]) // SLOT_SECONDS
            length = np.sqrt(((x[reached] - x[left]) * width) ** 2 + ((y[reached] - y[left]) * height) ** 2)
            turn[step], gap[step], is_move[step] = at & 1, max(slot - earlier, 0), length > shortest
            # Every step is written as a move, and the next overwrites it if it stays. That spares a branch.
            moves[move], origin[move], destination[move], metres[move] = step, left, reached, length
            step, move = step + np.uint64(1), move + np.uint64(length > shortest)
    return turn, gap, is_move, moves[:move], origin[:move], destination[:move], metres[:move]
