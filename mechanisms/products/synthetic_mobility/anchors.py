"""Each person's home and workplace, inferred from their own records alone."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo.frame import is_weekend
from mechanisms.geo.traces import Traces, run_starts
from mechanisms.storage.partition import Partition, remembered

PLACE_MILES = 0.4  # records this close together count as one place
_CELL_BITS = 16
_WORK_SHARE = 0.2  # lower finds more part-time work, and takes more errands for work


@dataclass(frozen=True)
class Anchors:
    home: np.ndarray
    work: np.ndarray
    """The home again for someone with no workplace."""
    has_work: np.ndarray


def is_night(hour: np.ndarray) -> np.ndarray:
    return (hour >= 20) | (hour < 7)


def is_office_hour(hour: np.ndarray) -> np.ndarray:
    return (hour >= 9) & (hour < 17)


@remembered
def anchors(partition: Partition) -> Anchors:
    """Home is the place with most records at night. Work is the other place with most in office hours on weekdays,
    if it has at least two records and a fifth of those in these hours."""
    traces = Traces.of(partition)
    if not traces.people:
        return Anchors(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, dtype=bool))
    keys, place = np.unique(cells_of(traces, np.array(traces.box.miles) / PLACE_MILES), return_inverse=True)
    owner, visits = keys >> 2 * _CELL_BITS, np.bincount(place)
    centre = np.c_[np.bincount(place, traces.x), np.bincount(place, traces.y)] / visits[:, None]

    nights = np.bincount(place, is_night(traces.hour))
    home = _best(owner, nights + visits / traces.counts[owner] / 2)
    shifts = np.bincount(place, is_office_hour(traces.hour) & ~is_weekend(traces.day))
    away = shifts * (traces.box.distance(*(centre - centre[home][owner]).T) > PLACE_MILES)
    work = _best(owner, away)
    has_work = away[work] >= np.maximum(2, _WORK_SHARE * np.bincount(owner, shifts))
    return Anchors(centre[home], centre[np.where(has_work, work, home)], has_work)


def cells_of(traces: Traces, cells_a_side: np.ndarray) -> np.ndarray:
    """A number for each record's person and cell, which sorts by the person first."""
    across, up = np.minimum(cells_a_side, 2**_CELL_BITS)
    cell = (traces.y * up).astype(np.int64) << _CELL_BITS | (traces.x * across).astype(np.int64)
    return np.asarray(traces.person << 2 * _CELL_BITS | cell)


def _best(owner: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each owner's first place with their top score."""
    top = np.flatnonzero(scores == np.maximum.reduceat(scores, run_starts(owner))[owner])
    return top[run_starts(owner[top])]
