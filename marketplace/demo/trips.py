"""Generated taxi rides, one trip a row. Nobody in them is real."""

import io
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from marketplace.demo.city import BOX, FIRST_DAY, residents
from marketplace.demo.examples import Example
from mechanisms.geo.frame import SECONDS_AN_HOUR, is_weekend, period_days, utc_seconds
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

_DAYS = 7
_OUTINGS_A_DAY = 0.4
_MILES_AN_HOUR = 30


def _schema() -> Schema:
    period = {"minimum": f"{FIRST_DAY}T00:00:00", "maximum": f"{FIRST_DAY + timedelta(_DAYS - 1)}T23:59:59"}
    fields = [
        {"name": "rider", "type": "integer"},
        {"name": "start", "type": "datetime", "constraints": period},
        {"name": "from_latitude", "type": "number", "constraints": {"minimum": BOX.south, "maximum": BOX.north}},
        {"name": "from_longitude", "type": "number", "constraints": {"minimum": BOX.west, "maximum": BOX.east}},
        {"name": "end", "type": "datetime"},
        {"name": "to_latitude", "type": "number"},
        {"name": "to_longitude", "type": "number"},
    ]
    starts = {"time": "start", "latitude": "from_latitude", "longitude": "from_longitude"}
    ends = {"endTime": "end", "endLatitude": "to_latitude", "endLongitude": "to_longitude"}
    roles = starts | ends | {"timezone": "America/New_York"}
    return Schema.parse({"fields": fields, "privacy": {"person": "rider"}, "mobility": roles})


def taxi_rides(people: int = 10_000) -> Example:
    """Riders go to work in the morning or out in the evening, and then home again."""
    schema, everyone, rng = _schema(), residents(people, seed=1), np.random.default_rng(1)
    rider, day = np.nonzero(rng.random((people, _DAYS)) < _OUTINGS_A_DAY)
    day = np.asarray(period_days(schema))[day]
    works = everyone.has_work[rider] & ~is_weekend(day)
    home, away = everyone.home[rider], np.where(works[:, None], everyone.work[rider], everyone.evening[rider])
    leaves = rng.normal(np.where(works, 8, 17), 0.8)
    hour = np.r_[leaves, leaves + np.where(works, 9, 3)].clip(0, 22)
    origin, destination = np.r_[home, away], np.r_[away, home]
    start = utc_seconds(schema, np.tile(day, 2) * SECONDS_A_DAY + (hour * SECONDS_AN_HOUR).astype(np.int64))
    hours = 0.05 + BOX.distance(*(destination - origin).T) / _MILES_AN_HOUR
    columns = [np.tile(rider, 2)]
    for time, place in ((start, origin), (start + (hours * SECONDS_AN_HOUR).astype(np.int64), destination)):
        columns += [pa.array(time, pa.timestamp("s", "UTC")), BOX.latitude(place[:, 1]), BOX.longitude(place[:, 0])]
    file = io.BytesIO()
    pq.write_table(pa.table(columns, names=[field.name for field in schema.fields]), file)
    description = "A week of an imaginary taxi firm. A program generated these trips; none describes a real person."
    return Example("Example taxi trips (generated data)", description, schema, "trips.parquet", file.getvalue())
