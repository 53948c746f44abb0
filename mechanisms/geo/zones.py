"""Zones: rectangles made by halving the box again and again, east-west and north-south in turn.

A position's code is its path through those halvings, so a zone is a run of codes, and a set of zones that tiles the box
is the sorted list of their first codes. Zones that are near in that order are near on the map.
"""

from collections.abc import Sequence

import numpy as np

from mechanisms.geo.traces import Traces
from mechanisms.storage.partition import Partition

_BITS = 16  # halvings along each side: more allows smaller zones, and doubles the table `_SPACED`
CODES = 4**_BITS
_TABLE_STEP = CODES // 4**9  # a finer table spares more records a search, and takes longer to build
_SPACED = sum((np.arange(2**_BITS) >> bit & 1) << 2 * bit for bit in range(_BITS))
"""Each number's bits, with a zero after each."""


def zone_of_records(partition: Partition, starts: Sequence[int]) -> np.ndarray:
    traces, zones = Traces.of(partition), np.asarray(starts)
    positions = partition.remember("zone codes", lambda: codes(traces.x, traces.y))
    # A table answers for most records at once. Only those in the smallest zones need a search.
    found = containing(zones, np.arange(0, CODES, _TABLE_STEP))[positions // _TABLE_STEP]
    finer = np.flatnonzero((lengths(zones) < _TABLE_STEP)[found])
    found[finer] = containing(zones, positions[finer])
    return found


def zone_of_points(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of rows of (x, y), which may lie on the box's edge."""
    return containing(starts, codes(*np.clip(points, 0, np.nextafter(1, 0)).T))


def codes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    spaced = np.asarray(_SPACED)
    return np.asarray(spaced[(x * 2**_BITS).astype(np.intp)] << 1 | spaced[(y * 2**_BITS).astype(np.intp)])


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
