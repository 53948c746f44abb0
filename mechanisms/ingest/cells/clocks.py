"""Times to seconds since 1970, a column at once. What this cannot settle is left to `spellings.read_moment`."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.many_texts import only

_DAY = r"(19|20)\d\d-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_CLOCK = r"[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
_OFFSET = r"(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)"
_TIME_OF_DAY = (
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?(?: ?(?P<half>[AaPp])[Mm])?"
)
_DAY_AND_CLOCK = (
    rf"^(?P<day>[0-9A-Za-z][0-9A-Za-z/.,-]*(?: [0-9A-Za-z,]+)*?),? {_TIME_OF_DAY}"
    r"(?: ?(?P<sign>[+-])(?P<hours>0\d|1[0-4]):?(?P<minutes>[0-5]\d))?(?P<year> \d{4})?$"
)
_PLAIN_PATTERN = re.compile(r"(?:%[dmbBYyE]|[-/., ])+(?:%H:%M(?::%S)?|%I:%M(?::%S)? ?%p)?(?: ?%z)?")
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_FARTHEST_SECOND = 2**33  # about 272 years from 1970; times beyond it are read one by one
_HOUR = 3_600


def local_date(seconds: float, zone: ZoneInfo) -> date:
    """Held two days inside the calendar's ends, past which a zone could push it."""
    first, last = -62_135_424_000, 253_402_127_999
    return datetime.fromtimestamp(min(max(seconds, first), last), zone).date()


def iso_seconds(texts: pa.Array, zone: ZoneInfo) -> np.ndarray:
    """NaN for all but the common spellings of ISO 8601."""
    seconds = np.full(len(texts), np.nan)
    spellings = [(f"^{_DAY}{_CLOCK}$", None), (f"^{_DAY}{_CLOCK}{_OFFSET}$", "UTC")]
    if len(texts) and re.match(spellings[1][0], texts[0].as_py()):
        spellings.reverse()  # few files have both, so the second is seldom tried
    left = np.arange(len(texts))
    for spelling, written_in in spellings:
        spelt = np.asarray(pc.match_substring_regex(texts, spelling))
        moments = (texts if spelt.all() else texts.filter(spelt)).cast(pa.timestamp("ns", written_in))
        seconds[left[spelt]] = timestamp_seconds(moments, zone)
        texts, left = texts.filter(~spelt), left[~spelt]
    return seconds


def iso_days(texts: pa.Array) -> pa.Array:
    """Days since 1970. Null for all but the spelling 2024-03-04."""
    spelt = only(texts, np.asarray(pc.match_substring_regex(texts, f"^{_DAY}$")))
    return spelt.cast(pa.date32()).cast(pa.int32()).cast(pa.float64())


def clock_seconds(texts: pa.Array) -> np.ndarray:
    """Seconds since midnight. NaN for all but spellings such as 9:05, 21:05:30 and 9:05 PM."""
    return _since_midnight(pc.extract_regex(texts, f"^{_TIME_OF_DAY}$"))


def has_plain_clock(pattern: str | None) -> bool:
    """Whether a pattern leaves the clock to mean what `local_seconds` takes it for."""
    return pattern is None or bool(_PLAIN_PATTERN.fullmatch(pattern))


def local_seconds(texts: pa.Array, zone: ZoneInfo, read_day: Callable[[str], datetime | None]) -> np.ndarray:
    """For a day in any spelling and then a plain clock, else NaN. Days are few, so each is read only once."""
    parts = pc.extract_regex(texts, _DAY_AND_CLOCK)
    written = pc.binary_join_element_wise(_part(parts, "day"), _part(parts, "year"), "").dictionary_encode()
    days = pa.array([read_day(text.lower()) for text in written.dictionary.to_pylist()], pa.timestamp("s"))
    shown = days.cast(pa.int64()).take(written.indices).to_numpy(zero_copy_only=False) + _since_midnight(parts)
    local = timestamp_seconds(pa.array(shown, from_pandas=True).cast(pa.int64()).cast(pa.timestamp("s")), zone)
    east, west = (np.asarray(pc.equal(_part(parts, "sign"), sign)) for sign in "+-")
    offset = (_count(parts, "hours") * _HOUR + _count(parts, "minutes") * 60) * np.where(west, -1, 1)
    return np.where(east | west, np.where(np.abs(shown) < _FARTHEST_SECOND, shown - offset, np.nan), local)


def _part(parts: pa.StructArray, name: str) -> pa.Array:
    return pc.struct_field(parts, name).fill_null("")


def _count(parts: pa.StructArray, name: str) -> np.ndarray:
    return np.asarray(pc.utf8_lpad(_part(parts, name), 1, "0").cast(pa.int64()))


def _since_midnight(parts: pa.StructArray) -> np.ndarray:
    hour, half = _count(parts, "hour"), pc.ascii_lower(_part(parts, "half"))
    morning, afternoon = (np.asarray(pc.equal(half, letter)) for letter in "ap")
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    seconds = hour * _HOUR + _count(parts, "minute") * 60 + _count(parts, "second")
    return np.where(np.asarray(parts.is_valid()), seconds, np.nan)


def timestamp_seconds(moments: pa.Array, zone: ZoneInfo) -> np.ndarray:
    """NaN where missing, centuries away, or with no zone in an hour during which the zone's offset changes."""
    ticks = np.asarray(moments.cast(pa.int64()).fill_null(0))
    whole = ticks // _TICKS_A_SECOND[moments.type.unit]
    near = (whole > -_FARTHEST_SECOND) & (whole < _FARTHEST_SECOND) & np.asarray(moments.is_valid())
    seconds = np.where(near, whole, np.nan)
    if moments.type.tz is None and zone.key != "UTC":
        hours = pa.array(whole * near // _HOUR).dictionary_encode()
        seconds -= np.array([_offset(zone, hour) for hour in hours.dictionary.to_pylist()])[np.asarray(hours.indices)]
    return seconds


@lru_cache(maxsize=100_000)
def _offset(zone: ZoneInfo, hour: int) -> float:
    start = datetime(1970, 1, 1) + timedelta(hours=hour)
    first, last = zone.utcoffset(start), zone.utcoffset(start + timedelta(seconds=_HOUR - 1))
    return first.total_seconds() if first is not None and first == last else np.nan
