"""Times to seconds since 1970, a column at once. What this cannot settle is left to `spellings.read_moment`."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_DAY = r"(19|20)\d\d-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_CLOCK = r"[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
_OFFSET = r"(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)"
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_FARTHEST_SECOND = 2**33
_HOUR = 3_600


def local_date(seconds: float, zone: ZoneInfo) -> date:
    """Held two days inside the calendar's ends, past which a zone could push it."""
    first, last = -62_135_424_000, 253_402_127_999
    return datetime.fromtimestamp(min(max(seconds, first), last), zone).date()


def iso_seconds(texts: pa.Array, zone: ZoneInfo) -> np.ndarray:
    """NaN for all but the common spellings of ISO 8601."""
    seconds = np.full(len(texts), np.nan)
    for ending, kind in ((_OFFSET, pa.timestamp("ns", "UTC")), ("", pa.timestamp("ns"))):
        spelt = pc.match_substring_regex(texts, f"^{_DAY}{_CLOCK}{ending}$")
        seconds[np.asarray(spelt)] = timestamp_seconds(texts.filter(spelt).cast(kind), zone)
    return seconds


def iso_days(texts: pa.Array) -> pa.Array:
    """Days since 1970. Null for all but the spelling 2024-03-04."""
    spelt = pc.if_else(pc.match_substring_regex(texts, f"^{_DAY}$"), texts, None)
    return spelt.cast(pa.date32()).cast(pa.int32()).cast(pa.float64())


def timestamp_seconds(moments: pa.Array, zone: ZoneInfo) -> np.ndarray:
    """NaN where missing, centuries away, or with no zone in an hour during which the zone's offset changes."""
    ticks = np.asarray(moments.cast(pa.int64()).fill_null(0))
    whole = ticks // _TICKS_A_SECOND[moments.type.unit]
    near = (whole > -_FARTHEST_SECOND) & (whole < _FARTHEST_SECOND) & np.asarray(moments.is_valid())
    seconds = np.where(near, whole, np.nan)
    if moments.type.tz is None:
        hours = pa.array(whole * near // _HOUR).dictionary_encode()
        seconds -= np.array([_offset(zone, hour) for hour in hours.dictionary.to_pylist()])[np.asarray(hours.indices)]
    return seconds


@lru_cache(maxsize=100_000)
def _offset(zone: ZoneInfo, hour: int) -> float:
    start = datetime(1970, 1, 1) + timedelta(hours=hour)
    first, last = zone.utcoffset(start), zone.utcoffset(start + timedelta(seconds=_HOUR - 1))
    return first.total_seconds() if first is not None and first == last else np.nan
