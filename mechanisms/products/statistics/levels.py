"""The groups that an entry of `by` asks for, such as `town`, `age:10` or `date:month`. They are public."""

import math
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from mechanisms.errors import InputError
from mechanisms.products.shared.columns import allowed, narrowed
from mechanisms.products.shared.group_sums import MAX_GROUPS, Grouping
from mechanisms.schema.conditions import FAR, TIME_UNITS, Clause, find_column
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

UNITS = {
    "yearmonth": ("year", "quarter", "month"),
    "date": ("year", "quarter", "month", "week", "day", "weekday"),
    "datetime": ("year", "quarter", "month", "week", "day", "hour", "weekday", "hour-of-day"),
    "time": ("hour",),
}
_STEPS = {"year": ("Y", 1), "quarter": ("M", 3), "month": ("M", 1), "week": ("D", 7), "day": ("D", 1), "hour": ("h", 1)}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FIRST_MONDAY = 4  # days after 1 January 1970
_MOST_PERIODS, _MOST_VALUES, _MOST_RANGES = 40, 25, 12  # by default; more show more, and each is noisier


@dataclass(frozen=True)
class Levels:
    grouping: Grouping
    named: tuple[str, ...]
    how: str = ""
    """What follows the colon, with a default spelt out, and in one spelling."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.named, OTHER, "")


def split_entry(entry: str, schema: Schema) -> tuple[Field, str]:
    """A column's name may itself hold a colon."""
    is_name = ":" not in entry or any(field.name == entry for field in schema.fields)
    name, _, how = (entry, "", "") if is_name else entry.rpartition(":")
    return find_column(name.strip(), schema), how.strip().lower()


def entry_of(levels: Levels, schema: Schema) -> str:
    """The one spelling of all entries that give these levels. A space keeps it from being another column's name."""
    entry = levels.grouping.column + (levels.how and f":{levels.how}")
    return entry + " " * (bool(levels.how) and any(field.name == entry for field in schema.fields))


def levels_of(entry: str, schema: Schema, where: tuple[Clause, ...]) -> Levels:
    field, how = split_entry(entry, schema)
    if field.is_category:
        if how:
            raise InputError(f'"{field.name}" has categories, so it takes no "{how[:200]}". Give its name alone.')
        kept = allowed(field, where).tolist()
        return Levels(Grouping(field.name, kept=tuple(kept)), tuple(field.categories[at] for at in kept))
    # A trial checks its options before it has found the domain, and again after.
    low, high = narrowed(field.name, *schema.limits(field.name), where) if field.is_declared else (0.0, 0.0)
    edges, named, cycle, how = _ranges(field, how, low, high) if field.is_number else _periods(field, how, low, high)
    return Levels(Grouping(field.name, tuple(map(float, edges)), cycle=cycle), tuple(named), how)


_Cut = tuple[list[float], list[str], tuple[float, float] | None, str]


def _ranges(field: Field, how: str, low: float, high: float) -> _Cut:
    try:
        numbers = [float(part) for part in how.split("/") if part]
        is_usable = all(abs(number) < FAR and (number.is_integer() or not field.is_whole) for number in numbers)
    except ValueError:
        is_usable = False
    if not is_usable or (how and not numbers) or ("/" not in how and numbers and numbers[0] <= 0):
        raise InputError(
            f'"{field.name}" takes a width, as in {field.name}:10, or the {"whole " * field.is_whole}numbers at which '
            f"ranges start, as in {field.name}:18/30/65."
        )
    if "/" in how:
        edges = [-FAR, *sorted(set(numbers)), FAR]
        how = "".join(f"{number!r}/" for number in edges[1:-1])
    else:
        width = numbers[0] if numbers else _usual_width(field, low, high)
        _require_few((high - low) / width if abs(low) / width < 1e15 else math.inf, field, "a greater width")
        first, how = math.floor(low / width), repr(float(width))
        last = max(math.floor(high / width) + 1 if field.is_whole else math.ceil(high / width), first + 1)
        edges = sorted({float(f"{step * width:.15g}") for step in range(first, last + 1)})
        edges += [math.nextafter(edges[0], math.inf)] * (len(edges) == 1)
    named = [_range_name(field, start, stop) for start, stop in pairwise(edges)]
    if edges[-1] == high and not field.is_whole:
        edges[-1], named[-1] = math.nextafter(high, math.inf), named[-1].replace("under ", "")
    return edges, named, None, how


def _usual_width(field: Field, low: float, high: float) -> float:
    if high == low or (field.is_whole and high - low < _MOST_VALUES):
        return 1
    finest = math.floor(math.log10(max(high - low, 1e-300))) - 2
    widths = (digit * 10.0**power for power in count(finest) for digit in (1, 2, 5))
    return next(width for width in widths if (high - low) / width <= _MOST_RANGES)


def _range_name(field: Field, start: float, stop: float) -> str:
    if start == -FAR or stop == FAR:
        return f"under {stop:.15g}" if start == -FAR else f"{start:.15g} and over"
    if not field.is_whole:
        return f"{start:.15g} to under {stop:.15g}"
    return f"{start:.15g}" if stop == start + 1 else f"{start:.15g} to {stop - 1:.15g}"


def _periods(field: Field, how: str, low: float, high: float) -> _Cut:
    units = UNITS[field.type]
    if how and how not in units:
        raise InputError(f'"{field.name}" cannot be grouped by "{how[:200]}". Choose {", ".join(units)}.')
    if how == "weekday":
        day = SECONDS_A_DAY if field.type == "datetime" else 1
        return [at * day for at in range(8)], list(_WEEKDAYS), (_FIRST_MONDAY * day, 7 * day), how
    if how == "hour-of-day" or field.type == "time":
        hours = [f"{at:02}:00" for at in range(24)]
        return [at * 3_600 for at in range(25)], hours, (SECONDS_A_DAY, SECONDS_A_DAY), how or "hour"
    line = f"datetime64[{TIME_UNITS[field.type]}]"

    def starts(unit: str) -> range:
        code, length = _STEPS[unit]
        first, last = np.array([low, high]).astype(np.int64).astype(line).astype(f"datetime64[{code}]").astype(int)
        return range(first - (first - _FIRST_MONDAY * (unit == "week")) % length, last + length + 1, length)

    fitting = [unit for unit in units if unit in _STEPS and len(starts(unit)) - 1 <= _MOST_PERIODS]
    unit = how or (fitting or ["year"])[-1]
    _require_few(len(starts(unit)), field, "a longer unit of time, or filter it")
    moments = np.array(starts(unit)).astype(f"datetime64[{_STEPS[unit][0]}]")
    named = [str(moment) for moment in moments[:-1]]
    if unit == "quarter":
        named = [f"{name[:-3]}-Q{(int(name[-2:]) + 2) // 3}" for name in named]
    named = [name + ":00" * (unit == "hour") for name in named]
    return moments.astype(line).astype(float).tolist(), named, None, unit


def _require_few(levels: float, field: Field, way_out: str) -> None:
    if levels > MAX_GROUPS:
        raise InputError(f'"{field.name}" would make more than {MAX_GROUPS:,} groups. Choose {way_out}.')
