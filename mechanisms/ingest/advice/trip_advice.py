"""Telling a file with one trip a row, by its names and its times. This only ever advises the provider."""

from collections.abc import Collection, Mapping
from itertools import permutations

import numpy as np
import pyarrow as pa

from mechanisms.ingest.advice.sampled_values import sample_texts
from mechanisms.ingest.cells.text_table import name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.names.roles import axes_of, has_role
from mechanisms.ingest.names.trip_names import axis_of, places_of, sided, stations_of
from mechanisms.ingest.names.vocabulary import STATIONS
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

_ROWS_TRIED = 500  # enough for a median
_MOST_TIMES = 8  # each pair of them is tried
# Where no name says that two times are a start and an end, the values must. A record reaches its server sooner.
_USUAL_SECONDS, _IN_ORDER = (60, SECONDS_A_DAY / 4), 0.95
_NO_END_TIME = (
    "These look like trips, but no two columns hold the times at which each starts and ends. "
    "To list them as location data, give each time a column, with its date."
)
_NO_STATIONS = (
    "These look like trips between stations. To list them as location data, give a table of towers too, "
    "with each station's id, latitude and longitude."
)

Sampled = Mapping[str, pa.ChunkedArray]


def suggest_trips(fields: list[Field], sampled: Sampled, towers: Collection[str]) -> dict[str, str] | None:
    """The schema's `mobility`, with no time zone. `towers` are that table's columns, whose degrees are in `fields`."""
    places = _at_stations(fields, towers) if towers else places_of(fields)
    if not places or not (times := _times(fields, sampled)):
        return None
    return dict(sorted((times | places).items(), key=lambda role: role[0].startswith("end")))


def near_miss(fields: list[Field], sampled: Sampled) -> dict[str, str]:
    """For a table that would be one of trips with one thing more: a column, and what is lacking."""
    if (places := places_of(fields)) and any(field.is_time for field in fields):
        return {places["latitude"]: _NO_END_TIME}
    stations = stations_of([field.name for field in fields])
    return {stations["tower"]: _NO_STATIONS} if stations and _times(fields, sampled) else {}


def _at_stations(fields: list[Field], towers: Collection[str]) -> dict[str, str] | None:
    names = [field.name for field in fields]
    stations, axes = stations_of(names), axes_of(fields)
    if not stations or not axes:
        return None
    shared = {name_key(name) for name in towers if not axis_of(name)} & set(map(name_key, names))
    is_unsaid = STATIONS.isdisjoint(sided(stations["tower"]).rest.split())
    if is_unsaid and (shared or any(has_role(name, "tower") for name in names)):
        return None  # "from_id" and "to_id" are then the two parties of a call
    return stations | axes | {f"end{axis.title()}": f"end {name}"[:200] for axis, name in axes.items()}


def _times(fields: list[Field], sampled: Sampled) -> dict[str, str] | None:
    times = sorted((f for f in fields if f.type == "datetime"), key=lambda field: not sided(field.name).side)
    seconds = {field.name: _seconds(field, sampled) for field in times[:_MOST_TIMES]}
    pairs = sorted(permutations(seconds, 2), key=lambda pair: _doubt(*pair))
    for start, end in pairs:
        lasted = seconds[end] - seconds[start]
        if not len(lasted := lasted[~np.isnan(lasted)]):
            continue
        sides = sided(start).side, sided(end).side
        if sides == ("start", "end"):
            fits = np.median(np.abs(lasted)) <= SECONDS_A_DAY  # longer ones are stays, or contracts
        else:
            is_usual = _USUAL_SECONDS[0] <= np.median(lasted) <= _USUAL_SECONDS[1]
            fits = len(times) == 2 and sides[0] != "end" and is_usual and np.mean(lasted >= 0) >= _IN_ORDER
        if fits:
            return {"time": start, "endTime": end}
    return None


def _doubt(start: str, end: str) -> bool:
    """So that an actual departure goes with the actual arrival, and not with the planned one."""
    return sided(start).rest != sided(end).rest


def _seconds(field: Field, sampled: Sampled) -> np.ndarray:
    read = ColumnReader(field, Schema(fields=(field,))).read(sample_texts(field, sampled, _ROWS_TRIED))[0]
    return np.asarray(read.to_numpy(zero_copy_only=False))
