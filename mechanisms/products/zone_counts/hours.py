"""Bands of the day. They always fill it, so they are known by the minutes at which they start."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mechanisms.geo.frame import is_weekend, local_seconds
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.wording import quoted

MINUTES = 24 * 60
MAX_BANDS = 24
DAYS = ("weekdays", "weekends")
_WEEK = 7
_TIME = re.compile(r"(\d{1,2})(?:[:h]([0-5]\d)?(?::00)?)?\s*(am|pm)?")
_HOW = "Write bands such as 7-10,16:30-19, or the hours at which they start, such as 0,7,10,16,19"


def read_starts(given: Any) -> tuple[int, ...]:
    """From bands or boundaries, as a list or as text. The time between two bands becomes a band too."""
    entries = re.split("[,;\n]", re.sub(r"""[][()"']""", "", given)) if isinstance(given, str) else given
    if not isinstance(entries, list | tuple):
        raise ValueError(_HOW)
    if len(entries) > 2 * MAX_BANDS:
        raise ValueError(f"There may be at most {MAX_BANDS} bands. Join some")
    spans = [_span(entry) for entry in entries if not isinstance(entry, str) or entry.strip()]
    if not spans or (len(spans) == 1 and spans[0][1:] == [] and spans[0][0]) or len(set(map(len, spans))) > 1:
        raise ValueError(_HOW)
    starts = tuple(sorted({minute % MINUTES for span in spans for minute in span}))
    for start, end in (span for span in spans if len(span) == 2):
        if start == end:
            raise ValueError(f"The band {_band(start, end)} is empty. Write 0-24 for the whole day")
        if inside := [at for at in starts if 0 < (at - start) % MINUTES < ((end - start) % MINUTES or MINUTES)]:
            raise ValueError(f"The band {_band(start, end)} overlaps another at {_clock(inside[0])}. Keep them apart")
    if len(starts) > MAX_BANDS:
        raise ValueError(f"There may be at most {MAX_BANDS} bands, with the gaps between them. Join some")
    return starts if len(starts) > 1 else (0,)


def labels(starts: Sequence[int]) -> list[str]:
    return [_band(start, end or MINUTES) for start, end in pairwise([*starts, starts[0]])]


def slots_of_week(starts: Sequence[int]) -> np.ndarray:
    """For each minute of a week that starts as 1970 did, its slot: the bands of weekdays, then those of weekends."""
    band = (np.searchsorted(starts, np.arange(MINUTES), side="right") - 1) % len(starts)
    return np.asarray(is_weekend(np.arange(_WEEK))[:, None] * len(starts) + band, np.int8).ravel()


def kinds_of_day(schema: Schema) -> list[int]:
    """The indices of those `DAYS` that the period has."""
    assert schema.mobility
    start, end = local_seconds(schema, np.array(schema.limits(schema.mobility.time))).tolist()
    days = range(start // SECONDS_A_DAY, max(end - 1, start) // SECONDS_A_DAY + 1)[:_WEEK]
    return sorted({int(each) for each in is_weekend(np.array(days))})


def _span(entry: Any) -> list[int]:
    ends = (
        re.split("[-–]|to", entry) if isinstance(entry, str) else entry if isinstance(entry, list | tuple) else [entry]
    )
    if len(ends) not in (1, 2):
        raise ValueError(f"{quoted(str(entry))} is not a band. {_HOW}")
    return [_minute(end, entry) for end in ends]


def _minute(time: Any, entry: Any) -> int:
    minute = -1
    if type(time) is float and 0 <= time <= 24:
        minute = round(time * 60)
    elif found := _TIME.fullmatch(str(time).strip().lower()):
        hour, minutes, half = found.groups()
        minute = (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) * 60 + int(minutes or 0)
    if not 0 <= minute <= MINUTES:
        raise ValueError(f"{quoted(str(entry))} needs times from 0 to 24. {_HOW}")
    return minute


def _band(start: int, end: int) -> str:
    return f"{_clock(start)}-{_clock(end)}"


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"
