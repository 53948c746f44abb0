"""The ways to write a period, read without a schema."""

import calendar
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from mechanisms.errors import InputError
from mechanisms.wording import quoted

_EXAMPLES = "Write a year, a quarter, a month or a day, such as 2025-Q1 or 2025-03, or two ends, as in 2025-01/2025-03."
_BETWEEN_ENDS = re.compile(r"/|,|\.\.(?!/)| to ")
_UNIT = re.compile(r"(\d{4})(?:-?Q([1-4])|-?W(\d\d)|-(\d\d?)(?:-(\d\d?))?|(\d\d)(\d\d)?)?", re.ASCII | re.IGNORECASE)
_WHOLE_DAYS = re.compile(r"[T ]00:00(:00)?$"), re.compile(r"[T ]23:59(:59)?$")
_END_KEYS = ("minimum", "start", "from", "first"), ("maximum", "end", "to", "last", "until")


@dataclass(frozen=True)
class Days:
    """Both ends are included, and one that is None is open."""

    first: date | None
    last: date | None
    column: str | None = None

    def __str__(self) -> str:
        return f"{self.column}=" * (self.column is not None) + f"{self.first or ''}/{self.last or ''}"

    def in_words(self) -> str:
        if self.first is None or self.last is None:
            words = f"{self.first} onward" if self.first else f"up to {self.last}"
        else:
            units = (str(self.first)[:length] for length in (4, 7, 10))
            whole = (unit for unit in units if _ends_of(unit) == (self.first, self.last))
            words = next(whole, f"{self.first} to {self.last}")
        return words if self.column is None else f"{words} by {quoted(self.column)}"


def read_days(given: object) -> Days:
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    if isinstance(given, Mapping):
        return _from_object(given)
    if isinstance(given, list | tuple):
        return _between(list(given))
    column, equals, days = str(given).rpartition("=")
    ends = _BETWEEN_ENDS.split(days.strip().removesuffix("/..") + "/" * days.strip().endswith("/.."))
    return replace(_between(list(ends)), column=column.strip() if equals else None)


def end_of_month(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _from_object(given: Mapping[str, object]) -> Days:
    ends = [[value for key, value in given.items() if key in keys] for keys in _END_KEYS]
    others = [key for key in given if key not in ("column", *_END_KEYS[0], *_END_KEYS[1])]
    if len(given) == len(others) == 1:  # a condition on one column
        wanted = given[others[0]]
        if not (isinstance(wanted, Mapping) and any(isinstance(each, Mapping) for each in wanted.values())):
            return replace(read_days(wanted), column=others[0])
    if others or max(map(len, ends)) > 1:
        raise InputError("As an object, it takes a minimum, a maximum or both, and a column if the data has several.")
    column = given.get("column")
    return replace(_between([next(iter(end), None) for end in ends]), column=None if column is None else str(column))


def _between(ends: list[object]) -> Days:
    texts = ["" if end is None else str(end).strip().removeprefix("..") for end in ends]
    if len(texts) > 2 or not any(texts):
        raise InputError(f"It needs one or two ends. {_EXAMPLES}")
    first, last = (
        _ends_of(_WHOLE_DAYS[side].sub("", text))[side] if text else None
        for side, text in enumerate((texts[0], texts[-1]))
    )
    if first and last and first > last:
        raise InputError(f"It starts on {first}, which is after its end on {last}. Give the earlier end first.")
    return Days(first, last)


def _ends_of(text: str) -> tuple[date, date]:
    """The first and the last day of a year, a quarter, a month, a week or a day."""
    if match := _UNIT.fullmatch(text):
        year, (quarter, week) = int(match[1]), match.group(2, 3)
        month, day = match.group(4, 5) if match[4] else match.group(6, 7)
        with suppress(ValueError, OverflowError):
            if week:
                return date.fromisocalendar(year, int(week), 1), date.fromisocalendar(year, int(week), 7)
            if day:
                return date(year, int(month), int(day)), date(year, int(month), int(day))
            first, last = (3 * int(quarter) - 2, 3 * int(quarter)) if quarter else (int(month or 1), int(month or 12))
            return date(year, first, 1), end_of_month(date(year, last, 1))
    if ":" in text:
        raise InputError(f"{quoted(text)} has a time of day, and a period is whole days. Give the day alone.")
    raise InputError(f"{quoted(text)} is not a date that Stoa can read. {_EXAMPLES}")
