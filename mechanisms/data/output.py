"""Writes made-up rows in a schema's columns and types."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import time, timedelta, timezone
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from mechanisms.data.schema import Field, Schema

Columns = Mapping[str, np.ndarray]
"""Category codes (past the last where missing), places on the number line (NaN where missing), and person numbers."""

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*\Z)")


def write_rows(schema: Schema, batches: Iterable[Columns], out: Path) -> None:
    """`data.csv` and `data.parquet`, a batch at a time. There must be at least one batch."""
    with (out / "data.csv").open("wb") as text, ThreadPoolExecutor(1) as writer:
        parquet, writing = None, None
        for batch in batches:
            table = pa.table({field.name: _typed(schema, field, batch[field.name]) for field in schema.fields})
            if writing:
                writing.result()
            # The text is the slow part, so it is written while the next batch is made.
            writing = writer.submit(write_csv, schema, batch, text, header=parquet is None)
            parquet = parquet or pq.ParquetWriter(out / "data.parquet", table.schema, compression="zstd")
            parquet.write_table(table)
        assert parquet
        assert writing
        writing.result()
        parquet.close()


def write_csv(schema: Schema, batch: Columns, file: BinaryIO, header: bool = True) -> None:
    columns = [_spelled(schema, field, batch[field.name]) for field in schema.fields]
    if len(columns) == 1:  # readers skip an empty line, but not ""
        columns = [columns[0].cast(pa.string()).fill_null("")]
    table = pa.table(columns, names=[inert(field.name) for field in schema.fields])
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=header))


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _FORMULA.match(text) else text


def _typed(schema: Schema, field: Field, values: np.ndarray) -> pa.Array:
    if field.name == schema.person:
        return pa.array(values).cast(pa.int64() if field.type == "integer" else pa.string())
    if field.is_category:
        names = pa.array([*field.categories, None], pa.string()).take(values)
        return names.cast(pa.bool_()) if field.type == "boolean" else names
    numbers = pa.array(values, from_pandas=True)
    if field.type == "date":
        return numbers.cast(pa.int32()).cast(pa.date32())
    if field.type == "datetime":
        return numbers.cast(pa.int64()).cast(pa.timestamp("s", schema.zone.key))
    return numbers.cast(pa.int64()) if field.is_whole else numbers


def _spelled(schema: Schema, field: Field, values: np.ndarray) -> pa.Array:
    if field.name == schema.person:
        return pa.array(values)
    if field.is_category:
        return pa.array([*map(inert, field.categories), None], pa.string()).take(values)
    typed = _typed(schema, field, values)
    if not field.is_time:
        return typed
    if field.time_format:
        moments = pc.dictionary_encode(typed)
        spelled = [inert(moment.strftime(field.time_format)) for moment in moments.dictionary.to_pylist()]
        return pa.array(spelled, pa.string()).take(moments.indices)
    return typed if field.type == "date" else _iso_times(typed)


def _iso_times(moments: pa.Array) -> pa.Array:
    """Many times faster than Arrow's `strftime`."""
    clock = pc.local_timestamp(moments)
    offsets = pc.dictionary_encode(pc.subtract(clock.cast(pa.int64()), moments.cast(pa.int64())))
    zones = [time(tzinfo=timezone(timedelta(seconds=each))).isoformat()[8:] for each in offsets.dictionary.to_pylist()]
    spelled = pc.binary_replace_slice(clock.cast(pa.string()), 10, 11, "T")
    return pc.binary_join_element_wise(spelled, pa.array(zones, pa.string()).take(offsets.indices), "")
