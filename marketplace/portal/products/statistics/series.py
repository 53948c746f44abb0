"""What the page of a series of `statistics` shows: each measure over time, with a panel for each group."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import median_low
from typing import Any

from marketplace.accounts.models import User
from marketplace.orders.series import Instalment
from marketplace.portal.products import intervals
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.intervals import Interval
from marketplace.portal.products.statistics.charts import axis_for
from marketplace.portal.products.statistics.groups import NOISE, read_groups, title_of
from mechanisms.products.statistics.files import FILE
from mechanisms.products.statistics.options import Measure, Question, StatisticsOptions
from mechanisms.schema.period_spellings import read_days

_MOST_POINTS = 200  # along a chart, and the newest are kept; more cannot be told apart on a phone
_MOST_GROUPS_READ = 2_000  # of one release; more take longer to read
_MOST_MARKS, _MOST_PANELS = 2_400, 12  # on a page, and for one measure; more take longer to draw


@dataclass(frozen=True)
class Point:
    name: str
    day: date | None
    """Where it stands in time, unless it is an hour or a version."""
    groups: dict[tuple[str, ...], dict[Measure, Interval]]


def context(series: Sequence[Instalment], user: User) -> dict[str, Any]:
    """Periods and running totals would mislead on one axis, so each has charts of its own."""
    standing = [each for each in series if not each.is_superseded]
    starts = [each.period.first for each in standing if each.release.period and each.period]
    periods, totals = list[Instalment](), list[Instalment]()
    for each in standing:
        is_first = bool(starts) and each.period is not None and each.period.last < min(starts)
        (periods if each.release.period or (is_first and not periods) else totals).append(each)
    tracks = [("By period", "Period", periods), ("All the data, at each version", "Up to", totals)]
    drawn = [{"title": title} | _track(track, heading, user) for title, heading, track in tracks if track]
    return {"tracks": drawn, "caveat": NOISE}


def _track(series: list[Instalment], heading: str, user: User) -> dict[str, Any]:
    newest, is_total = series[-1], not series[-1].release.period
    question = _question(OwnedFiles(newest.release, user))
    along = _time_among(question, newest)
    read = [newest] if is_total and along is not None else series[-_MOST_POINTS:]  # the newest total has every month
    points = [point for each in read for point in _points(each, along, is_total, user)]
    points, columns = points[-_MOST_POINTS:], [levels.grouping.column for levels in question.by]
    first = columns.pop(along) if along is not None else heading if newest.period else "Version"
    labels = list(dict.fromkeys(label for point in reversed(points) for label in point.groups))
    shown = labels[: min(_MOST_PANELS, max(1, _MOST_MARKS // len(points) // len(question.measures)))]
    rows = [
        ((point.name, *label), [point.groups[label][each] for each in question.measures])
        for point in reversed(points)
        for label in shown
        if label in point.groups
    ]
    return {
        "charts": [
            {"title": title_of(each), "panels": _panels(points, shown, columns, each)} for each in question.measures
        ],
        "columns": [first, *columns],
        "table": {"measures": [title_of(each) for each in question.measures], "rows": rows},
        "is_part": len(shown) < len(labels) or len(points) == _MOST_POINTS,
    }


def _question(files: OwnedFiles) -> Question:
    return StatisticsOptions.model_validate(files.release.options).question(files.schema)


def _time_among(question: Question, each: Instalment) -> int | None:
    """The entry of `by` that cuts the period's own column into days, months or the like."""
    for at, levels in enumerate(question.by):
        if each.period and levels.grouping.column == each.period.column and not levels.grouping.cycle:
            return at
    return None


def _points(each: Instalment, along: int | None, is_total: bool, user: User) -> list[Point]:
    files = OwnedFiles(each.release, user)
    question, schema = _question(files), files.schema
    points: dict[str, Point] = {}
    for group in read_groups(files, FILE, question, _MOST_GROUPS_READ):
        labels = list(group.labels)
        if along is None:
            name = str(each.period.last) if is_total and each.period else each.name
            point = Point(name, each.period.last if each.period else None, {})
        elif (name := labels.pop(along)) in question.by[along].named:
            point = Point(name, None if ":" in name else read_days(name).last, {})
        else:
            continue
        found = {measure: group.interval(measure, schema) for measure in question.measures}
        points.setdefault(name, point).groups[tuple(labels)] = found
    return list(points.values())


def _panels(
    points: list[Point], labels: list[tuple[str, ...]], columns: list[str], measure: Measure
) -> list[dict[str, Any]]:
    """They share an axis, so that they can be compared."""
    axis = axis_for(
        measure, [each.groups[label][measure] for each in points for label in labels if label in each.groups]
    )
    slots = _with_gaps(points)
    return [
        {
            "title": " · ".join(map("{}: {}".format, columns, label)),
            "series": intervals.series([(each.name, each.groups.get(label, {}).get(measure)) for each in slots], axis),
        }
        for label in labels
    ]


def _with_gaps(points: list[Point]) -> list[Point]:
    """A month that was not bought leaves an empty place. A gap takes no more room than all the points."""
    steps = [(b.day - a.day).days if a.day and b.day else 0 for a, b in pairwise(points)]
    usual, slots = median_low([step for step in steps if step] or [1]), points[:1]
    for step, point in zip(steps, points[1:], strict=True):
        slots += [Point("", None, {})] * min(round(step / usual) - 1, len(points)) + [point]
    return slots
