"""How one piece of text is read as a number or a time. Nothing here sees a second value."""

import enum
import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache

from mechanisms.ingest.cells.currencies import CODE_OF, CURRENCY
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import EPOCH_TICKS, SECONDS_A_DAY, SERIAL, in_century

LAST_PLAIN_YEAR = 2039
"""Without `latestYear`, 69 to 99 are 1969 to 1999 and 00 to 39 are 2000 to 2039. The others are more often births."""
SHORTENED_ID = r"[1-9]([.,][0-9]{1,6})?E\+1[1-9]|[1-9]([.,][0-9]{1,14})?[eE]\+(1[5-9]|[2-9][0-9])"
"""A spreadsheet shows 12 digits and more so, and no float holds 17. R's 1e+05 has lost nothing."""


class Finding(enum.IntEnum):
    """What is worth telling about how a value was read."""

    NONE = 0
    UNREADABLE = 1
    AMBIGUOUS = 2
    UNDECLARED = 3
    """A category outside the enum."""
    ROUNDED = 4
    BY_MARK = 5
    """A number such as 1.234, which is right only if the column's decimal mark is."""
    AGAINST_MARK = 6
    """A number that is plainly written with the other decimal mark."""
    SHORTENED = 7
    """An id or a code whose last digits a spreadsheet has dropped."""


_PLAIN_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<group>[., '])(?:\d{2,3}(?P=group))*\d{3}(?P<rest>(?!(?P=group))[.,]\d*)?")
_AMOUNT = re.compile(
    rf"([-+(]?) ?(?P<lead>{CURRENCY})?(?P<gap> ?)([-+(]?) ?(?P<digits>[\d.,][\d.,' ]*?(?:[eE][+-]?\d+)?)(?:[.,][-–]-?)?"
    rf"(?: ?([-)]))? ?(?:(?P<trail>{CURRENCY})|%)?([-)]?) ?([CD][Rr]|[cd]r|)"
)
_NOTHING = re.compile(rf"({CURRENCY}) ?[-–]+|[-–]+ ?({CURRENCY})")  # an accountant's zero
_SIGNS = {"": "", "+": "", "DR": "", "-": "-", "()": "-", "CR": "-"}
_TYPOGRAPHY = str.maketrans({"−": "-", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "})
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def decimal_mark(field: Field) -> str | None:
    return field.decimal_char or {".": ",", ",": "."}.get(field.group_char or "")


def plain_spacing(text: str) -> str:
    """With ASCII for typographic and full-width signs, and single spaces."""
    return " ".join((text if text.isascii() else text.translate(_TYPOGRAPHY | _FULL_WIDTH)).split())


def split_amount(text: str) -> tuple[str, str, str | None] | None:
    """The sign, the digits with their marks, and the currency."""
    text = plain_spacing(text)
    if not (parts := _AMOUNT.fullmatch(text)):
        currency = (nothing := _NOTHING.fullmatch(text)) and CODE_OF.get(nothing[1] or nothing[2])
        return ("", "0", currency) if currency else None
    first, lead, gap, second, digits, third, trail, fourth, side = parts.groups("")
    currencies = [CODE_OF.get(written) for written in (lead, trail) if written]
    is_code = lead.isalpha() and not gap and digits.isdecimal()  # such as RM101 or CAD-7
    sign = _SIGNS.get(first + second + third + fourth + side.upper())
    if sign is None or is_code or None in currencies:
        return None
    return sign, digits, currencies[-1] if currencies else None


def read_number(text: str, mark: str | None, whole: bool) -> tuple[float | None, Finding]:
    """`mark` is the declared decimal mark. Without one, 1.234 is a fraction, and 1,234 could be either."""
    if not (amount := split_amount(text)):
        return None, Finding.UNREADABLE
    digits, finding = unmarked(amount[1], mark, whole)
    if digits is None:
        return None, finding
    number = float(amount[0] + digits)
    return (number, finding) if math.isfinite(number) else (None, Finding.UNREADABLE)


def unmarked(digits: str, mark: str | None, whole: bool) -> tuple[str | None, Finding]:
    """The digits of `read_number` with no grouping, and a point for their decimal mark."""
    if either := _EITHER_MARK.fullmatch(digits):
        if mark is None and (either[1] == ",") != whole:
            return None, Finding.AMBIGUOUS
        digits = digits.replace(either[1], "." if either[1] == (mark or ".") else "")
        finding = Finding.BY_MARK
    else:
        other = "." if mark == "," else ","
        if grouped := _GROUPED.fullmatch(digits):
            digits = digits.replace(grouped["group"], "")
        contrary = other in digits or (grouped and grouped["group"] == (mark or "."))
        finding = Finding.AGAINST_MARK if contrary else Finding.NONE
        digits = digits.replace(",", ".")
    return (digits, finding) if _PLAIN_NUMBER.fullmatch(digits) else (None, Finding.UNREADABLE)


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}  # CST and IST mean several
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,]\d+)?)?|(?= ?[ap]\.?m))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    rf" ??(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?|(?P<zone>{'|'.join(_ZONES)}))?"
    r"(?: \([a-z ]+\)| utc)?"
)
_TIME_OF_DAY = re.compile(_CLOCK, re.ASCII)
_DAY_AND_CLOCK = re.compile(rf"(?P<day>.+?)(?:[t:_]|,? (?:at )?){_CLOCK}(?P<year> \d{{4}})?", re.ASCII)
_DAY = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. ]|(?<=\d)(?=[a-z]{3}\d)) ?"
    r"(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ] ?|(?<=[a-z]{3}))(?P<c>\d{1,4})",
    re.ASCII,
)
_YEAR_AND_MONTH = re.compile(r"(?P<year>\d{4})(?:[-/. ]|-?m|(?=\d\d$))(?P<month>\d\d?|[a-z]{3,9})", re.ASCII)
_MONTH_AND_YEAR = re.compile(r"(?P<month>\d\d?|[a-z]{3,9})[-/., ] ?(?P<year>\d{4}|(?<=[a-z].)\d\d)", re.ASCII)
_SERIAL_ZERO = datetime(1899, 12, 30)
_FIRST_SERIAL = 61  # spreadsheets disagree about the days before March 1900, and 0 stands for no date

Moment = tuple[datetime | None, Finding]


def _counted_time(text: str, pattern: str) -> datetime | None:
    number = read_number(text.replace(",", "."), ".", False)[0]
    if number is None:
        return None
    try:
        if pattern == SERIAL:
            return _SERIAL_ZERO + timedelta(seconds=round(number * SECONDS_A_DAY)) if number >= _FIRST_SERIAL else None
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number // EPOCH_TICKS[pattern])
    except OverflowError:
        return None


def by_pattern(text: str, pattern: str) -> datetime | None:
    if pattern in EPOCH_TICKS or pattern == SERIAL:
        return _counted_time(text, pattern)
    try:
        moment = datetime.strptime(text, re.sub(r"(?<!%)Z$", "%z", pattern))  # a final Z means UTC
    except (ValueError, re.error):
        return None
    # strptime would take 202411 for 1 January.
    return None if text.isdecimal() and len(text) < len(moment.replace(year=2000).strftime(pattern)) else moment


def day_pattern(pattern: str | None) -> str | None:
    """The part of a pattern that comes before its clock."""
    day = re.split(r"[ T,:_]*%[HI]", pattern or "")[0]
    return day if re.search("%[YyE]", day) else None


def split_moment(text: str) -> tuple[str, re.Match[str] | None]:
    """The day in lower case, and the parts of the clock if there is one."""
    text = " ".join(text.lower().split())
    parts = _DAY_AND_CLOCK.fullmatch(text) if ":" in text or text.endswith(("m", "m.")) else None
    return (parts["day"] + (parts["year"] or ""), parts) if parts else (text, None)


def read_moment(text: str, pattern: str | None, latest_year: int | None = None) -> Moment:
    """By the column's pattern, else as ISO 8601, else in any spelling that has only one meaning."""
    if pattern and (moment := by_pattern(text, pattern)):
        return _with_century(moment, pattern, latest_year)
    if not text[:9].isdecimal() or len(text) == 8:  # Python would find a date in a longer run of digits
        with suppress(ValueError):
            return datetime.fromisoformat(text), Finding.NONE
    written, parts = split_moment(text)
    day, finding = read_day(written, pattern, latest_year)
    if day is None or parts is None:
        return day, finding
    clock = _clock(parts)
    return (None, Finding.UNREADABLE) if clock is None else (datetime.combine(day, clock), finding)


def read_clock(text: str, pattern: str | None) -> Moment:
    """A time of day as the clock shows it, on some day."""
    if pattern and (moment := by_pattern(text.zfill(len(pattern)) if text.isdecimal() else text, pattern)):
        return moment, Finding.NONE
    parts = _TIME_OF_DAY.fullmatch(" ".join(text.lower().split()))
    clock = _clock(parts) if parts else None
    return (None, Finding.UNREADABLE) if clock is None else (datetime.combine(date.min, clock), Finding.NONE)


def read_month(text: str, pattern: str | None, latest_year: int | None = None) -> Moment:
    """Some moment in the month, which may be written as one of its days."""
    plain = " ".join(text.lower().split())
    parts = _YEAR_AND_MONTH.fullmatch(plain) or _MONTH_AND_YEAR.fullmatch(plain)
    if not parts or (pattern and by_pattern(text, pattern)):
        return read_moment(text, pattern, latest_year)
    first = _day(parts["year"].zfill(4), parts["month"], "1")
    if first and len(parts["year"]) == 2:
        return None, Finding.AMBIGUOUS
    return first, Finding.NONE if first else Finding.UNREADABLE


@lru_cache(maxsize=50_000)
def read_day(text: str, pattern: str | None, latest_year: int | None) -> Moment:
    """`text` is in lower case and has no clock, though `pattern` may have one."""
    if (own := day_pattern(pattern)) and (moment := by_pattern(text, own)):
        return _with_century(moment, own, latest_year)
    if len(text) == 8 and text.isdecimal():
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    if not (parts := _DAY.fullmatch(text)):
        return None, Finding.UNREADABLE
    if len(parts["a"]) != 4 and len(parts["c"]) != 4:  # a year of two digits
        is_date = all(part.isdigit() or part in _MONTH_NUMBERS for part in parts.group("a", "b"))
        return None, Finding.AMBIGUOUS if is_date else Finding.UNREADABLE
    days = {day for written in _possible_days(parts, pattern or "") if (day := _day(*written))}
    if len(days) == 1:
        return days.pop(), Finding.NONE
    return None, Finding.AMBIGUOUS if days else Finding.UNREADABLE


def _with_century(moment: datetime, pattern: str, latest_year: int | None) -> Moment:
    if "%y" not in pattern:
        return moment, Finding.NONE
    if latest_year is None:
        return (moment, Finding.NONE) if moment.year <= LAST_PLAIN_YEAR else (None, Finding.AMBIGUOUS)
    try:
        return in_century(moment, latest_year), Finding.NONE
    except ValueError:  # 29 February 1900
        return None, Finding.UNREADABLE


def _possible_days(parts: re.Match[str], pattern: str) -> list[tuple[str, str, str]]:
    """Each (year, month, day) that the text could mean."""
    a, b, c = parts["a"], parts["b"], parts["c"]
    day_first, month_first = (c, b, a), (c, a, b)
    if len(a) == 4 and a.isdigit():
        return [(a, b, c)]
    if a.isalpha() or b.isalpha():
        return [month_first if a.isalpha() else day_first]
    if re.match(r"%d\W*%m", pattern):
        return [day_first]
    if re.match(r"%m\W*%d", pattern):
        return [month_first]
    return [day_first] if parts["gap"] == "." else [day_first, month_first]


def _day(year: str, month: str, day: str) -> datetime | None:
    try:
        return datetime.fromisoformat(f"{year}-{_MONTH_NUMBERS.get(month, month):0>2}-{day:0>2}")
    except ValueError:
        return None


def _clock(parts: re.Match[str]) -> time | None:
    hour, minute, second, hours, minutes = (
        int(part or 0) for part in parts.group("hour", "minute", "second", "hours", "minutes")
    )
    if parts["half"] and hour < 24:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    offset = timedelta(hours=_ZONES.get(parts["zone"], hours), minutes=minutes) * (-1 if parts["sign"] == "-" else 1)
    try:
        return time(hour, minute, second, tzinfo=timezone(offset) if parts["sign"] or parts["zone"] else None)
    except ValueError:
        return None
