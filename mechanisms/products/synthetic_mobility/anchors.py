"""Each person's home and workplace, inferred from their own records alone."""

from dataclasses import dataclass

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.geo.local_clock import HOUR_AT, IS_WEEKEND_AT
from mechanisms.geo.tallies import Tallies
from mechanisms.geo.traces import Traces, run_starts
from mechanisms.storage.partition import Partition, digested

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


@digested
def anchors(partition: Partition) -> Anchors:
    """Home is the place with most records at night. Work is the other place with most in office hours on weekdays,
    if it has at least two records and a fifth of those in these hours."""
    traces = Traces.of(partition)
    if not traces.people:
        return Anchors(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, dtype=bool))
    places, place = Tallies.with_entries(
        traces.bounds, cells_of(traces.x, traces.y, *np.divide(traces.box.miles, PLACE_MILES))
    )
    marks = np.c_[is_night(HOUR_AT), is_office_hour(HOUR_AT) & ~IS_WEEKEND_AT]
    sums, owner = _sums_by_place(place, len(places.keys), traces.x, traces.y, traces.minute, marks), places.person
    order = np.argsort(owner << 2 * _CELL_BITS | places.keys)  # so that a tie goes to the first cell
    visits, sums = places.counts[order], sums[order]
    centre, nights, shifts = sums[:, :2] / visits[:, None], sums[:, 2], sums[:, 3]

    home = _best(owner, nights + visits / traces.counts[owner] / 2)
    away = shifts * (traces.box.distance(*(centre - centre[home][owner]).T) > PLACE_MILES)
    work = _best(owner, away)
    has_work = away[work] >= np.maximum(2, _WORK_SHARE * np.bincount(owner, shifts))
    return Anchors(centre[home], centre[np.where(has_work, work, home)], has_work)


@compiled
def cells_of(x: np.ndarray, y: np.ndarray, columns: float, rows: float) -> np.ndarray:
    """A number for each position's cell."""
    across, up, cells = min(columns, 2**_CELL_BITS), min(rows, 2**_CELL_BITS), np.empty(len(x), np.uint32)
    for at in range(len(x)):
        cells[at] = int(y[at] * up) << _CELL_BITS | int(x[at] * across)
    return cells


@compiled
def _sums_by_place(
    place: np.ndarray, places: int, x: np.ndarray, y: np.ndarray, minute: np.ndarray, marks: np.ndarray
) -> np.ndarray:
    """Of x, of y, and of the two marks of each record's minute."""
    sums = np.zeros((places, 4))
    for at in range(len(place)):
        row, when = place[at], np.uint16(minute[at])
        sums[row, 0] += x[at]
        sums[row, 1] += y[at]
        sums[row, 2] += marks[when, 0]
        sums[row, 3] += marks[when, 1]
    return sums


def _best(owner: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each owner's first place with their top score."""
    top = np.flatnonzero(scores == np.maximum.reduceat(scores, run_starts(owner))[owner])
    return top[run_starts(owner[top])]
