"""Public facts that every made-up row obeys.

Rows come as places, an array of floats for each column: a category lies at its index, and NaN is a missing value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mechanisms.errors import InputError
from mechanisms.schema.conditions import Clause, find_column, parse_condition
from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.schema.statements import StatedRule

Places = Mapping[str, np.ndarray]
_Schema = TypeVar("_Schema", bound=Domains)
_KINDS = {"integer": "numbers", "number": "numbers", "date": "dates", "datetime": "dates"}
_KINDS |= {"time": "times of day", "yearmonth": "months"}


@dataclass(frozen=True)
class Implication:
    """Where all of `given` hold, so do all of `then`."""

    given: tuple[Clause, ...]
    then: tuple[Clause, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(clause.column for clause in (*self.given, *self.then)))

    def applies(self, places: Places) -> np.ndarray:
        return self._all_hold(self.given, places)

    def broken(self, places: Places) -> np.ndarray:
        return np.asarray(self.applies(places) & ~self._all_hold(self.then, places))

    def _all_hold(self, clauses: tuple[Clause, ...], places: Places) -> np.ndarray:
        held = np.ones(np.shape(places[self.columns[0]]), bool)
        for clause in clauses:
            held &= clause.holds(places[clause.column])
        return held


@dataclass(frozen=True)
class Ordered:
    """`first` is at most `second`. It holds where either is missing or is a code, which is no quantity."""

    first: str
    second: str
    codes: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
    steps: tuple[int, int] = (1, 1)
    """How many of each column's places count as one: beside a date, a date-time counts as its day."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.first, self.second

    def applies(self, places: Places) -> np.ndarray:
        return np.asarray(~np.isnan(np.add(*self._quantities(places))))

    def broken(self, places: Places) -> np.ndarray:
        return np.asarray(np.greater(*self._quantities(places)))

    def _quantities(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        first, second = (
            np.where(np.isin(places[name], codes), np.nan, places[name] if step == 1 else places[name] // step)
            for name, codes, step in zip(self.columns, self.codes, self.steps, strict=True)
        )
        return first, second


Rule = Implication | Ordered


def declared_rules(schema: Domains) -> tuple[Rule, ...]:
    """One for each of the schema's. A column whose categories are yet to be found has those that the rules name."""
    named = with_named_categories(schema)
    return tuple(parse_rule(stated, named) for stated in schema.rules)


def parse_rule(stated: StatedRule, schema: Domains) -> Rule:
    """A value may lie outside its column's bounds, as those that a listing found can leave it."""
    if stated.ordered:
        first, second = (find_column(name, schema) for name in stated.ordered)
        return _ordered(first, second, schema)
    given, then = (parse_condition(condition, schema, within_bounds=False) for condition in stated.conditions)
    if not then:
        raise InputError('Its "then" names no column. Say what must hold.')
    return Implication(given, then)


def named_categories(schema: Domains, name: str) -> tuple[str, ...]:
    wanted = [condition.get(name) for stated in schema.rules for condition in stated.conditions]
    values = [value for each in wanted for value in (each if isinstance(each, list) else [each])]
    return tuple(sorted({_spelt(value) for value in values if isinstance(value, str | int | float)} - {""}))


def with_named_categories(schema: _Schema) -> _Schema:
    def named(field: Field) -> Field:
        is_open = field.is_category and not field.is_declared and field.name != schema.person
        return field.naming(named_categories(schema, field.name)) if is_open else field

    return schema.model_copy(update={"fields": tuple(map(named, schema.fields))})


def _spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _ordered(first: Field, second: Field, schema: Domains) -> Ordered:
    if first == second:
        raise InputError("It names one column twice. Name two.")
    for field in (first, second):
        if field.is_category:
            raise InputError(f'"{field.name}" has categories, and only numbers, dates and times can be ordered.')
    if _KINDS[first.type] != _KINDS[second.type]:
        raise InputError(
            f'"{first.name}" has {_KINDS[first.type]} and "{second.name}" has {_KINDS[second.type]}, '
            "which cannot be compared. Name two columns of one kind."
        )
    steps = {("datetime", "date"): (SECONDS_A_DAY, 1), ("date", "datetime"): (1, SECONDS_A_DAY)}
    codes = tuple(schema.codes(first.name)), tuple(schema.codes(second.name))
    return Ordered(first.name, second.name, codes, steps.get((first.type, second.type), (1, 1)))
