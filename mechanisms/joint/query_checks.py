"""The closed list of queries that an owner answers for another node, each with a check from the public schema alone.

A query's sensitivity is proved for the parameters that a product gives it. Another node may give any, so each check
admits only those for which the proof holds, and for which no data can make the query fail or change shape.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from mechanisms.errors import InputError
from mechanisms.geo.frame import HOURS
from mechanisms.geo.traces import WEIGHT
from mechanisms.geo.zones import CODES
from mechanisms.privacy.bounding import RowCounts
from mechanisms.privacy.contributions import Overlap, PeopleByRows, Surplus
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount, Query
from mechanisms.products.clusters.offsets import LENGTH_STEPS, OFFSET_UNITS, Offsets
from mechanisms.products.clusters.product import MAX_COLUMNS, numeric_columns
from mechanisms.products.synthetic_mobility.routines import queries as routines
from mechanisms.products.synthetic_mobility.where import queries as where
from mechanisms.products.synthetic_mobility.where.grid import Grid
from mechanisms.products.synthetic_table.column_sets import MAX_IN_A_SET
from mechanisms.products.synthetic_table.steps import RowsByStep, possible_steps
from mechanisms.schema.model import MAX_MAGNITUDE, MAX_ROWS_PER_PERSON, Field, Kind, Schema

MAX_CELLS = 1_000_000
_MAX_CUTS = _MAX_ZONES = 32_768
_MAX_CENTRES, _MAX_PROFILES = 400, 8
_MAX_HOURLY_CELLS = 8_192  # all 24 hours are worked out at once
_SHORTEST, _LONGEST = 1e-6, 1e6  # in the scaled space, where single precision neither overflows nor vanishes
_PASSES_OVER_TRACES, _PASSES_OF_A_SORT = 16, 4


@dataclass(frozen=True)
class _Rule:
    products: tuple[str, ...]
    takes: tuple[Kind, ...]
    check: Callable[[Any, Schema], None] = lambda query, schema: None
    passes: Callable[[Any], int] = lambda query: 1


def check_query(query: Query, schema: Schema, product: str) -> None:
    rule = KINDS.get(type(query))
    if rule is None or product not in rule.products or schema.kind not in rule.takes:
        raise InputError(f"{product} does not ask {type(query).__name__} of {schema.kind} data.")
    rule.check(query, schema)
    _need(math.prod(query.shape(schema)) <= MAX_CELLS, f"It may have at most {MAX_CELLS:,} cells.")


def passes(query: Query) -> int:
    """About how many passes over one column the answer takes, in time and in memory."""
    return KINDS[type(query)].passes(query)


def _need(holds: bool, cause: str) -> None:
    if not holds:
        raise InputError(cause)


def _within(name: str, values: Sequence[float], low: float, high: float) -> None:
    """NaN is within nothing."""
    _need(all(low <= value <= high for value in values), f"Its {name} must lie between {low:g} and {high:g}.")


def _cuts(cuts: Sequence[float]) -> None:
    """A search among unsorted cuts starts from where the last row fell, so one person could move all the others."""
    _need(len(cuts) <= _MAX_CUTS, f"It may have at most {_MAX_CUTS:,} cuts.")
    _within("cuts", cuts, -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)
    _need(all(low <= high for low, high in pairwise(cuts)), "Its cuts must be in rising order.")


def _columns(names: Sequence[str], schema: Schema, most: int) -> list[Field]:
    _need(1 <= len(names) <= most, f"It needs 1 to {most} columns.")
    _need(len(set(names)) == len(names), "It names a column twice.")
    known = {field.name: field for field in schema.columns}
    for name in names:
        _need(name in known, f"{name[:200]!r} is not a column that can be measured.")
    return [known[name] for name in names]


def _axes(axes: Sequence[Axis], schema: Schema) -> None:
    fields = _columns([axis.column for axis in axes], schema, MAX_IN_A_SET)
    for axis, field in zip(axes, fields, strict=True):
        _need(not (field.is_category and axis.cuts), "A category column takes no cuts.")
        _cuts(axis.cuts)
        _need(not axis.codes or list(axis.codes) == schema.codes(field.name), "Its codes are not the column's.")
        cells = replace(axis, merged=()).size(schema)
        _need(len(axis.merged) in (0, cells), f'It must merge all {cells} cells of "{field.name}", or none.')
        _within("merged cells", axis.merged, 0, cells - 1)


def _bound(query: RowCounts) -> None:
    _within("bound on rows", [query.bound.rows], 1, MAX_ROWS_PER_PERSON)
    _within("bound on squares", [query.bound.squares], 1, MAX_ROWS_PER_PERSON**2)


def _marginal(query: Marginal, schema: Schema) -> None:
    _bound(query)
    _axes(query.axes, schema)


def _passes_for_marginal(query: Marginal) -> int:
    return len(query.axes) + _PASSES_OF_A_SORT * (query.bound.squares < query.bound.rows**2)


def _surplus(query: Surplus, schema: Schema) -> None:
    _within("numbers of rows", [query.after, query.most], 1, MAX_ROWS_PER_PERSON)


def _overlap(query: Overlap, schema: Schema) -> None:
    _within("fewest rows", [query.fewest], 2, MAX_ROWS_PER_PERSON)
    _axes([query.axis], schema)


def _rows_by_step(query: RowsByStep, schema: Schema) -> None:
    _bound(query)
    (field,) = _columns([query.column], schema, 1)
    _need(not field.is_category, "A category column has no steps.")
    _need(query.steps == possible_steps(schema, field), "Its steps are not those that the column's bounds give.")


def _offsets(query: Offsets, schema: Schema) -> None:
    _columns(query.columns, schema, MAX_COLUMNS)
    numeric = numeric_columns(schema)
    usable = query.columns == numeric if schema.mobility else set(query.columns) <= set(numeric)
    _need(usable, "Its columns must be number columns, or else the latitude and then the longitude.")
    _need(1 <= len(query.centres) <= _MAX_CENTRES, f"It needs 1 to {_MAX_CENTRES} centres.")
    _need(len(query.radii) == len(query.centres), "It needs one radius for each centre.")
    for centre in query.centres:
        _need(len(centre) == len(query.columns), "Each centre needs one value for each column.")
        _within("centres", centre, -_LONGEST, _LONGEST)
    _within("radii", query.radii, _SHORTEST, _LONGEST)
    _within("units", (query.count_units, query.length_units), 0, OFFSET_UNITS)
    _need(query.length_units % LENGTH_STEPS == 0, f"Its length_units must be a multiple of {LENGTH_STEPS}.")


def _passes_for_offsets(query: Offsets) -> int:
    """The points are copied, and then compared with many centres at a time."""
    return len(query.columns) * (3 + len(query.centres) // 200)


def _zones(query: routines.Presence | routines.RolesByArea, schema: Schema) -> None:
    _need(1 <= len(query.zones) <= _MAX_ZONES, f"It needs 1 to {_MAX_ZONES:,} zones.")
    rising = all(low < high for low, high in pairwise((*query.zones, CODES)))
    _need(query.zones[0] == 0 and rising, "Its zones must tile the box, in rising order from 0.")


def _roles_by_area(query: routines.RolesByArea, schema: Schema) -> None:
    _zones(query, schema)
    _need(len(query.areas) == len(query.zones), "It needs one area for each zone.")
    _within("areas", query.areas, 0, len(query.zones) - 1)


def _bands(query: routines.Commutes | where.Activity, schema: Schema) -> None:
    _cuts(query.cuts)


def _daily_ranges(query: routines.DailyRanges, schema: Schema) -> None:
    _cuts(query.cuts)
    _within("full_days", [query.full_days], 1, WEIGHT)


def _grid(grid: Grid, most: int = MAX_CELLS) -> None:
    _need(min(grid.columns, grid.rows) >= 1 and grid.size <= most, f"Its grid needs 1 to {most:,} cells.")


def _cells(query: where.HomeCells | where.WorkCells, schema: Schema) -> None:
    _grid(query.grid)


def _commutes_by_cell(query: where.Commutes, schema: Schema) -> None:
    _grid(query.grid)
    _cuts(query.cuts)


def _profile_sums(query: where.ProfileSums, schema: Schema) -> None:
    _need(1 <= len(query.centres) <= _MAX_PROFILES, f"It needs 1 to {_MAX_PROFILES} centres.")
    for centre in query.centres:
        _need(len(centre) == HOURS, "Each centre needs one value for each hour.")
        _within("centres", centre, 0, WEIGHT)


def _hourly_places(query: where.HourlyPlaces, schema: Schema) -> None:
    _grid(query.grid, _MAX_HOURLY_CELLS)
    _within("hour", [query.hour], 0, HOURS - 1)


def _of_traces(check: Callable[[Any, Schema], None] = _Rule.check) -> _Rule:
    return _Rule(("synthetic-mobility",), ("mobility",), check, lambda query: _PASSES_OVER_TRACES)


KINDS: dict[type[Query], _Rule] = {
    HeadCount: _Rule(("clusters", "synthetic-mobility", "synthetic-table"), ("table", "mobility")),
    Offsets: _Rule(("clusters",), ("table", "mobility"), _offsets, _passes_for_offsets),
    PeopleByRows: _Rule(("synthetic-table",), ("table",)),
    Surplus: _Rule(("synthetic-table",), ("table",), _surplus),
    Overlap: _Rule(("synthetic-table",), ("table",), _overlap, lambda query: _PASSES_OF_A_SORT),
    RowsByStep: _Rule(("synthetic-table",), ("table",), _rows_by_step, lambda query: len(query.steps)),
    Marginal: _Rule(("synthetic-table",), ("table",), _marginal, _passes_for_marginal),
    routines.Presence: _of_traces(_zones),
    routines.RolesByArea: _of_traces(_roles_by_area),
    routines.Hours: _of_traces(),
    routines.Rhythm: _of_traces(),
    routines.DailyCounts: _of_traces(),
    routines.DailyRanges: _of_traces(_daily_ranges),
    routines.Commutes: _of_traces(_bands),
    where.KeptPeople: _of_traces(),
    where.HomeCells: _of_traces(_cells),
    where.WorkCells: _of_traces(_cells),
    where.Commutes: _of_traces(_commutes_by_cell),
    where.Activity: _of_traces(_bands),
    where.ProfileSums: _of_traces(_profile_sums),
    where.HourlyPlaces: _of_traces(_hourly_places),
}
