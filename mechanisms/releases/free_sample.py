"""A listing's free sample: dummy rows in the columns of a synthetic release, to write code against."""

import io

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.releases.output import record_layout, write_csv
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying.forcing import forced
from mechanisms.schema.rules import declared_rules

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


def dummy_csv(schema: Schema, rows: int = 100) -> bytes:
    rng = np.random.default_rng(0)
    file = io.BytesIO()
    drawn = {field.name: _column(schema, field, rows, rng) for field in schema.fields}
    columns = forced(schema, declared_rules(schema), drawn, rng)
    for field in schema.columns:
        if field.is_category:
            columns[field.name] = np.nan_to_num(columns[field.name], nan=len(field.categories)).astype(np.intp)
    write_csv(schema, columns, file)
    return file.getvalue()


def _column(schema: Schema, field: Field, rows: int, rng: np.random.Generator) -> np.ndarray:
    if field.name == schema.person:
        return np.arange(rows) // (5 if schema.mobility else min(schema.max_rows, 5)) + 1
    if field.is_category:
        return rng.integers(len(field.constraints.enum or field.categories), size=rows)
    low, high = schema.limits(field.name)
    return np.clip(rng.uniform(low, high, rows).round(0 if field.is_whole else 6), low, high)
