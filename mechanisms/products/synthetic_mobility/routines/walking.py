"""Chooses the place of each made-up record, among those that its person knows and a few new ones.

People return to a place the more often they have been there. Each choice also falls in one cell of several tables, such
as trips by length, and cells that are behind their measured share are favoured. So all the tables are met together,
and more closely than independent draws would meet them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.products.synthetic_mobility.routines.queries import ELSEWHERE, HOME, WORK

WARM_UP = 30_000  # records that are drawn and thrown away, by which the favours settle
_KNOWN = 40  # places that a person remembers; more take longer to choose among
_NEW = 4  # more meet the tables with less favouring, and take longer
_MOST_FAVOUR = 6.0  # as a logarithm: tables that noise has set against each other pull no harder than this
_DISTRICT, _NEIGHBOURHOOD, _SITE, _ROLE, _STEP, _FLOW, _ORIGIN, _NOVELTY, _TABLES = range(9)


class Tables(NamedTuple):
    """In the order above and laid end to end, and then a row that asks for nothing."""

    offsets: np.ndarray
    widths: np.ndarray
    row: np.ndarray
    rate: np.ndarray
    """The favour for each record that a cell is behind."""
    favour: np.ndarray
    """For each cell, what it gains with each record in its row, and what its own records have cost it."""
    in_row: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[tuple[np.ndarray, float]]) -> Self:
        """Each table comes with its firmness. A row of zeros asks for nothing."""
        tables = [*tables, (np.zeros((1, max(table.shape[1] for table, _ in tables))), 0)]
        rows, widths = np.array([table.shape for table, _ in tables]).T.copy()
        rates = [
            np.minimum(firmness / np.sqrt(table * WARM_UP / len(table) + 1), 1) * table.any(axis=1, keepdims=True)
            for table, firmness in tables
        ]
        shares = [table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300) for table, _ in tables]
        share, rate = (np.concatenate([each.ravel() for each in parts]) for parts in (shares, rates))
        offsets, row = (
            np.cumsum(rows * widths) - rows * widths,
            np.repeat(np.arange(rows.sum()), np.repeat(widths, rows)),
        )
        return cls(offsets, widths, row, rate, np.c_[rate * share, np.zeros(len(row))], np.zeros(rows.sum()))


class Land(NamedTuple):
    points: np.ndarray
    """In metres, sorted by site."""
    site: np.ndarray
    first_point: np.ndarray
    """Of each site, and then the number of points."""
    onward: np.ndarray
    """For each site, the running total of the chances that a new place is in each other."""
    areas: np.ndarray
    """Each site's district, neighbourhood and area of flows."""
    squared_cuts: np.ndarray
    """Of the lengths of steps. Below the first, a step stays."""
    squared_reach: float
    """Within this of home or work, a record is there."""


class Plans(NamedTuple):
    """Each person's records are together, in order of time."""

    first_record: np.ndarray
    home: np.ndarray
    work: np.ndarray
    """A point, or -1."""
    hour: np.ndarray
    rhythm_row: np.ndarray
    step_row: np.ndarray
    """-1 for a day's first record."""
    trip_row: np.ndarray
    """The part of the day, or -1 if the next record is too late for a trip."""
    novelty_row: np.ndarray
    """-1 for a person's first record."""


@compiled(fastmath=True, error_model="numpy")
def walk(plans: Plans, land: Land, tables: Tables, rng: np.random.Generator) -> np.ndarray:
    """Each record's point. A person's options are the places that they know, and after those the new ones."""
    chosen, most = np.empty(len(plans.hour), np.int64), _KNOWN + _NEW
    options, visits, weights = np.empty(most, np.int64), np.empty(most), np.empty(most)
    columns, lengths = np.zeros((most, _TABLES), np.int64), np.zeros((most, most), np.int64)
    first_cells, in_rows = np.empty(_TABLES, np.int64), np.empty(_TABLES)
    new_sites, targets = np.empty(_NEW, np.int64), np.empty(_NEW)
    points, sites, areas, first_point, cuts = land.points, land.site, land.areas, land.first_point, land.squared_cuts
    offsets, widths, row, rate, favours, in_row = tables
    onward, unasked = land.onward, offsets[_TABLES]

    def squared(one: int, other: int) -> Any:
        return (points[one, 0] - points[other, 0]) ** 2 + (points[one, 1] - points[other, 1]) ** 2

    def length(one: int, other: int) -> int:
        apart, band = squared(options[one], options[other]), 0
        for at in range(len(cuts)):
            band += apart > cuts[at]
        return band

    def offer(at: int, point: int, site: int, home: int, work: int) -> None:
        options[at], visits[at] = point, 0
        columns[at, _DISTRICT], columns[at, _NEIGHBOURHOOD], columns[at, _SITE] = areas[site, 0], areas[site, 1], site
        columns[at, _ORIGIN], columns[at, _NOVELTY] = areas[site, 2], 1
        at_home, at_work = squared(point, home) <= land.squared_reach, squared(point, work) <= land.squared_reach
        columns[at, _ROLE] = HOME if at_home else WORK if at_work else ELSEWHERE

    def remember(at: int, known: int) -> None:
        for other in range(known):
            lengths[at, other] = lengths[other, at] = length(at, other)

    for person in range(len(plans.home)):
        home, here, known = plans.home[person], 0, 1 if plans.work[person] < 0 else 2
        work = plans.work[person] if known == 2 else home
        for at in range(known):
            offer(at, work if at else home, sites[work if at else home], home, work)
            remember(at, at + 1)
        for record in range(plans.first_record[person], plans.first_record[person + 1]):
            hour, arriving = plans.hour[record], plans.trip_row[record - 1]  # the last record leaves on no trip
            rows = (
                hour,
                hour,
                0,
                plans.rhythm_row[record],
                plans.step_row[record],
                arriving,
                plans.trip_row[record],
                plans.novelty_row[record],
            )
            for table in range(_TABLES):
                first_cells[table] = offsets[table] + rows[table] * widths[table] if rows[table] >= 0 else unasked
                in_rows[table] = in_row[row[first_cells[table]]]
            left, origin = columns[here, _ORIGIN] * widths[_ORIGIN], columns[here, _SITE]

            # The new places are searched for together, so that their waits on memory overlap.
            for new in range(_NEW):
                new_sites[new], targets[new] = 0, (1 - rng.random()) * onward[origin, -1]
            span = len(onward)
            while span > 1:
                for new in range(_NEW):
                    new_sites[new] += (
                        span // 2 * (onward[origin, np.uint64(new_sites[new] + span // 2 - 1)] < targets[new])
                    )
                span -= span // 2
            for new in range(_NEW):
                first, stop = first_point[new_sites[new]], first_point[new_sites[new] + 1]
                options[known + new] = first + int(rng.random() * (stop - first))
            for at in range(known, known + _NEW):
                offer(at, options[at], new_sites[at - known], home, work)
                lengths[here, at] = length(here, at)

            for at in range(np.uint64(known + _NEW)):
                columns[at, _STEP] = band = lengths[here, at]
                columns[at, _FLOW] = left + columns[at, _ORIGIN] if band else unasked - first_cells[_FLOW]
                favour = 0.0
                for table in range(_TABLES):
                    cell = np.uint64(first_cells[table] + columns[at, table])
                    favour += min(
                        max(favours[cell, 0] * in_rows[table] - favours[cell, 1], -_MOST_FAVOUR), _MOST_FAVOUR
                    )
                weights[at] = favour
            total = 0.0
            for at in range(known + _NEW):
                weights[at] = _exp(weights[at]) * (max(visits[at], 1) if at < known else 1 / _NEW)
                total += weights[at]
            picked, rest = 0, rng.random() * total - weights[0]
            while rest > 0 and picked < known + _NEW - 1:
                picked += 1
                rest -= weights[picked]

            for table in range(_TABLES):
                cell = np.uint64(first_cells[table] + columns[picked, table])
                favours[cell, 1] += rate[cell]
                in_row[row[cell]] += 1
            chosen[record], here = options[picked], picked
            if picked >= known:
                here, known = known if known < _KNOWN else 2 + int(np.argmin(visits[2:known])), min(known + 1, _KNOWN)
                offer(here, options[picked], columns[picked, _SITE], home, work)
                remember(here, known)
            visits[here] += 1
            columns[here, _NOVELTY] = 0
    return chosen


@compiled(inline="always")
def _exp(favour: float) -> float:
    """To a part in ten thousand for any favour. Unlike the library's, the processor can work out many at once."""
    small = favour / 1_024
    power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small / 24)))
    for _ in range(10):
        power *= power
    return power
