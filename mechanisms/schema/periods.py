"""A period of a data set: whole local days, by one of its time columns. It rests on the public schema alone."""

import math
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Self

from mechanisms.errors import InputError
from mechanisms.schema.conditions import some_of
from mechanisms.schema.fields import Field
from mechanisms.schema.model import CURRENT_YEARS, Schema
from mechanisms.schema.number_line import EPOCH, SECONDS_A_DAY, place_of
from mechanisms.schema.period_spellings import Days, end_of_month, read_days
from mechanisms.schema.publishing import bound_at
from mechanisms.schema.statement_checks import check_rules
from mechanisms.wording import quoted

A_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    column: str
    first: date
    last: date
    """Both days are included."""

    @classmethod
    def whole(cls, schema: Schema, column: str) -> Self:
        """All the days that a time column's bounds reach."""
        field, (low, high) = schema[column], schema.limits(column)
        first, last = _day_at(schema, field, low), _day_at(schema, field, high)
        if field.type == "datetime" and first < last and high == _place(schema, field, last):
            # As a month's first midnight, and as a bound that a listing found, this is where the day before ends.
            last -= A_DAY * (last.day == 1 or was_found(schema, column))
        return cls(column, first, end_of_month(last) if field.type == "yearmonth" else last)

    @classmethod
    def at(cls, schema: Schema, column: str, place: float) -> Self:
        """The day of a stored value, or its month in a column of months."""
        day = _day_at(schema, schema[column], place)
        return cls(column, day, end_of_month(day) if schema[column].type == "yearmonth" else day)

    @classmethod
    def read(cls, given: object, schema: Schema) -> Self:
        """Any spelling, cut to the data's own period."""
        asked = read_days(given)
        field = _column_for(asked, schema)
        whole = cls.whole(schema, field.name)
        first, last = asked.first or date.min, asked.last or date.max
        if field.type == "yearmonth":
            first, last = first.replace(day=1), end_of_month(last)
        if first > whole.last or last < whole.first:
            raise InputError(
                f"{asked.in_words()} lies outside the data's period, which runs from {whole.first} to {whole.last}. "
                "Choose days within that."
            )
        return cls(field.name, max(first, whole.first), min(last, whole.last))

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def share_of(self, schema: Schema) -> float:
        return self.days / self.whole(schema, self.column).days

    def spelt(self, schema: Schema) -> str:
        """The one form that is stored, such as 1997-03-01/1997-03-31. Among several times, it names its column."""
        return str(Days(self.first, self.last, self.column if len(time_columns(schema)) > 1 else None))

    def reach(self, schema: Schema) -> tuple[float, float]:
        """The least stored value that lies in it, and the least that lies after it.

        Rows before the data's period count as its first day. Those after it wait for a version that reaches them,
        unless only noise says where it ends.
        """
        field, whole = schema[self.column], self.whole(schema, self.column)
        is_open = self.last >= whole.last and was_found(schema, self.column)
        return (
            -math.inf if self.first <= whole.first else _place(schema, field, self.first),
            math.inf if is_open else _place_after(schema, field, self.last),
        )

    def narrowed(self, schema: Schema) -> Schema:
        """The schema of this period's rows alone. Their time lies in these days, and is never missing or a code."""
        if id(schema) not in self._narrowed:
            field, (low, high) = schema[self.column], schema.limits(self.column)
            first, last = _place(schema, field, self.first), _place_after(schema, field, self.last) - 1
            bounds = {"minimum": bound_at(schema, field, first)} if first > low else {}
            bounds |= {"maximum": bound_at(schema, field, last)} if last < high else {}
            narrow = field.constrained(required=True, **bounds)
            fields = (narrow.model_copy(update={"codes": ()}) if each is field else each for each in schema.fields)
            marked = schema.with_privacy(narrowed=bool(schema.rules))
            self._narrowed[id(schema)] = schema, marked.model_copy(update={"fields": tuple(fields)})
        return self._narrowed[id(schema)][1]

    @cached_property
    def _narrowed(self) -> dict[int, tuple[Schema, Schema]]:
        """By identity, since every query asks, and a wide schema is slow to hash."""
        return {}


def canonical(given: object, schema: Schema) -> str | None:
    """Equal periods come out alike, and one that covers all the data as None. Raises `InputError`."""
    period = Period.read(given, schema)
    if period == Period.whole(schema, period.column):
        return None
    try:
        check_rules(period.narrowed(schema))
    except ValueError:
        raise InputError("By the data set's rules, no row can lie in this period. Choose another.") from None
    return period.spelt(schema)


def narrowed(schema: Schema, period: str | None) -> Schema:
    return Period.read(period, schema).narrowed(schema) if period else schema


def time_columns(schema: Schema) -> list[Field]:
    return [field for field in schema.columns if field.has_period]


def likely_times(schema: Schema) -> list[Field]:
    """The columns that could be the time of a row. If there is one, a period need not name it."""
    timed = time_columns(schema)
    declared = schema.mobility.time if schema.mobility else schema.history.order
    if named := [field for field in timed if field.name == declared]:
        return named
    changing = [field for field in timed if field.name not in (schema.history.fixed or ())] or timed
    ends = [Period.whole(schema, field.name).last.year for field in changing]
    return [field for field, end in zip(changing, ends, strict=True) if end >= max(ends) - CURRENT_YEARS]


def was_found(schema: Schema, column: str) -> bool:
    """Whether a listing found the column's bounds, with noise."""
    return schema.privacy.declared is not None and column not in schema.privacy.declared


def _column_for(asked: Days, schema: Schema) -> Field:
    timed = {field.name: field for field in time_columns(schema)}
    if not timed:
        raise InputError("This data set has no date or time column, so it has no periods. Leave the period out.")
    if asked.column is not None:
        if asked.column not in timed:
            raise InputError(f"{quoted(asked.column)} is no date or time column. Choose from {some_of([*timed])}.")
        return timed[asked.column]
    first, *others = likely_times(schema)
    if others:
        raise InputError(
            f"This data set has several times: {some_of([field.name for field in (first, *others)])}. "
            f"Name the column that you mean, as in {replace(asked, column=first.name)}."
        )
    return first


def _place(schema: Schema, field: Field, day: date) -> float:
    return place_of(datetime.combine(day, time.min), field.type, schema.zone)


def _place_after(schema: Schema, field: Field, day: date) -> float:
    return math.inf if day == date.max else _place(schema, field, day + A_DAY)


def _day_at(schema: Schema, field: Field, place: float) -> date:
    try:
        if field.type == "yearmonth":
            return date(1970 + int(place // 12), int(place % 12) + 1, 1)
        moment = EPOCH + timedelta(seconds=place * (SECONDS_A_DAY if field.type == "date" else 1))
        return moment.astimezone(schema.zone).date() if field.type == "datetime" else moment.date()
    except (OverflowError, ValueError):  # a bound that is yet to be found, or at the calendar's very end
        return date.max if place > 0 else date.min
