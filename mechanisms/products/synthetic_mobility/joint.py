"""The queries that an owner answers for a joint order, each with its check."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from mechanisms.geo.frame import HOURS
from mechanisms.geo.grid import Grid
from mechanisms.geo.traces import WEIGHT
from mechanisms.geo.zones import CODES
from mechanisms.products.synthetic_mobility.routines import queries as routines
from mechanisms.products.synthetic_mobility.where import queries as where
from mechanisms.releases.query_rules import HEAD_COUNT, MAX_CELLS, Rule, Rules, check_cuts, need, within
from mechanisms.schema.model import Schema

_MAX_ZONES, _MAX_PROFILES = 32_768, 8
_MAX_HOURLY_CELLS = 8_192  # all 24 hours are worked out at once
_PASSES_OVER_TRACES = 16
_RANGES = {"bound": (0.01, 1), "full": (1, 1e9), "late_weight": (1, 64), "turns": (1, 2)}


def _zones(zones: tuple[int, ...]) -> None:
    need(1 <= len(zones) <= _MAX_ZONES, f"It needs 1 to {_MAX_ZONES:,} zones.")
    rising = all(low < high for low, high in pairwise((*zones, CODES)))
    need(zones[0] == 0 and rising, "Its zones must tile the box, in rising order from 0.")


def _routine(query: Any, schema: Schema) -> None:
    """These queries share their values' names, and a name means the same in each."""
    values = vars(query)
    for name in values.keys() & {"cuts", "gap_cuts", "days_cuts", "hour_cuts"}:
        check_cuts(values[name])
    if "zones" in values:
        _zones(query.zones)
    if "areas" in values:
        need(len(query.areas) == len(query.zones), "It needs one area for each zone.")
        within("areas", query.areas, 0, len(query.zones) - 1)
    for name, (low, high) in _RANGES.items():
        within(name, [values.get(name, low)], low, high)


def _activity(query: where.Activity, schema: Schema) -> None:
    check_cuts(query.cuts)


def _grid(grid: Grid, most: int = MAX_CELLS) -> None:
    need(min(grid.columns, grid.rows) >= 1 and grid.size <= most, f"Its grid needs 1 to {most:,} cells.")


def _cells(query: where.HomeCells | where.WorkCells, schema: Schema) -> None:
    _grid(query.grid)


def _commutes_by_cell(query: where.Commutes, schema: Schema) -> None:
    _grid(query.grid)
    check_cuts(query.cuts)


def _profile_sums(query: where.ProfileSums, schema: Schema) -> None:
    need(1 <= len(query.centres) <= _MAX_PROFILES, f"It needs 1 to {_MAX_PROFILES} centres.")
    for centre in query.centres:
        need(len(centre) == HOURS, "Each centre needs one value for each hour.")
        within("centres", centre, 0, WEIGHT)


def _hourly_places(query: where.HourlyPlaces, schema: Schema) -> None:
    _grid(query.grid, _MAX_HOURLY_CELLS)
    within("hour", [query.hour], 0, HOURS - 1)


def _of_traces(check: Callable[[Any, Schema], None] = Rule.check) -> Rule:
    return Rule(("mobility",), check, lambda query: _PASSES_OVER_TRACES)


_ROUTINES = (
    routines.DaysSeen,
    routines.RecordsMade,
    routines.Commutes,
    routines.HomeToWork,
    routines.Presence,
    routines.RolesByArea,
    routines.HoursByArea,
    routines.Rhythm,
    routines.DailyCounts,
    routines.Pauses,
    routines.Moves,
    routines.Flows,
    routines.NewPlaces,
)
RULES: Rules = {
    **HEAD_COUNT,
    **dict.fromkeys(_ROUTINES, _of_traces(_routine)),
    where.KeptPeople: _of_traces(),
    where.HomeCells: _of_traces(_cells),
    where.WorkCells: _of_traces(_cells),
    where.Commutes: _of_traces(_commutes_by_cell),
    where.Activity: _of_traces(_activity),
    where.ProfileSums: _of_traces(_profile_sums),
    where.HourlyPlaces: _of_traces(_hourly_places),
}
