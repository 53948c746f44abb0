"""The days that each version of a data set added, from its public schema and the last day that its provider stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import pairwise
from typing import Any, Self

from mechanisms.schema.model import Schema
from mechanisms.schema.period_spellings import end_of_month
from mechanisms.schema.periods import A_DAY, Period, likely_times, was_found

# How far from a month's end a found bound is still taken for it. A listing would rather run over than cut people off.
_DAYS_SHORT, _DAYS_OVER = 3, 15


@dataclass(frozen=True)
class Edition:
    schema: Schema
    stated_end: date | None = None

    @classmethod
    def of(cls, schema: Mapping[str, Any], period_end: str | None) -> Self:
        """From what is stored of it."""
        stated = datetime.strptime(period_end, "%Y-%m-%d").date() if period_end else None
        return cls(Schema.parse(schema), stated)


def added_periods(editions: Sequence[Edition]) -> list[Period]:
    """One for each version, from the first. Each builds on the one before it. Empty if the data has no time.

    A new period starts on the day after the last one ends. A version that reaches no further than those before it has
    the last period again, since it corrects or completes that.
    """
    if not (times := likely_times(editions[-1].schema)):
        return []
    column = times[0].name
    periods, is_settled = [Period.whole(editions[0].schema, column)], False
    for before, edition in pairwise(editions):
        whole, last = Period.whole(edition.schema, column), periods[-1]
        has_grown = whole.last > Period.whole(before.schema, column).last
        end = _stated_end(edition, whole) or (whole.last if has_grown else None)
        if end and not is_settled:
            last = replace(last, last=_end_of_the_first(last, was_found(editions[0].schema, column), end))
            periods, is_settled = [last] * len(periods), end != last.last
            if end < last.last:  # its bounds were declared ahead, and nothing says where its rows ended
                last = replace(last, last=end)
        periods.append(Period(column, last.last + A_DAY, end) if end and end > last.last else last)
    return periods


def _stated_end(edition: Edition, whole: Period) -> date | None:
    if not edition.stated_end or edition.stated_end < whole.first:
        return None
    is_monthly = edition.schema[whole.column].type == "yearmonth"
    return min(end_of_month(edition.stated_end) if is_monthly else edition.stated_end, whole.last)


def _end_of_the_first(bounds: Period, is_found: bool, next_end: date) -> date:
    """Its bounds may be noisy, or declared ahead. If the next version ends with a month, it probably did too."""
    if next_end != end_of_month(next_end) or next_end <= end_of_month(bounds.first):
        return bounds.last
    month_before = next_end.replace(day=1) - A_DAY
    if not is_found:
        is_second_month = month_before == end_of_month(bounds.first)
        return month_before if is_second_month and bounds.last > next_end else bounds.last
    if bounds.last >= next_end:
        return month_before
    if (after := end_of_month(bounds.last)) < next_end and after.day - bounds.last.day <= _DAYS_SHORT:
        return after
    is_over = bounds.last.day <= _DAYS_OVER and bounds.first < bounds.last.replace(day=1)
    return bounds.last.replace(day=1) - A_DAY if is_over else bounds.last
