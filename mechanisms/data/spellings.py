"""How one piece of text is read as a number or a time. Nothing here sees a second value."""

import enum
import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from mechanisms.data.schema import EPOCH_TICKS, Field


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


_PLAIN_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<group>[., '])(?:\d{2,3}(?P=group))*\d{3}(?P<rest>(?!(?P=group))[.,]\d*)?")
_SIGNED = re.compile(r"([+-]?)[$€£¥₹]? ?([+-]?)([\d.,].*?) ?[$€£¥₹%]?(-?)")
_TYPOGRAPHY = str.maketrans({"−": "-", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "})
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def decimal_mark(field: Field) -> str | None:
    return field.decimal_char or {".": ",", ",": "."}.get(field.group_char or "")


def read_number(text: str, mark: str | None, whole: bool) -> tuple[float | None, Finding]:
    """`mark` is the declared decimal mark. Without one, 1.234 is a fraction, and 1,234 could be either."""
    text = text if text.isascii() else text.translate(_TYPOGRAPHY | _FULL_WIDTH)
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    signed = _SIGNED.fullmatch(text)
    if not signed or len(sign := signed[1] + signed[2] + signed[4]) > 1:
        return None, Finding.UNREADABLE
    digits = signed[3]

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
    if not _PLAIN_NUMBER.fullmatch(digits) or not math.isfinite(number := float(sign + digits)):
        return None, Finding.UNREADABLE
    return number, finding


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_DATE_AND_CLOCK = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. ]) ?(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?"
    r"(?P<c>\d{1,4})"
    r"(?:(?:t|,? )(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


def _unix_time(text: str, ticks: int) -> datetime | None:
    number = read_number(text.replace(",", "."), ".", False)[0]
    try:
        return None if number is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number // ticks)
    except OverflowError:
        return None


def by_pattern(text: str, pattern: str) -> datetime | None:
    if pattern in EPOCH_TICKS:
        return _unix_time(text, EPOCH_TICKS[pattern])
    try:
        moment = datetime.strptime(text, re.sub(r"(?<!%)Z$", "%z", pattern))  # a final Z means UTC
    except (ValueError, re.error):
        return None
    # strptime would take 202411 for 1 January.
    return None if text.isdecimal() and len(text) < len(moment.replace(year=2000).strftime(pattern)) else moment


def read_moment(text: str, pattern: str | None) -> tuple[datetime | None, Finding]:
    """By the column's pattern, else as ISO 8601, else in any spelling that has only one meaning."""
    if pattern and (moment := by_pattern(text, pattern)):
        return moment, Finding.NONE
    if not text[:9].isdecimal() or len(text) == 8:  # Python would find a date in a longer run of digits
        with suppress(ValueError):
            return datetime.fromisoformat(text), Finding.NONE
    parts = _DATE_AND_CLOCK.fullmatch(" ".join(text.lower().split()))
    if not parts:
        return None, Finding.UNREADABLE
    if len(parts["a"]) != 4 and len(parts["c"]) != 4:
        return None, Finding.AMBIGUOUS  # a year of two digits
    moments = {moment for day in _possible_days(parts, pattern or "") if (moment := _moment(*day, parts))}
    if len(moments) == 1:
        return moments.pop(), Finding.NONE
    return None, Finding.AMBIGUOUS if moments else Finding.UNREADABLE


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


def _moment(year: str, month: str, day: str, parts: re.Match[str]) -> datetime | None:
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    zone = "Z" if parts["zone"] in ("z", "utc", "gmt") else parts["zone"] or ""
    clock = f"{hour:02}:{parts['minute'] or '00'}:{parts['second'] or '00'}{zone}"
    try:
        return datetime.fromisoformat(f"{year}-{_MONTH_NUMBERS.get(month, month):0>2}-{day:0>2}T{clock}")
    except ValueError:
        return None
