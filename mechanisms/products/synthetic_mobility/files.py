"""The files of a mobility release, all made from the model."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mechanisms.geo.frame import Box, polygon, utc_seconds
from mechanisms.products.synthetic_mobility.model import MobilityModel
from mechanisms.releases.output import Columns, record_layout, write_rows

MAX_RECORDS = 100_000_000
_PERSON_DAYS_A_BATCH = 100_000  # more is a little faster, and takes more memory
_RECORDS_A_BATCH = 2_000_000  # some 400 MB; more would let more people even out each other's luck
_FLOW_ZONES = 16  # a side: more gives finer flows, each from fewer draws
_FLOW_DRAWS = 200_000  # more steady the smaller flows, and cost only time


def write_records(model: MobilityModel, people: int, days: range, rng: np.random.Generator, out: Path) -> None:
    write_rows(record_layout(model.schema), _batches(model, people, days, rng), out)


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
    shape = [_FLOW_ZONES] * 4
    pairs, counts = np.unique(np.ravel_multi_index(tuple(zones.T), shape), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    home_x, home_y, work_x, work_y = (np.array(np.unravel_index(pairs[order], shape)) + 0.5) / _FLOW_ZONES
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


def _batches(model: MobilityModel, people: int, days: range, rng: np.random.Generator) -> Iterator[Columns]:
    box, most_a_day = Box.of(model.schema), MAX_RECORDS // (people * len(days))
    person_days = min(_PERSON_DAYS_A_BATCH, int(_RECORDS_A_BATCH / min(model.records_a_day, most_a_day)))
    step = max(1, person_days // len(days))
    for first in range(0, people, step):
        made = model.records(min(step, people - first), days, most_a_day, rng)
        time = utc_seconds(model.schema, made.local)
        order = np.lexsort((time, made.person))
        x, y = made.position[order].T
        yield {
            "person": first + 1 + made.person[order],
            "time": time[order].astype(float),
            "latitude": box.latitude(y),
            "longitude": box.longitude(x),
        }
