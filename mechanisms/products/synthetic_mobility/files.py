"""The files of a mobility release, all made from the model."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mechanisms.geo.frame import Box, polygon, utc_seconds
from mechanisms.geo.trips import is_trip
from mechanisms.products.synthetic_mobility.model import MobilityModel, Records
from mechanisms.releases.output import Columns, record_layout, write_csv, write_rows
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.threads import worked_ahead

MAX_RECORDS = 100_000_000
_PERSON_DAYS_A_BATCH = 100_000  # more is a little faster, and takes more memory
_RECORDS_A_BATCH = 1_000_000  # some 200 MB; more would let more people even out each other's luck
_THREADS = 2  # each holds a batch in memory
_SECONDS_BITS = 39  # hold the years 1 to 9999
_FLOW_ZONES = 16  # a side: more gives finer flows, each from fewer draws
_FLOW_DRAWS = 200_000  # more steady the smaller flows, and cost only time
_MOST_FLOWS, _FEWEST_PEOPLE = 500, 5  # a thinner flow is pooled with its neighbours
_ENDS, _AXES = ("start", "end"), ("latitude", "longitude")


def trip_layout(schema: Schema) -> Schema:
    times = [Field(name=f"{end}_time", type="datetime") for end in _ENDS]
    places = [Field(name=f"{end}_{axis}", type="number") for end in _ENDS for axis in _AXES]
    person, metres = (Field(name=name, type="integer") for name in ("person", "metres"))
    return record_layout(schema).model_copy(update={"fields": (person, *times, *places, metres)})


def write_records(model: MobilityModel, people: int, days: range, rng: np.random.Generator, out: Path) -> None:
    layout = trip_layout(model.schema)

    def records(file: BinaryIO) -> Iterator[Columns]:
        for at, (batch, trips) in enumerate(_batches(model, people, days, rng)):
            write_csv(layout, trips, file, header=not at)
            yield batch

    with (out / "trips.csv").open("wb") as file:
        write_rows(record_layout(model.schema), records(file), out)


def write_density(model: MobilityModel, out: Path) -> None:
    box = Box.of(model.schema)
    cells, shares = model.hourly_density()
    square_miles = np.prod((cells[:, 2:] - cells[:, :2]) * box.miles, axis=1)
    features = [
        {
            "type": "Feature",
            "geometry": polygon(*sides),
            "properties": {"square_miles": float(f"{area:.4g}"), "shares": hourly},
        }
        for sides, area, hourly in zip(box.degrees(cells), square_miles, shares.T.round(8).tolist(), strict=True)
    ]
    layer = {"type": "FeatureCollection", "bbox": [box.west, box.south, box.east, box.north], "features": features}
    (out / "density.geojson").write_text(json.dumps(layer, separators=(",", ":")), encoding="utf-8")


def write_flows(model: MobilityModel, rng: np.random.Generator, out: Path) -> None:
    box = Box.of(model.schema)
    zones = np.minimum(np.hstack(model.commutes(_FLOW_DRAWS, rng)) * _FLOW_ZONES, _FLOW_ZONES - 1).astype(int)
    least = _FLOW_DRAWS * float(np.clip(_FEWEST_PEOPLE / model.people, 1 / _MOST_FLOWS, 1 / 20))
    pairs, counts = _pooled(zones, least)
    order = np.argsort(-counts, kind="stable")
    home_x, home_y, work_x, work_y = (pairs[order].T + 0.5) / _FLOW_ZONES
    shares = counts[order] / _FLOW_DRAWS
    table = {
        "home_latitude": box.latitude(home_y),
        "home_longitude": box.longitude(home_x),
        "work_latitude": box.latitude(work_y),
        "work_longitude": box.longitude(work_x),
        "share": shares,
        "people": (shares * model.people).round(2),
    }
    pyarrow.csv.write_csv(pa.table(table), out / "flows.csv", pyarrow.csv.WriteOptions(quoting_header="none"))


def _pooled(zones: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of zones, and their counts. Thin ones join the largest thin one in a square of twice the side, and so on."""
    shape = [_FLOW_ZONES] * 4
    keys, counts = np.unique(np.ravel_multi_index(tuple(zones.T), shape), return_counts=True)
    pairs = np.column_stack(np.unravel_index(keys, shape))
    for halvings in range(1, _FLOW_ZONES.bit_length()):
        thin = np.flatnonzero((counts > 0) & (counts < least))
        thin = thin[np.argsort(-counts[thin], kind="stable")]
        squares = np.ravel_multi_index(tuple(pairs[thin].T >> halvings), shape)
        _, largest, square = np.unique(squares, return_index=True, return_inverse=True)
        together = np.bincount(square, counts[thin])
        counts[thin], counts[thin[largest]] = 0, together
    return pairs[counts > 0], counts[counts > 0]


def _batches(
    model: MobilityModel, people: int, days: range, rng: np.random.Generator
) -> Iterator[tuple[Columns, Columns]]:
    """Records, and the trips among them. Each batch has its own generator, so threads change nothing in it."""
    most_a_day = MAX_RECORDS // (people * len(days))
    person_days = min(_PERSON_DAYS_A_BATCH, int(_RECORDS_A_BATCH / min(model.records_a_day, most_a_day)))
    count = min(people, -(-people * len(days) // max(person_days, 1)))
    firsts, generators = [people * at // count for at in range(count + 1)], rng.spawn(count)

    def batch(at: int) -> tuple[Columns, Columns]:
        made = model.records(firsts[at + 1] - firsts[at], days, most_a_day, generators[at])
        return _as_columns(model.schema, made, firsts[at] + 1)

    return worked_ahead(batch, range(count), _THREADS)


def _as_columns(schema: Schema, made: Records, first_person: int) -> tuple[Columns, Columns]:
    box, time = Box.of(schema), utc_seconds(schema, made.local)
    # A stable sort takes little time over records that are in order already, as nearly all are.
    order = np.argsort((made.person << _SECONDS_BITS) + time, kind="stable")
    person, time = first_person + made.person[order], time[order].astype(float)
    x, y = (axis[order] for axis in made.position.T)
    records = {"person": person, "time": time, "latitude": box.latitude(y), "longitude": box.longitude(x)}
    metres = box.metres(np.diff(x), np.diff(y))
    if made.are_trips:
        start = np.arange(0, len(person), 2)
    else:
        start = np.flatnonzero(is_trip(metres, np.diff(time)) & (np.diff(person) == 0))
    trips = {f"{end}_{name}": records[name][start + at] for at, end in enumerate(_ENDS) for name in ("time", *_AXES)}
    return records, trips | {"person": person[start], "metres": metres[start].round()}
