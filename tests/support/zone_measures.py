"""Zone counts worked out apart from the product, with pandas and Shapely, and a release's errors beside them."""

import gzip
import json
from dataclasses import dataclass

import h3
import numpy as np
import pandas as pd
import shapely

from mechanisms.geo.frame import Box, polygon
from mechanisms.schema.model import Schema

OUTSIDE = "(outside)"
KEYS = {"zones": ["zone"], "presence": ["zone", "days", "hours"], "trips": ["origin", "destination", "days", "hours"]}


def collection(**geometries):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": each} for name, each in geometries.items()
    ]
    return {"type": "FeatureCollection", "features": features}


def squares(box, side):
    """From the box's south-west corner."""
    wests, souths = (np.arange(low, high - 1e-9, side) for low, high in ((box.west, box.east), (box.south, box.north)))
    return collection(
        **{
            f"{column}-{row}": polygon(*np.round([west, south, west + side, south + side], 7).tolist())
            for column, west in enumerate(wests)
            for row, south in enumerate(souths)
        }
    )


def new_york_districts(data):
    return json.loads(gzip.decompress((data / "zones" / "new-york-districts.geojson.gz").read_bytes()))


def guadalajara(data, folder, as_records):
    """A file and its schema. As records, each end of a trip is a row."""
    file = data / "mobility" / "guadalajara-trips.parquet"
    described = json.loads((data / "mobility" / "guadalajara-records.schema.json").read_text())
    ends = [("start", "origin_lat", "origin_lon"), ("end", "destination_lat", "destination_lon")]
    if as_records:
        trips, names = pd.read_parquet(file), ["person", "time", "latitude", "longitude"]
        records = pd.concat(trips[["rider", *end]].set_axis(names, axis=1) for end in ends)
        records.to_parquet(file := folder / "guadalajara-records.parquet", index=False)
        return file, Schema.parse(described)
    fields = [field | {"name": name} for end in ends for field, name in zip(described["fields"][1:], end, strict=True)]
    keys = ("time", "latitude", "longitude", "endTime", "endLatitude", "endLongitude")
    roles = described["mobility"] | dict(zip(keys, (*ends[0], *ends[1]), strict=True))
    return file, Schema.parse(
        {"fields": [{"name": "rider"}, *fields], "privacy": {"person": "rider"}, "mobility": roles}
    )


@dataclass
class Truth:
    records: pd.DataFrame
    """With `person`, local `time`, `latitude` and `longitude`."""
    origins: np.ndarray
    destinations: np.ndarray

    @classmethod
    def of(cls, file, schema):
        rows = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
        roles, box = schema.mobility, Box.of(schema)

        def end(time, latitude, longitude):
            moments = pd.to_datetime(rows[time])
            local = moments.dt.tz_convert(schema.zone).dt.tz_localize(None) if moments.dt.tz else moments
            found = {"person": rows[schema.person], "time": local, "moment": moments}
            found = pd.DataFrame(found | {"latitude": rows[latitude], "longitude": rows[longitude]})
            return found, found.latitude.between(box.south, box.north) & found.longitude.between(box.west, box.east)

        starts, inside = end(roles.time, roles.latitude, roles.longitude)
        if roles.end_time:
            ends, also = end(roles.end_time, roles.end_latitude, roles.end_longitude)
            trips = np.arange((inside & also).sum())
            return cls(
                pd.concat([starts[inside & also], ends[inside & also]], ignore_index=True), trips, trips + len(trips)
            )
        records = starts[inside].sort_values(["person", "moment", "latitude", "longitude"], ignore_index=True)
        steps = records[["moment", "latitude", "longitude"]].diff().shift(-1)
        metres = 111_195 * np.hypot(steps.latitude, steps.longitude * np.cos(np.radians(records.latitude)))
        is_trip = (records.person == records.person.shift(-1)) & (metres > 200) & (steps.moment < pd.Timedelta("3h"))
        return cls(records, np.flatnonzero(is_trip), np.flatnonzero(is_trip) + 1)

    def counts(self, zones, hours):
        """For each file, a series by its keys. Trips are also under the keys of pooled rows."""
        records, time = self.records, self.records.time.dt
        clock, bands = time.hour * 100 + time.minute, np.full(len(records), "", object)
        for band in hours:
            start, end = (int(each.replace(":", "")) for each in band.split("-"))
            bands[((start <= clock) & (clock < end)) if start < end else ((start <= clock) | (clock < end))] = band
        days = np.where(time.day_of_week < 5, "weekdays", "weekends")
        records = records.assign(zone=zones_of(records, zones), days=days, hours=bands)
        trips = records.iloc[self.origins].rename(columns={"zone": "origin"})
        trips = trips.assign(destination=records.zone.to_numpy()[self.destinations])
        trips = pd.concat([trips, trips.assign(hours="all"), trips.assign(days="all", hours="all")])
        people = {name: records.groupby(KEYS[name]).person.nunique() for name in ("zones", "presence")}
        return people | {"trips": trips.groupby(KEYS["trips"]).size()}


def zones_of(records, zones):
    places, at = np.unique(records.longitude + 1j * records.latitude, return_inverse=True)
    if isinstance(zones, int):
        return np.array([h3.latlng_to_cell(place.imag, place.real, zones) for place in places])[at]
    found = np.full(len(places), OUTSIDE, object)
    shapes = {each["properties"]["name"]: shapely.geometry.shape(each["geometry"]) for each in zones["features"]}
    for name in sorted(shapes, key=lambda name: (round(shapes[name].area, 12), name), reverse=True):
        found[shapely.intersects_xy(shapes[name], places.real, places.imag)] = name
    return found[at]


def read_tables(release):
    def read(name):
        return pd.read_csv(release / f"{name}.csv", dtype=dict.fromkeys(KEYS[name], str), keep_default_na=False)

    return {name: read(name).set_index(KEYS[name]) for name in KEYS}


def misplaced(real, released):
    return (real / real.sum()).sub(released / max(released.sum(), 1), fill_value=0).abs().sum() / 2


def figures(counts, release):
    tables, found = read_tables(release), {}
    for name, table in tables.items():
        exact = counts[name].reindex(table.index, fill_value=0)
        found[f"{name} held"] = ((table.low <= exact) & (exact <= table.high)).mean()
        found[f"{name} rows"] = len(table)
    flows = counts["trips"].xs(("all", "all"), level=["days", "hours"])
    shown = tables["trips"].estimate.groupby(["origin", "destination"]).sum()
    told = json.loads((release / "release.json").read_text())["zone_counts"]
    return found | {
        "people error": misplaced(counts["zones"], tables["zones"].estimate),
        "presence error": misplaced(counts["presence"], tables["presence"].estimate),
        "flow error": misplaced(flows, shown),
        "trips shown": shown.sum() / flows.sum(),
        "left out": 1 - flows.reindex(shown.index).sum() / flows.sum(),
        "said left out": told["share_of_trips_left_out"],
        "without hours": told["share_of_trips_without_hours"],
    }
