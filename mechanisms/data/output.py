"""Writes made-up rows in a schema's columns and types."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from mechanisms.data.formulas import inert as inert
from mechanisms.data.publishing import in_format
from mechanisms.data.schema import OTHER, Field, Schema

Columns = Mapping[str, np.ndarray]
"""Category codes (past the last where missing), places on the number line (NaN where missing), and person numbers."""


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


def typed_numbers(schema: Schema, field: Field, numbers: pa.Array) -> pa.Array:
    """Places on the number line as `data.parquet` holds them."""
    if field.type == "date":
        return numbers.cast(pa.int32()).cast(pa.date32())
    if field.type == "datetime":
        return numbers.cast(pa.int64()).cast(pa.timestamp("s", schema.zone.key))
    if field.type == "time":
        return numbers.cast(pa.int32()).cast(pa.time32("s"))
    if field.type == "yearmonth":  # Parquet has no such type
        months = pc.unique(numbers).drop_null()
        spelled = [schema.spell(field.name, month) for month in months.to_pylist()]
        return pa.array(spelled, pa.string()).take(pc.index_in(numbers, months))
    return numbers.cast(pa.int64()) if field.is_whole else numbers


def as_stored(field: Field, column: pa.Array) -> pa.Array:
    """A column of `data.parquet` back as a partition holds it: the names of categories, or else floats."""
    if field.is_category:
        if (numbers := field.category_numbers) is None or column.type == pa.string():
            return column.cast(pa.string())
        return pa.array(field.constraints.enum).take(pc.index_in(column, pa.array(numbers, column.type)))
    if field.type == "date":
        column = column.cast(pa.int32())
    elif field.type == "datetime":
        column = column.cast(pa.timestamp("s", column.type.tz)).cast(pa.int64())
    elif field.type == "time":
        column = column.cast(pa.time32("s")).cast(pa.int32())
    elif field.type == "yearmonth":
        years, months = (pc.utf8_slice_codeunits(column, *ends).cast(pa.int32()) for ends in ((0, 4), (5, 7)))
        column = pc.add(pc.multiply(pc.subtract(years, 1970), 12), pc.subtract(months, 1))
    return column.cast(pa.float64())


def _typed(schema: Schema, field: Field, values: np.ndarray) -> pa.Array:
    if field.name == schema.person:
        return pa.array(values).cast(pa.int64() if field.type == "integer" else pa.string())
    if (numbers := field.category_numbers) is not None:  # "other" is no number
        return pa.array([*numbers, None, None], pa.int64() if field.is_whole else pa.float64()).take(values)
    if field.is_category:
        names = pa.array([*field.categories, None], pa.string()).take(values)
        return names.cast(pa.bool_()) if field.type == "boolean" else names
    return typed_numbers(schema, field, pa.array(values, from_pandas=True))


def _spelled(schema: Schema, field: Field, values: np.ndarray) -> pa.Array:
    if field.name == schema.person:
        return pa.array(values)
    if field.is_category:
        numbers = field.category_numbers
        names = map(inert, field.categories) if numbers is None else [*map(str, numbers), OTHER]
        return pa.array([*names, None], pa.string()).take(values)
    typed = _typed(schema, field, values)
    if field.time_format and field.type != "yearmonth":
        moments = pc.dictionary_encode(typed)
        spelled = [inert(in_format(_as_moment(each), field.time_format)) for each in moments.dictionary.to_pylist()]
        return pa.array(spelled, pa.string()).take(moments.indices)
    return _iso_times(typed) if field.type == "datetime" else typed


def _as_moment(value: date | time) -> datetime:
    if isinstance(value, datetime):
        return value
    day, clock = (date(1970, 1, 1), value) if isinstance(value, time) else (value, time())
    return datetime.combine(day, clock, UTC)


def _iso_times(moments: pa.Array) -> pa.Array:
    """Many times faster than Arrow's `strftime`."""
    clock = pc.local_timestamp(moments)
    offsets = pc.dictionary_encode(pc.subtract(clock.cast(pa.int64()), moments.cast(pa.int64())))
    zones = [time(tzinfo=timezone(timedelta(seconds=each))).isoformat()[8:] for each in offsets.dictionary.to_pylist()]
    spelled = pc.binary_replace_slice(clock.cast(pa.string()), 10, 11, "T")
    return pc.binary_join_element_wise(spelled, pa.array(zones, pa.string()).take(offsets.indices), "")
