"""Draws rows from a fitted model."""

import math
from collections.abc import Iterator

import numpy as np

from mechanisms.data.output import Columns
from mechanisms.data.schema import Field, Schema
from mechanisms.sampling import spread, spread_within
from mechanisms.tables.model import ColumnModel, TableModel

_CELLS_A_BATCH = 5_000_000
_SIGNIFICANT_DIGITS = 5


def sample(model: TableModel, rows: int, rng: np.random.Generator) -> Iterator[Columns]:
    schema = model.schema
    batch = max(1, _CELLS_A_BATCH // len(schema.fields))
    people = 0
    for start in range(0, rows, batch):
        count = min(batch, rows - start)
        components = spread(np.ones(model.columns[0].factor.shape[1]), count, rng)
        columns = {
            field.name: _values(schema, field, column, spread_within(components, column.factor.T, rng), rng)
            for field, column in zip(schema.columns, model.columns, strict=True)
        }
        if schema.person:
            sizes = spread(model.group_shares, count, rng) + 1
            columns[schema.person] = people + 1 + np.repeat(np.arange(count), sizes)[:count]
            people = int(columns[schema.person][-1])
        yield columns


def _values(
    schema: Schema, field: Field, column: ColumnModel, coarse: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    membership = column.merged == np.arange(len(column.factor))[:, None]
    fine = spread_within(coarse, membership * column.fine_shares, rng)
    if field.is_category:
        return fine
    low, high = schema.limits(field.name)
    starts = np.r_[low, column.cuts, np.nan][fine]
    ends = np.r_[column.cuts, high + field.is_whole, np.nan][fine]
    offsets = rng.random(len(fine)) * (ends - starts)
    if field.is_whole or low == high:
        return np.asarray(starts + np.floor(offsets))
    decimals = max(0, _SIGNIFICANT_DIGITS - math.floor(math.log10(high - low)))
    return np.asarray(np.clip((starts + offsets).round(decimals), low, high) + 0.0)
