"""Generated data that no constant was tuned on: members, their visits, and where they were."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

_TOWNS = [f"Town {number}" for number in range(40)]
_PLANS = ["basic", "plus", "pro"]
_FIRST_DAY, _DAYS = np.datetime64("2025-01-06"), 360
_SOUTH, _WEST, _SIDE = 48.0, 11.3, 0.4
_VISITS_EACH, _RECORDS_EACH, _PLACES = 4, 10, 1_000
_WEEK = 7 * 86_400


@dataclass(frozen=True)
class Data:
    rows: pa.Table
    schema: dict
    places: pa.Table | None = None


def _between(name, kind, low, high):
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}


def _among(name, categories):
    return {"name": name, "type": "string", "constraints": {"enum": categories}}


@cache
def members(rows):
    """One row a person, with columns that depend on each other."""
    draw = np.random.default_rng(1)
    age = draw.triangular(18, 30, 90, rows).astype(int)
    plan = np.digitize(age + draw.normal(0, 15, rows), [40, 65])
    spend = draw.lognormal(3 + plan / 2, 0.6).clip(0, 1_000).round(2)
    columns = {
        "age": age,
        "town": pa.array(_TOWNS).take((len(_TOWNS) * draw.random(rows) ** 2).astype(int)),
        "plan": pa.array(_PLANS).take(plan),
        "spend": spend,
        "calls": draw.poisson(2 + plan).clip(0, 20),
        "day": _FIRST_DAY + draw.integers(_DAYS, size=rows),
        "gone": pa.array(["no", "yes"]).take((draw.random(rows) < 15 / (15 + spend)).astype(int)),
    }
    fields = [
        _between("age", "integer", 18, 90),
        _among("town", _TOWNS),
        _among("plan", _PLANS),
        _between("spend", "number", 0, 1_000),
        _between("calls", "integer", 0, 20),
        _between("day", "date", str(_FIRST_DAY), str(_FIRST_DAY + _DAYS)),
        _among("gone", ["no", "yes"]),
    ]
    return Data(pa.table(columns), {"fields": fields})


@cache
def visits(rows):
    """Several rows a person, whose age and town never change."""
    who, each = np.random.default_rng(2).integers(rows // _VISITS_EACH, size=rows), members(rows)
    fixed = {name: each.rows[name].take(who) for name in ("age", "town")}
    table = pa.table({"person": who} | {name: each.rows[name] for name in each.rows.column_names} | fixed)
    return Data(table, {"fields": [{"name": "person"}, *each.schema["fields"]], "privacy": {"person": "person"}})


@cache
def locations(rows):
    """A week of people who are at work by day and at home by night."""
    draw, people = np.random.default_rng(3), rows // _RECORDS_EACH
    who, second = draw.integers(people, size=rows), np.sort(draw.integers(_WEEK, size=rows))
    home, work = draw.beta(3, 3, (people, 2)), draw.beta(12, 12, (people, 2))
    is_at_work = np.abs(second % 86_400 / 3_600 - 13) < 4
    spots = np.where(is_at_work[:, None], work[who], home[who]) + draw.normal(0, 0.002, (rows, 2))
    table = pa.table({"person": who, "time": _FIRST_DAY + second.astype("timedelta64[s]"), **_degrees(spots)})
    fields = [
        {"name": "person"},
        _between("time", "datetime", f"{_FIRST_DAY}T00:00:00", f"{_FIRST_DAY + 6}T23:59:59"),
        _between("latitude", "number", _SOUTH, _SOUTH + _SIDE),
        _between("longitude", "number", _WEST, round(_WEST + _SIDE, 5)),
    ]
    roles = {name: name for name in ("time", "latitude", "longitude")}
    names = [f"Café {number}" for number in range(_PLACES)]
    places = {"id": names, "name": names, "category": ["cafe"] * _PLACES, **_degrees(draw.beta(4, 4, (_PLACES, 2)))}
    return Data(table, {"fields": fields, "privacy": {"person": "person"}, "mobility": roles}, pa.table(places))


@cache
def trips(rows):
    """Each goes from one of those records to where another was, in a quarter of an hour."""
    starts = locations(rows)
    ends = {f"end_{name}": np.roll(starts.rows[name], 1) for name in ("latitude", "longitude")}
    ends["end_time"] = starts.rows["time"].to_numpy() + np.timedelta64(15, "m")
    fields = [{"name": name, "type": "datetime" if name == "end_time" else "number"} for name in ends]
    roles = {"endTime": "end_time", "endLatitude": "end_latitude", "endLongitude": "end_longitude"}
    schema = starts.schema | {"fields": starts.schema["fields"] + fields, "mobility": starts.schema["mobility"] | roles}
    return Data(pa.table(dict(zip(starts.rows.column_names, starts.rows.columns, strict=True)) | ends), schema)


@cache
def tracks(rows):
    """Those records, for a zip in which each person has a folder."""
    records = locations(rows)
    named = {"fields": [{"name": "folder"}, *records.schema["fields"][1:]], "privacy": {"person": "folder"}}
    return Data(records.rows, records.schema | named)


def _degrees(spots):
    latitude, longitude = (np.array([_SOUTH, _WEST]) + _SIDE * spots.clip(0, 1)).round(5).T
    return {"latitude": latitude, "longitude": longitude}
