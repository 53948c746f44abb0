"""Dummy rows to write code against, made from the public schema alone."""

import io

import numpy as np

from mechanisms.releases.output import write_csv
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema


def dummy_csv(schema: Schema, rows: int = 100) -> bytes:
    rng = np.random.default_rng(0)
    file = io.BytesIO()
    write_csv(schema, {field.name: _column(schema, field, rows, rng) for field in schema.fields}, file)
    return file.getvalue()


def _column(schema: Schema, field: Field, rows: int, rng: np.random.Generator) -> np.ndarray:
    if field.name == schema.person:
        return np.arange(rows) // (5 if schema.mobility else min(schema.max_rows, 5)) + 1
    if field.is_category:
        return rng.integers(len(field.constraints.enum or field.categories), size=rows)
    low, high = schema.limits(field.name)
    return np.clip(rng.uniform(low, high, rows).round(0 if field.is_whole else 6), low, high)
