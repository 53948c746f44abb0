"""Zones: rectangles made by halving the box again and again, east-west and north-south in turn.

A position's code is its path through those halvings, so a zone is a run of codes, and a set of zones that tiles the box
is the sorted list of their first codes. Zones that are near in that order are near on the map.
"""

from functools import lru_cache

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.geo.traces import Traces
from mechanisms.storage.partition import Partition, remembered

_BITS = 16  # halvings along each side: more allows smaller zones, whose codes would pass 32 bits
CODES = 4**_BITS
_TABLE_BITS = 20  # a finer table spares more records a search, and takes longer to build
_STEP_BITS = 2 * _BITS - _TABLE_BITS
_SPACING = ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555))


@remembered
def codes_of_records(partition: Partition) -> np.ndarray:
    traces = Traces.of(partition)
    return codes(traces.x, traces.y)


def zone_of_records(partition: Partition, starts: tuple[int, ...]) -> np.ndarray:
    """Only the last answer is remembered, since an order asks about one map after another."""
    last: dict[tuple[int, ...], np.ndarray] = partition.remember(zone_of_records, dict)
    if starts not in last:
        last.clear()
        last[starts] = zone_of_codes(codes_of_records(partition), starts)
    return last[starts]


def zone_of_codes(positions: np.ndarray, starts: tuple[int, ...]) -> np.ndarray:
    """As `containing`, for many positions. A table narrows each search, most often to one zone."""
    return _searched(positions.astype(np.uint32, copy=False), *_table(starts))


@lru_cache(maxsize=8)
def _table(starts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The zones, and the one in which each step of codes begins."""
    zones = np.array(starts, np.int64)
    steps = np.diff(-(-zones >> _STEP_BITS), append=2**_TABLE_BITS + 1)
    return zones, np.repeat(np.arange(len(zones), dtype=np.int32), steps)


@compiled
def _searched(positions: np.ndarray, starts: np.ndarray, table: np.ndarray) -> np.ndarray:
    found = np.empty(len(positions), np.int32)
    for at, position in enumerate(positions):
        step = np.uint32(position >> _STEP_BITS)
        low, high = table[step], table[step + np.uint32(1)]
        if low < high and position < starts[low + 1]:
            high = low
        while low < high:
            middle = (low + high + 1) >> 1
            low, high = (middle, high) if starts[middle] <= position else (low, middle - 1)
        found[at] = low
    return found


def zone_of_points(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of rows of (x, y), which may lie on the box's edge."""
    return containing(starts, codes(*np.clip(points, 0, np.nextafter(1, 0)).T))


def codes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _interleaved(np.ascontiguousarray(x), np.ascontiguousarray(y))


@compiled
def _interleaved(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    found = np.empty(len(x), np.uint32)
    for at in range(len(x)):
        across, up = int(x[at] * 2**_BITS), int(y[at] * 2**_BITS)
        for shift, mask in _SPACING:  # until there is a zero after each bit
            across, up = (across | across << shift) & mask, (up | up << shift) & mask
        found[at] = across << 1 | up
    return found


def containing(starts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.asarray(np.searchsorted(starts, positions, side="right") - 1)


def lengths(starts: np.ndarray) -> np.ndarray:
    return np.diff(starts, append=CODES)


def halved(starts: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each zone halved as many `times` as given for it, or as far as it can be."""
    parts = np.minimum(2 ** times.astype(np.int64), lengths(starts))
    rank = np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)
    return np.asarray(np.repeat(starts, parts) + rank * np.repeat(lengths(starts) // parts, parts))


def rectangles(starts: np.ndarray) -> np.ndarray:
    """Rows of (west, south, east, north) in the unit square."""
    corners = [(code >> 1, code) for code in (starts, starts + lengths(starts) - 1)]
    sides = [sum((code >> 2 * bit & 1) << bit for bit in range(_BITS)) for corner in corners for code in corner]
    return (np.column_stack(sides) + np.array([0, 0, 1, 1])) / 2**_BITS


def grouped(starts: np.ndarray, masses: np.ndarray, most: float) -> np.ndarray:
    """Coarser zones: the box is halved wherever a zone holds over `most`, down to the zones given."""
    running, groups = np.r_[0, np.cumsum(masses)], np.zeros(1, dtype=np.int64)
    while True:
        first = np.searchsorted(starts, np.r_[groups, CODES])
        heavy = (np.diff(running[first]) > most) & (np.diff(first) > 1)
        if not heavy.any():
            return groups
        groups = halved(groups, heavy)
