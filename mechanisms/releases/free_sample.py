"""A listing's free sample: dummy rows in the columns of a synthetic release, to write code against."""

import io

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.releases.dummy import dummy_csv
from mechanisms.releases.output import write_csv
from mechanisms.releases.record_layout import record_layout
from mechanisms.schema.model import Schema

_PEOPLE, _RECORDS_EACH = 20, 5


def sample_columns(schema: Schema) -> list[str]:
    return [field.name for field in (record_layout(schema) if schema.mobility else schema).fields]


def sample_csv(schema: Schema) -> bytes:
    if not schema.mobility:
        return dummy_csv(schema)
    rng, box, file = np.random.default_rng(0), Box.of(schema), io.BytesIO()
    times = np.floor(np.sort(rng.uniform(*schema.limits(schema.mobility.time), (_PEOPLE, _RECORDS_EACH)))).ravel()
    records = {
        "person": np.arange(len(times)) // _RECORDS_EACH + 1,
        "time": times,
        "latitude": box.latitude(rng.random(len(times))),
        "longitude": box.longitude(rng.random(len(times))),
    }
    write_csv(record_layout(schema), records, file)
    return file.getvalue()
