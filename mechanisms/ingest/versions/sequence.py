"""Files that come out of turn, so that a version's period would not be that of its rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from mechanisms.ingest.likeness.marks import stored_column
from mechanisms.ingest.versions.concerns import Concern, Kind
from mechanisms.schema.added_periods import Edition, added_periods
from mechanisms.schema.model import Schema
from mechanisms.schema.period_spellings import end_of_month
from mechanisms.schema.periods import Period

_LONG_GAP = 14  # days: shorter catches a missing week, and stops more files that start with a holiday
_LARGE_PART = 1 / 3  # of the days that a version adds
_SEVERAL_DAYS = 4  # fewer earlier days with rows say nothing of what gaps are usual
_STRAY_SHARE = 0.1  # of a usual day's rows: more also takes quiet days for empty ones
_QUARTER_HOUR = 900  # every zone's day starts on one


def sequence_concerns(
    editions: Sequence[Edition], new: Sequence[Path], old: Sequence[Path], *, replaces: bool
) -> Iterator[Concern]:
    """The last of the `editions` is the version that the `new` partitions would make."""
    if not (periods := added_periods(editions)):
        return
    (last, added), schema, stated = periods[-2:], editions[-1].schema, editions[-1].stated_end
    if added == last:
        is_monthly = schema[added.column].type == "yearmonth"
        if stated and (end_of_month(stated) if is_monthly else stated) < last.last:
            problem = (
                f"The last day that you gave, {stated}, is before the end of the newest period, which runs from "
                f"{last.first} to {last.last}. This version would have that whole period again, as a correction "
                "does, and subscribers would pay for it again."
            )
            yield Concern(kind=Kind.EARLY_END, problem=problem)
    elif not replaces and (gap := _unusual_gap(added, schema, new, old)):
        problem = (
            f"Hardly any row lies from {gap.first} to {gap.last}: is a file missing? "
            f"This version would be sold as the period from {added.first} to {added.last}."
        )
        yield Concern(kind=Kind.GAP, problem=problem)


def _unusual_gap(added: Period, schema: Schema, new: Sequence[Path], old: Sequence[Path]) -> Period | None:
    """The longest run of empty days before a row, unless as many days before the period had one half as long."""
    start = added.first.toordinal()
    around = Period(added.column, date.fromordinal(max(1, start - added.days)), added.last)
    days = _days_with_rows([*old, *new], around, schema)
    earlier, within = days[days < start], days[days >= start]
    if len(earlier) < _SEVERAL_DAYS or not len(within):
        return None
    gaps = np.diff(within, prepend=start - 1) - 1
    longest, usual = int(gaps.max()), np.diff(earlier, append=start).max() - 1
    if longest < max(_LONG_GAP, _LARGE_PART * added.days, 2 * usual):
        return None
    after = int(within[gaps.argmax()])
    return Period(added.column, date.fromordinal(after - longest), date.fromordinal(after - 1))


def _days_with_rows(partitions: Sequence[Path], period: Period, schema: Schema) -> np.ndarray:
    """As ordinals, in order, without those of a few stray rows. A row of months counts for each day of its month."""
    (low, high), places, rows = period.reach(schema), Counter[float](), Counter[int]()
    step = _QUARTER_HOUR if schema[period.column].type == "datetime" else 1
    for partition in partitions:
        values = stored_column(partition, period.column).to_numpy(zero_copy_only=False)
        found, counts = np.unique(values[(low <= values) & (values < high)] // step * step, return_counts=True)
        places.update(dict(zip(found.tolist(), counts.tolist(), strict=True)))
    for place, count in places.items():
        span = Period.at(schema, period.column, place)
        rows.update(dict.fromkeys(range(span.first.toordinal(), span.last.toordinal() + 1), count))
    least = _STRAY_SHARE * np.median([*rows.values()] or [0])
    days = np.array(sorted(day for day, count in rows.items() if count >= least), dtype=int)
    return days[(period.first.toordinal() <= days) & (days <= period.last.toordinal())]
