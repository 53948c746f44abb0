"""The local day and minute of many records at once. The zone is asked only when its clocks change."""

from functools import lru_cache

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.geo.frame import HOURS, clock_in, is_weekend
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

_MINUTES_A_WEEK = 7 * HOURS * 60
HOUR_AT = np.arange(_MINUTES_A_WEEK) // 60 % HOURS
"""By the minute of a week that starts as 1970 did."""
IS_WEEKEND_AT = is_weekend(np.arange(_MINUTES_A_WEEK) // 60 // HOURS)


def days_and_minutes(schema: Schema, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and minutes of the week, of `times` within the period."""
    assert schema.mobility
    first, last = schema.limits(schema.mobility.time)
    return _read(times, *_changes(schema.zone.key, int(first), int(last)))


@lru_cache(maxsize=16)
def _changes(zone: str, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """The moments that part the spans of one offset, and each span's offset. No zone has changed twice in a day."""

    def offsets(moments: np.ndarray) -> np.ndarray:
        return np.asarray(clock_in(zone, moments) - moments)

    days = np.r_[np.arange(first, last, SECONDS_A_DAY), last]
    daily = offsets(days)
    changed = np.flatnonzero(np.diff(daily))
    before, after = days[changed], days[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_before = offsets(middle) == daily[changed]
        before, after = np.where(is_before, middle, before), np.where(is_before, after, middle)
    return np.r_[np.iinfo(np.int64).min, after, np.iinfo(np.int64).max], daily[np.r_[0, changed + 1]]


@compiled
def _read(times: np.ndarray, moments: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    days, minutes = np.empty(len(times), np.int32), np.empty(len(times), np.int16)
    first = 0
    while first < len(times):
        span, stop = np.searchsorted(moments[1:-1], int(times[first]), side="right"), first + 1
        while stop < len(times) and moments[span] <= int(times[np.uint64(stop)]) < moments[span + 1]:
            stop += 1
        # Floats divide many at a time. The half keeps each quotient far from a whole number, so its floor is exact.
        for at in range(np.uint64(first), np.uint64(stop)):
            minute = np.floor((np.trunc(times[at]) + offsets[span] + 0.5) * (1 / 60))
            days[at] = np.floor((minute + 0.5) * (60 / SECONDS_A_DAY))
            minutes[at] = minute - np.floor((minute + 0.5) * (1 / _MINUTES_A_WEEK)) * _MINUTES_A_WEEK
        first = stop
    return days, minutes
