"""Each column's distribution in a synthetic table, read from the release's own rows."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.synthetic_table import released
from mechanisms.releases.output import as_stored
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_MOST_ROWS, _MOST_COLUMNS, _MOST_CATEGORIES, _MOST_BARS = 50_000, 48, 5, 24


def distributions_of(files: OwnedFiles) -> dict[str, Any]:
    schema = files.schema
    fields = schema.columns[:_MOST_COLUMNS]
    with files.open("data.parquet") as content:
        file = released.opened(content, schema)
        rows = released.first_rows(file, fields, _MOST_ROWS)
    return {
        "rows": len(rows),
        "all_rows": file.metadata.num_rows,
        "more": len(schema.columns) - len(fields),
        "columns": [_column(schema, field, as_stored(field, rows[field.name])) for field in fields],
    }


def _column(schema: Schema, field: Field, values: pa.Array) -> dict[str, Any]:
    shown = _categories(values) if field.is_category else _histogram(schema, field, values.drop_null())
    return shown | {"name": field.name, "missing": values.null_count / len(values)}


def _categories(values: pa.Array) -> dict[str, Any]:
    counted = pc.value_counts(values.drop_null()).to_pylist()
    shares = sorted(((each["values"], each["counts"] / len(values)) for each in counted), key=lambda each: -each[1])
    if len(shares) > _MOST_CATEGORIES:
        rest = shares[_MOST_CATEGORIES - 1 :]
        shares[_MOST_CATEGORIES - 1 :] = [(f"({len(rest):,} more)", sum(share for _, share in rest))]
    return {"categories": [{"name": name, "share": share, "width": f"{share:.1%}"} for name, share in shares]}


def _histogram(schema: Schema, field: Field, values: pa.Array) -> dict[str, Any]:
    if not len(values):
        return {}
    numbers = values.to_numpy()
    low, high = numbers.min(), numbers.max()
    # Bars that held unequal numbers of whole values would draw a comb.
    step = math.ceil((high - low + 1) / _MOST_BARS) if field.is_whole else (high - low) / _MOST_BARS or 1
    counts = np.bincount(np.minimum((numbers - low) // step, _MOST_BARS - 1).astype(int))
    heights = 100 * counts / counts.max()
    return {
        "bars": [{"y": f"{100 - height:.1f}", "height": f"{height:.1f}"} for height in heights],
        "ends": [_spelled(schema, field, end) for end in (low, high)],
        "median": _spelled(schema, field, np.quantile(numbers, 0.5, method="lower")),
    }


def _spelled(schema: Schema, field: Field, position: float) -> str:
    if not field.is_number:
        return str(schema.spell(field.name, position))[:10]
    return f"{position:.0f}" if field.is_whole or abs(position) >= 1_000 else f"{position:.4g}"
