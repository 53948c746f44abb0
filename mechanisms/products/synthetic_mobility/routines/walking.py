"""Chooses the place of each made-up record, among those that its person knows and a few new ones.

People return to a place the more often they have been there. Each choice also falls in one cell of several tables, such
as trips by length, and cells that are behind their measured share are favoured. So all the tables are met together,
and more closely than independent draws would meet them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.products.synthetic_mobility.routines.queries import ELSEWHERE, HOME, ROLES, WORK

WARM_UP = 30_000  # records that are drawn and thrown away, by which the favours settle
_KNOWN = 40  # places that a person remembers; more take longer to choose among
_NEW = 4  # more meet the tables with less favouring, and take longer
_MOST_FAVOUR = 6.0  # as a logarithm: tables that noise has set against each other pull no harder than this
_TABLES = 8


class Tables(NamedTuple):
    """In the order of the cells in `walk`, and all laid end to end."""

    offsets: np.ndarray
    row: np.ndarray
    share: np.ndarray
    """Of its row, for each cell."""
    rate: np.ndarray
    """The favour for each record that a cell is behind."""
    in_cell: np.ndarray
    in_row: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[tuple[np.ndarray, float]]) -> Self:
        """Each table comes with its firmness. A row of zeros asks for nothing."""
        widths = np.concatenate([np.full(len(table), table.shape[1]) for table, _ in tables])
        rates = [
            np.minimum(firmness / np.sqrt(table * WARM_UP / len(table) + 1), 1) * table.any(axis=1, keepdims=True)
            for table, firmness in tables
        ]
        shares = [table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300) for table, _ in tables]
        share, rate = (np.concatenate([each.ravel() for each in parts]) for parts in (shares, rates))
        offsets = np.cumsum([0, *(table.size for table, _ in tables)])
        row = np.repeat(np.arange(len(widths)), widths)
        return cls(offsets, row, share, rate, np.zeros(len(row)), np.zeros(len(widths)))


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
    area_counts: np.ndarray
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


@compiled
def walk(plans: Plans, land: Land, tables: Tables, rng: np.random.Generator) -> np.ndarray:
    """Each record's point."""
    chosen = np.empty(len(plans.hour), np.int64)
    options, visits = np.empty(_KNOWN + _NEW, np.int64), np.empty(_KNOWN + _NEW)
    cells, reached = np.empty((_KNOWN + _NEW, _TABLES), np.int64), np.empty(_KNOWN + _NEW)
    points, areas, counts, offsets = land.points, land.areas, land.area_counts, tables.offsets
    row, share, rate, in_cell, in_row = tables.row, tables.share, tables.rate, tables.in_cell, tables.in_row
    cuts, sites, onward, first_point = land.squared_cuts, land.site, land.onward, land.first_point
    for person in range(len(plans.home)):
        here = home = plans.home[person]
        work = plans.work[person]
        options[0], options[1], visits[:2] = home, work, 0
        known = 1 if work < 0 else 2
        for record in range(plans.first_record[person], plans.first_record[person + 1]):
            origin, hour = sites[here], plans.hour[record]
            step_row, novelty_row = plans.step_row[record], plans.novelty_row[record]
            arriving, leaving = plans.trip_row[record - 1], plans.trip_row[record]  # the last record leaves on no trip
            total = 0.0
            for at in range(known + _NEW):
                if at >= known:
                    site = np.searchsorted(onward[origin], (1 - rng.random()) * onward[origin, -1])
                    first, stop = first_point[site], first_point[site + 1]
                    options[at], visits[at] = first + int(rng.random() * (stop - first)), 0
                point = options[at]
                site, x, y = sites[point], points[point, 0], points[point, 1]
                role = ELSEWHERE
                if (x - points[home, 0]) ** 2 + (y - points[home, 1]) ** 2 <= land.squared_reach:
                    role = HOME
                elif work >= 0 and (x - points[work, 0]) ** 2 + (y - points[work, 1]) ** 2 <= land.squared_reach:
                    role = WORK
                squared, length = (x - points[here, 0]) ** 2 + (y - points[here, 1]) ** 2, 0
                while length < len(cuts) and squared > cuts[length]:
                    length += 1
                flow = (arriving * counts[2] + areas[origin, 2]) * counts[2] + areas[site, 2]
                cells[at, 0] = hour * counts[0] + areas[site, 0]
                cells[at, 1] = hour * counts[1] + areas[site, 1]
                cells[at, 2] = site
                cells[at, 3] = plans.rhythm_row[record] * ROLES + role
                cells[at, 4] = step_row * (len(cuts) + 1) + length if step_row >= 0 else -1
                cells[at, 5] = flow if arriving >= 0 and length > 0 else -1
                cells[at, 6] = leaving * counts[2] + areas[site, 2] if leaving >= 0 else -1
                cells[at, 7] = novelty_row * 2 + (visits[at] == 0) if novelty_row >= 0 else -1
                favour = 0.0
                for table in range(_TABLES):
                    if cells[at, table] >= 0:
                        cell = offsets[table] + cells[at, table]
                        behind = share[cell] * in_row[row[cell]] - in_cell[cell]
                        favour += min(max(rate[cell] * behind, -_MOST_FAVOUR), _MOST_FAVOUR)
                total += np.exp(favour) * (max(visits[at], 1) if at < known else 1 / _NEW)
                reached[at] = total
            picked = int(np.searchsorted(reached[: known + _NEW], rng.random() * total))
            for table in range(_TABLES):
                if cells[picked, table] >= 0:
                    cell = offsets[table] + cells[picked, table]
                    in_cell[cell] += 1
                    in_row[row[cell]] += 1
            chosen[record] = here = options[picked]
            if picked >= known:
                picked = known if known < _KNOWN else 2 + int(np.argmin(visits[2:known]))
                options[picked], visits[picked], known = here, 0, min(known + 1, _KNOWN)
            visits[picked] += 1
    return chosen
