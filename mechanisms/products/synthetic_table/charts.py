"""What a listing shows of a release, if its provider chooses so: how each column's made-up values are spread."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.listing.charts import MOST_CHARTS, Bar, Chart, range_label
from mechanisms.products.synthetic_table import released
from mechanisms.releases.contract import OpenFile
from mechanisms.releases.output import as_stored
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_MOST_ROWS, _RANGES = 50_000, 10


def charts(open_file: OpenFile, schema: Schema, options: Mapping[str, Any]) -> list[Chart]:
    fields = schema.columns[:MOST_CHARTS]
    with open_file("data.parquet") as content:
        rows = released.first_rows(released.opened(content, schema), fields, _MOST_ROWS)
    return [_chart(schema, field, as_stored(field, rows[field.name])) for field in fields]


def _chart(schema: Schema, field: Field, values: pa.Array) -> Chart:
    present = values.drop_null()
    counts = _by_category(present) if field.is_category else _by_range(schema, field, present.to_numpy())
    counts += [("(missing)", values.null_count)] * bool(values.null_count)
    bars = [Bar(label, round(100 * count / len(values), 1)) for label, count in counts]
    return Chart.of_first(f"Per cent of made-up rows by {field.name}", bars, field.name)


def _by_category(values: pa.Array) -> list[tuple[str, int]]:
    counted = [(str(each["values"]), each["counts"]) for each in pc.value_counts(values).to_pylist()]
    return sorted(counted, key=lambda pair: -pair[1])


def _by_range(schema: Schema, field: Field, numbers: np.ndarray) -> list[tuple[str, int]]:
    """Equal ranges between the public bounds, and then each code."""
    (low, high), codes = schema.limits(field.name), sorted(schema.code_places(field))
    step = math.ceil((high - low + 1) / _RANGES) if field.is_whole else (high - low) / _RANGES or 1
    starts = [start for at in range(_RANGES) if (start := low + at * step) <= high]
    places = np.clip((numbers[~np.isin(numbers, codes)] - low) // step, 0, len(starts) - 1).astype(int)
    labels = [range_label(schema, field, start, min(start + step, high + field.is_whole)) for start in starts]
    ranges = zip(labels, np.bincount(places, minlength=len(starts)).tolist(), strict=True)
    return [*ranges, *((range_label(schema, field, code, code), int((numbers == code).sum())) for code in codes)]
