"""Numbers, dates and times all lie on one number line.

A date is days since 1970, a month is months since 1970, a datetime is seconds since 1970 in UTC, and a time of day is
seconds since midnight.
"""

import math
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

FieldType = Literal["string", "integer", "number", "boolean", "date", "datetime", "time", "yearmonth"]

MAX_MAGNITUDE = 1e15  # below 2**53, so every integer within it is an exact float
SECONDS_A_DAY = 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EPOCH_TICKS = {"%s": 1, "%Q": 1_000}  # the formats of Unix time, with their ticks a second
SERIAL = "%E"  # the format of a spreadsheet's dates, which are days since 30 December 1899


def checked_number(value: float, whole: bool) -> float:
    if not abs(value) <= MAX_MAGNITUDE or (whole and not value.is_integer()):
        raise ValueError(value)
    return value


def place_of(moment: datetime, kind: FieldType, zone: ZoneInfo) -> float:
    """On the number line of a column of this kind. `zone` is for a moment that has none."""
    if kind == "date":
        return float((moment.date() - EPOCH.date()).days)
    if kind == "yearmonth":
        return float((moment.year - 1970) * 12 + moment.month - 1)
    if kind == "time":
        return float(moment.hour * 3600 + moment.minute * 60 + moment.second)
    return float(math.floor((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()))


def in_century(moment: datetime, latest_year: int) -> datetime:
    return moment.replace(year=latest_year - (latest_year - moment.year) % 100)
