"""The fields that location records need, where the file has them in other shapes. This only ever advises."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.advice.sampled_values import fits, sample_texts, thinned
from mechanisms.ingest.advice.time_detection import names_a_birth
from mechanisms.ingest.cells.made_columns import are_wkt_points, columns_of
from mechanisms.ingest.cells.spellings import read_number
from mechanisms.ingest.cells.text_table import name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.names.hints import words
from mechanisms.ingest.names.roles import axes_of, zone_of
from mechanisms.ingest.names.trip_names import axis_of, places_of, sided, stations_of
from mechanisms.schema.fields import Field, MadeFrom
from mechanisms.schema.model import Schema

_AXES = ("latitude", "longitude")
_TOWER = re.compile(r"\b(tower|antenna|bts|cell ?id)\b")
_QUIET_HOURS = (1, 6)  # local hours in which few people move
_TIMES_TRIED = 5_000  # more judge the night's share better, and slow the proposal
# Times are taken for UTC only if as local ones they would fill the night, and as UTC they leave it nearly empty.
_BUSY_NIGHT, _NIGHT_RATIO, _FEWEST_TIMES = 0.15, 3, 200
POINTS_SHOWN = 1_500  # more show the outskirts better, and make the page heavier
_MOST_COLUMNS = 6  # that are offered as axes; each one adds its points to the page


def with_made_fields(
    fields: Sequence[Field], values: Mapping[str, Counter[str]], sampled: Mapping[str, pa.ChunkedArray]
) -> list[Field]:
    """A column of points gives way to its degrees. Beside degrees, a clock takes in its date, and a time its zone."""
    points = [field.name for field in fields if field.type == "string" and _are_points(values[field.name])]
    taken = {name_key(name) for name in sampled}
    stands_alone = len(points) == 1 and taken.isdisjoint(_AXES)
    made = []
    for field in fields:
        if field.name not in points:
            made.append(field)
        elif not (len(points) == 1 and axes_of(fields)):
            names = {axis: axis if stands_alone else f"{field.name[:180]} {axis}" for axis in _AXES}
            made += [
                Field(name=name, type="number", made_from=MadeFrom(**{axis: field.name}))
                for axis, name in names.items()
                if name_key(name) not in taken
            ]
    if has_two_ends := bool(places_of(made) or stations_of([field.name for field in made])):
        made = _with_clocks_of_both_ends(made)
    if axes_of(made) or any(_TOWER.search(words(field.name)) for field in made):
        made = _with_joined_clock(made)
    elif not has_two_ends:
        return made
    zone = zone_of(made, sample_coordinates(made, sampled))
    in_utc = [field for field in made if _is_in_utc(field, sampled, zone)]
    if has_two_ends and any(sided(field.name).side for field in in_utc):  # one clock times both ends
        in_utc += [field for field in made if sided(field.name).side and _may_be_in_utc(field)]
    return [field.model_copy(update={"written_in": "UTC"}) if field in in_utc else field for field in made]


def _are_points(values: Counter[str]) -> bool:
    if not any(text[:1] in "PpSs" and text.endswith(")") for text in values):
        return False
    tried = thinned(values)
    is_point = dict(zip(tried, are_wkt_points(pa.array(list(tried))).to_pylist(), strict=True))
    return fits(tried, lambda text: (is_point[text] and _in_degrees(text)) or text.upper() == "POINT EMPTY")


def _in_degrees(point: str) -> bool:
    return all(abs(float(number)) <= 180 for number in point.partition("(")[2].strip(" )").split()[:2])


def _with_joined_clock(fields: list[Field]) -> list[Field]:
    pairs = [
        (_stem(clock.name) != _stem(day.name), abs(at - day_at), at, day_at)
        for at, clock in enumerate(fields)
        for day_at, day in enumerate(fields)
        if clock.type == "time" and day.type == "date" and not names_a_birth(day.name)
    ]
    if not pairs or any(field.type == "datetime" for field in fields):
        return fields
    *_, at, day_at = min(pairs)
    clock, day = fields[at], fields[day_at]
    return _joining(fields, {clock.name: day})


def _with_clocks_of_both_ends(fields: list[Field]) -> list[Field]:
    """Each end's clock takes in that end's date, or else the trip's only one."""
    backwards = [field for field in reversed(fields) if not names_a_birth(field.name)]
    clocks, days = ({sided(f.name).side: f for f in backwards if f.type == kind} for kind in ("time", "date"))
    only = next(iter(days.values())) if len(days) == 1 else None
    joined = {clocks[side].name: day for side in ("start", "end") if side in clocks and (day := days.get(side, only))}
    return _joining(fields, joined) if len(joined) == 2 else fields


def _joining(fields: list[Field], days: dict[str, Field]) -> list[Field]:
    """`days` has the date for each clock."""

    def joined(clock: str) -> Field:
        recipe = MadeFrom(date=days[clock].name, clock=clock)
        return days[clock].model_copy(update={"name": clock, "type": "datetime", "made_from": recipe})

    return [joined(field.name) if field.name in days else field for field in fields if field not in days.values()]


def _stem(name: str) -> str:
    return re.sub(r"date|day|time|clock|hour|\s", "", words(name))


def _is_in_utc(field: Field, sampled: Mapping[str, pa.ChunkedArray], zone: str | None) -> bool:
    """Whether its times that have no offset are not local, by its name or by when people sleep."""
    if not _may_be_in_utc(field):
        return False
    if {"utc", "gmt", "zulu"}.intersection(_said(field)):
        return True
    texts = sample_texts(field, sampled, _TIMES_TRIED)
    if not zone or len(texts) < _FEWEST_TIMES:
        return False
    as_local, as_utc = (_local_hours(field, texts, written_in, zone) for written_in in (zone, "UTC"))
    if not len(as_utc):
        return False
    first, last = _QUIET_HOURS
    local_night, utc_night = (np.mean((first <= hours) & (hours < last)) for hours in (as_local, as_utc))
    return bool(local_night > max(_BUSY_NIGHT, _NIGHT_RATIO * utc_night))


def _may_be_in_utc(field: Field) -> bool:
    return field.type == "datetime" and "local" not in _said(field)


def _said(field: Field) -> list[str]:
    return words(" ".join(columns_of(field))).split()


def _local_hours(field: Field, texts: pa.Array, written_in: str, zone: str) -> np.ndarray:
    read = field.model_copy(update={"written_in": written_in})
    seconds = ColumnReader(read, Schema(fields=(read,))).read(texts)[0].drop_null()
    return np.asarray(pc.hour(seconds.cast(pa.int64()).cast(pa.timestamp("s", zone))))


def sample_coordinates(fields: Sequence[Field], texts: Mapping[str, pa.ChunkedArray]) -> dict[str, list[float | None]]:
    """Points to draw the box around: the same rows of each column, since the provider may choose other columns."""
    numbers = [field for field in fields if field.type == "number" and columns_of(field)[0] in texts]
    found = {}
    for field in sorted(numbers, key=lambda field: (not axis_of(field.name), bool(field.made_from)))[:_MOST_COLUMNS]:
        spread = sample_texts(field, texts, POINTS_SHOWN).to_pylist()
        read = (read_number(text, field.decimal_char or ".", False)[0] for text in spread)
        found[field.name] = [round(number, 5) if number is not None and abs(number) <= 180 else None for number in read]
    return found
