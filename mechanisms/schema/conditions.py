"""A condition on a row, such as {"age": {"maximum": 16}, "town": ["Ely", "Rye"]}, checked against the public schema."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from mechanisms.errors import InputError
from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import MAX_CATEGORIES, OTHER, Field
from mechanisms.schema.number_line import MAX_MAGNITUDE
from mechanisms.schema.prefixes import held_by

MAX_CLAUSES = 20
FAR = 2 * MAX_MAGNITUDE
"""Beyond every stored value. It stands for infinity, which JSON lacks."""
TIME_UNITS = {"date": "D", "datetime": "s", "yearmonth": "M"}
"""NumPy's name for one step along the number line of each type."""
YEAR_MONTH_OR_DAY = re.compile(r"\d{4}(-\d\d){0,2}", re.ASCII)
_NAMES_SHOWN = 12
Span = tuple[float, float]


@dataclass(frozen=True)
class Clause:
    """It holds where the column lies in one of `spans`, ends included. A category lies at its index."""

    column: str
    spans: tuple[Span, ...]
    missing: bool = False

    def holds(self, places: np.ndarray) -> np.ndarray:
        """`places` has NaN for a missing value."""
        lows, highs = np.array(sorted([(-math.inf, -math.inf), *self.spans])).T
        if len(self.spans) == 1:
            held = (lows[1] <= places) & (places <= highs[1])
        else:
            held = places <= np.maximum.accumulate(highs)[np.searchsorted(lows, places, "right") - 1]
        return np.asarray(held | np.isnan(places) if self.missing else held)


def parse_condition(given: Mapping[str, Any], schema: Domains, within_bounds: bool = True) -> tuple[Clause, ...]:
    if len(given) > MAX_CLAUSES:
        raise InputError(f"A condition may name at most {MAX_CLAUSES} columns.")
    if not within_bounds:
        fields = (f.constrained(minimum=None, maximum=None) if f.name in given else f for f in schema.fields)
        schema = schema.model_copy(update={"fields": tuple(fields)})
    clauses = tuple(_clause(find_column(name, schema), wanted, schema) for name, wanted in sorted(given.items()))
    if sum(len(clause.spans) for clause in clauses) > MAX_CATEGORIES:
        raise InputError(f"A condition may list at most {MAX_CATEGORIES:,} values in all. Use ranges, or fewer values.")
    return clauses


def find_column(name: str, schema: Domains) -> Field:
    if name == schema.person:
        raise InputError(f'"{name}" identifies people, so nothing can be asked about it. Choose another column.')
    names = [field.name for field in schema.columns]
    if name not in names:
        raise InputError(f'This data set has no column "{name[:200]}". Its columns are {some_of(names)}.')
    return schema[name]


def some_of(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _clause(field: Field, wanted: Any, schema: Domains) -> Clause:
    if isinstance(wanted, Mapping):
        return Clause(field.name, _range(field, wanted, schema))
    values = wanted if isinstance(wanted, list) else [wanted]
    if not 1 <= len(values) <= MAX_CATEGORIES:
        raise InputError(f'Give "{field.name}" from 1 to {MAX_CATEGORIES:,} values.')
    present = [value for value in values if value is not None]
    if field.is_category:
        spans = {(index, index) for index in _indices(field, present)}
    else:
        spans = {_reachable(field, _span(field, value, schema), str(value), schema) for value in present}
    return Clause(field.name, tuple(sorted(spans)), missing=len(present) < len(values))


def _range(field: Field, wanted: Mapping[str, Any], schema: Domains) -> tuple[Span, ...]:
    ends = {end: value for end, value in wanted.items() if value is not None}
    if not ends or set(wanted) - {"minimum", "maximum"}:
        raise InputError(f'A range of "{field.name}" takes a minimum, a maximum or both, and nothing else.')
    numbers = field.category_numbers
    if field.is_category and numbers is None:
        raise InputError(f'"{field.name}" has categories, and so no minimum or maximum. Give a list of its values.')
    low = _span(field, ends["minimum"], schema)[0] if "minimum" in ends else -FAR
    high = _span(field, ends["maximum"], schema)[1] if "maximum" in ends else FAR
    if low > high:
        raise InputError(f'The minimum of "{field.name}" is above its maximum.')
    if numbers is None:
        return (_reachable(field, (low, high), "this range", schema),)
    if not (spans := tuple((float(at), float(at)) for at, number in enumerate(numbers) if low <= number <= high)):
        raise InputError(f'"{field.name}" has no value in this range. Its values are {some_of([*field.categories])}.')
    return spans


def _indices(field: Field, values: list[Any]) -> list[float]:
    if not field.is_declared:
        return []  # a trial checks again once it has found the categories
    by_value: dict[Any, int] = {number: at for at, number in enumerate(field.category_numbers or ())}
    by_value |= {f"{OTHER} {name}": at for at, name in enumerate(field.categories) if name in field.prefix_groups}
    by_value |= {name: at for at, name in enumerate(field.categories)}
    indices: list[int] = []
    groups = set(field.prefix_groups)
    for value in values:
        spelt = str(value).lower() if field.type == "boolean" or isinstance(value, bool) else str(value)
        at = by_value.get(spelt, by_value.get(value if isinstance(value, float) else spelt))
        if at is None:
            raise InputError(f'"{field.name}" has no value "{str(value)[:200]}". {_in_its_place(field, spelt)}')
        indices.append(at)
        if spelt in groups:
            indices += [by_value[name] for name in held_by(spelt, field.constraints.enum or ())]
    return [float(at) for at in indices]


def _in_its_place(field: Field, value: str) -> str:
    if (at := field.indices_of(pa.array([value.encode(errors="replace")], pa.string()))[0]) >= 0:
        return f'It lies in the group "{field.categories[at]}", which you can ask for.'
    return f"Its values are {some_of([*field.categories])}."


def _span(field: Field, value: Any, schema: Domains) -> Span:
    """A year, a month or a day stands for all of itself."""
    try:
        if isinstance(value, bool | list | dict):
            raise ValueError(value)
        if (unit := TIME_UNITS.get(field.type)) and YEAR_MONTH_OR_DAY.fullmatch(str(value)):
            start = np.datetime64(str(value))
            first, after = np.array([start, start + 1]).astype(f"datetime64[{unit}]").astype(float)
            return float(first), float(max(first, after - 1))
        place = float(value) if field.type in ("integer", "number") else schema.position(field, str(value))
        if abs(place) <= FAR:
            return place, place
    except (ValueError, OverflowError):
        pass
    examples = {"date": "2025-01-31", "datetime": "2025-01-31T14:30:00", "yearmonth": "2025-01", "time": "14:30"}
    raise InputError(f'"{field.name}" takes values such as {examples.get(field.type, 12)}, not "{str(value)[:200]}".')


def _reachable(field: Field, span: Span, what: str, schema: Domains) -> Span:
    low, high = schema.limits(field.name)
    if (span[1] < low or span[0] > high) and not any(span[0] <= code <= span[1] for code in schema.codes(field.name)):
        ends = [str(schema.spell(field.name, end)) if math.isfinite(end) else "any value" for end in (low, high)]
        raise InputError(
            f'The public domain of "{field.name}" runs from {ends[0]} to {ends[1]}, and {what} lies outside it.'
        )
    return span
