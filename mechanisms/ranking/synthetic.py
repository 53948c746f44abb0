"""Reads a synthetic table's `data.csv` into attribute-by-label tables."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mechanisms.data.output import inert
from mechanisms.data.partition import Partition
from mechanisms.data.schema import SECONDS_A_DAY, Field, Schema
from mechanisms.errors import InputError
from mechanisms.ranking.gains import by_class, label_tables

_WAY_OUT = "Give the data.csv of a synthetic table of the same data set."
_BLOCK_BYTES = 2**24


def read_tables(file: Path, schema: Schema, label: str) -> list[np.ndarray]:
    queries = label_tables(schema, label)
    sums = [np.zeros(query.shape(schema)).ravel() for query in queries]
    try:
        for batch in _batches(file, schema):
            partition = Partition(schema, batch.num_rows, partial(_column, schema, batch))
            sums = [counts + query.answer(partition) for counts, query in zip(sums, queries, strict=True)]
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} cannot be read as CSV in UTF-8: {error}. {_WAY_OUT}", "file") from None
    return [by_class(query, schema, counts) for query, counts in zip(queries, sums, strict=True)]


def _batches(file: Path, schema: Schema) -> Iterator[pa.RecordBatch]:
    names = [inert(field.name) for field in schema.columns]
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    reading, parsing = (
        pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
    )
    with pyarrow.csv.open_csv(file, reading, parsing, as_text) as reader:
        for name in names:
            if reader.schema.names.count(name) != 1:
                raise InputError(f'{file.name} must have one column "{name}", between commas. {_WAY_OUT}', "file")
        yield from reader


def _column(schema: Schema, batch: pa.RecordBatch, name: str) -> pa.Array:
    field, text = schema[name], pc.dictionary_encode(batch[inert(name)])
    categories = {inert(category): category for category in field.categories}
    values: list[str | float] = []
    for value in text.dictionary.to_pylist():
        try:
            spelled = value.lower() if field.type == "boolean" else value
            values.append(categories[spelled] if field.is_category else _position(schema, field, value))
        except (KeyError, ValueError):
            problem = f'Column "{name}" holds "{value[:80]}", which the release\'s schema does not allow.'
            raise InputError(f"{problem} {_WAY_OUT}", "file") from None
    if field.is_category:
        return pa.DictionaryArray.from_arrays(text.indices, pa.array(values, pa.string()))
    return pa.array(values, pa.float64()).take(text.indices)


def _position(schema: Schema, field: Field, text: str) -> float:
    if not field.is_time:
        return float(text)
    pattern = field.time_format
    moment = datetime.strptime(text.removeprefix("'"), pattern) if pattern else datetime.fromisoformat(text)
    if field.type == "date":
        return moment.replace(tzinfo=UTC).timestamp() // SECONDS_A_DAY
    return moment.replace(tzinfo=moment.tzinfo or schema.zone).timestamp()
