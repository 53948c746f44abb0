"""Reads a synthetic table's `data.parquet` back. Categories stay coded, so that long ones take no more memory."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.releases.output import as_stored
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

_VALUES_A_BATCH = 5_000_000  # more is a little faster, and takes more memory


def batches(file: pq.ParquetFile, fields: Sequence[Field], most_rows: int = 100_000) -> Iterator[pa.RecordBatch]:
    size = min(most_rows, _VALUES_A_BATCH // len(fields))
    return iter(file.iter_batches(size, columns=[field.name for field in fields], use_threads=False))


def opened(source: object, schema: Schema) -> pq.ParquetFile:
    """`source` is a path or a binary file."""
    coded = [field.name for field in schema.columns if field.is_category]
    return pq.ParquetFile(source, read_dictionary=coded, pre_buffer=False)


def first_rows(file: pq.ParquetFile, fields: Sequence[Field], count: int) -> pa.RecordBatch:
    """The rows are in random order, so the first ones are a fair sample."""
    read: list[pa.RecordBatch] = []
    for batch in batches(file, fields, count):
        read.append(batch)
        if sum(map(len, read)) >= count:
            break
    return pa.concat_batches(read)[:count]


def as_partition(rows: pa.RecordBatch, schema: Schema) -> Partition:
    def read_column(name: str) -> pa.Array:
        if pa.types.is_dictionary(rows[name].type):
            return rows[name]
        column = as_stored(schema[name], rows[name])
        return column.dictionary_encode() if schema[name].is_category else column

    return Partition(schema, rows.num_rows, read_column)
