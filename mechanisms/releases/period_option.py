"""The option `period`, which every product takes, and what it does to a quote."""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import pydantic

from mechanisms.privacy.budget import Budget
from mechanisms.schema.model import Schema
from mechanisms.schema.period_spellings import read_days
from mechanisms.schema.periods import Period

T = TypeVar("T")
# The share of people in a period is its share of the days to this power: 1 if each is seen once, and 0 if all stay.
_TURNOVER_OF_ROWS, _TURNOVER_OF_HISTORIES, _TURNOVER_OF_TRACES = 1.0, 0.75, 0.25


def _as_text(given: Any) -> str | None:
    return None if given in (None, "", [], {}) else str(read_days(given))


PeriodText = Annotated[
    str | None,
    pydantic.BeforeValidator(_as_text, json_schema_input_type=str | list[str | None] | dict[str, Any] | None),
    pydantic.Field(
        title="Period",
        description="For data with a time: only the rows of a year, quarter, month or day, such as 2025-Q1 or 2025-03, "
        "or those from one to another, as in 2025-01/2025-03. Both ends are included.",
    ),
]


def seeing_its_period(judge: Callable[..., T]) -> Callable[..., T]:
    """For what takes a schema first and options last. The head count stays, so that no guess refuses an order."""
    return lambda schema, *facts: judge(facts[-1].narrowed(schema), *facts)


def forecasting_its_period(forecast: Callable[[Schema, Budget, int, Any], T]) -> Callable[..., T]:
    def in_period(schema: Schema, budget: Budget, people: int, options: Any) -> T:
        if options.period:
            people = people_in(Period.read(options.period, schema).share_of(schema), people, schema)
        return forecast(options.narrowed(schema), budget, people, options)

    return in_period


def people_in(share_of_days: float, people: int, schema: Schema) -> int:
    """A guess for a quote, from the people of a longer or a shorter time."""
    if schema.mobility:
        turnover = _TURNOVER_OF_TRACES
    else:
        turnover = _TURNOVER_OF_HISTORIES if schema.max_rows > 1 else _TURNOVER_OF_ROWS
    return round(people * math.pow(share_of_days, turnover))
