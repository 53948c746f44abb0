"""Writes made-up rows in a schema's columns and types."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from mechanisms.ingest.cells.pieces import pieces
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema
from mechanisms.schema.publishing import in_format

_BYTES_A_NUMBER = 28  # or a time in ISO 8601
_BYTES_AROUND_TEXT = 4  # two quotes, a comma, and an apostrophe before a formula
_LONGEST_NAMED_DAY = datetime(2021, 9, 22, tzinfo=UTC)  # a Wednesday in September

Columns = Mapping[str, np.ndarray]
"""Category codes (past the last where missing), places on the number line (NaN where missing), and person numbers."""


def write_rows(schema: Schema, batches: Iterable[Columns], out: Path) -> None:
    """`data.csv` and `data.parquet`, a piece at a time. There must be at least one batch."""
    writers = [_ColumnWriter(schema, field) for field in schema.fields]
    with (out / "data.csv").open("wb") as text, ThreadPoolExecutor(1) as pool:
        parquet, writing = None, None
        for piece in _in_pieces(writers, batches):
            table = pa.table({each.name: each.typed(piece[each.name]) for each in writers})
            if writing:
                writing.result()
            # The text is the slow part, so it is written while the next piece is made.
            writing = pool.submit(_write_text, writers, piece, text, header=parquet is None)
            parquet = parquet or _parquet_writer(out / "data.parquet", table.schema)
            parquet.write_table(table)
        assert parquet
        assert writing
        writing.result()
        parquet.close()


def write_csv(schema: Schema, batch: Columns, file: BinaryIO, header: bool = True) -> None:
    _write_text([_ColumnWriter(schema, field) for field in schema.fields], batch, file, header)


def written_fields(schema: Schema) -> list[Field]:
    """Of `data.parquet`. `data.csv` is not described, since a reader takes the category "NA" or "007" for another."""
    return [_as_written(field, schema) for field in schema.fields]


def widest_row(schema: Schema) -> int:
    """The most bytes that a row of `data.csv` can take."""
    return sum(int(_widths(field).max()) for field in schema.fields)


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
        is_text = column.type == pa.string() or pa.types.is_dictionary(column.type)
        if (numbers := field.category_numbers) is None or is_text:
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


class _ColumnWriter:
    def __init__(self, schema: Schema, field: Field) -> None:
        self.name, self._schema, self._field = field.name, schema, field
        self._is_person = field.name == schema.person
        self._widths = _widths(field)

    def widths(self, values: np.ndarray) -> np.ndarray:
        return self._widths.take(values) if len(self._widths) > 1 else self._widths

    def typed(self, values: np.ndarray) -> pa.Array:
        if self._is_person:
            return pa.array(values).cast(pa.int64() if self._field.type == "integer" else pa.string())
        if self._field.is_category:
            names = self._typed_categories
            if names.type != pa.string():
                return names.take(values)
            codes = pa.array(values.astype(np.int32), mask=values == len(names) - 1)
            return pa.DictionaryArray.from_arrays(codes, names[:-1], safe=False)
        return typed_numbers(self._schema, self._field, pa.array(values, from_pandas=True))

    def spelled(self, values: np.ndarray) -> pa.Array:
        field = self._field
        if self._is_person:
            return pa.array(values)
        if field.is_category:
            return self._spelled_categories.take(values)
        typed = self.typed(values)
        if (pattern := field.time_format) and field.type != "yearmonth":
            moments = pc.dictionary_encode(typed)
            spelled = [inert(in_format(_as_moment(each), pattern)) for each in moments.dictionary.to_pylist()]
            return pa.array(spelled, pa.string()).take(moments.indices)
        return _iso_times(typed) if field.type == "datetime" else typed

    @cached_property
    def _typed_categories(self) -> pa.Array:
        field = self._field
        if (numbers := field.category_numbers) is not None:  # "other" is no number
            return pa.array([*numbers, None, None], pa.int64() if field.is_whole else pa.float64())
        names = pa.array([*field.categories, None], pa.string())
        return names.cast(pa.bool_()) if field.type == "boolean" else names

    @cached_property
    def _spelled_categories(self) -> pa.Array:
        numbers = self._field.category_numbers
        names = map(inert, self._field.categories) if numbers is None else [*map(str, numbers), OTHER]
        return pa.array([*names, None], pa.string())


def _as_written(field: Field, schema: Schema) -> Field:
    """Parquet has no months, so they are text. So is a fresh id, unless its column is an integer."""
    if field.name == schema.person:
        is_text = field.type != "integer"
    else:
        is_text = field.type == "yearmonth" or (field.constraints.enum is not None and field.category_numbers is None)
    return field.model_copy(update={"type": "string"}) if is_text else field


def _widths(field: Field) -> np.ndarray:
    """The most bytes of each category, and then of a missing value; or of any value, where there are no categories."""
    if field.is_category and (field.constraints.enum or field.type == "boolean"):
        texts = [*field.categories, ""]
    elif field.time_format:
        texts = [in_format(_LONGEST_NAMED_DAY, field.time_format)]
    else:
        return np.array([_BYTES_A_NUMBER])
    return np.array([len(text.encode()) + text.count('"') + _BYTES_AROUND_TEXT for text in texts])


def _in_pieces(writers: Sequence[_ColumnWriter], batches: Iterable[Columns]) -> Iterator[Columns]:
    for batch in batches:
        none = np.zeros(len(batch[writers[0].name]), np.int64)
        for rows in pieces(sum((each.widths(batch[each.name]) for each in writers), none)):
            yield {name: values[rows] for name, values in batch.items()}


def _parquet_writer(path: Path, layout: pa.Schema) -> pq.ParquetWriter:
    """Categories are written far faster from their codes, but readers are told that they are plain text."""
    plain = pa.schema(each.with_type(pa.string()) if pa.types.is_dictionary(each.type) else each for each in layout)
    writer = pq.ParquetWriter(path, layout, compression="zstd", store_schema=False, write_statistics=False)
    writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(plain.serialize())})
    return writer


def _write_text(writers: Sequence[_ColumnWriter], batch: Columns, file: BinaryIO, header: bool) -> None:
    columns = [each.spelled(batch[each.name]) for each in writers]
    if len(columns) == 1:  # readers skip an empty line, but not ""
        columns = [columns[0].cast(pa.string()).fill_null("")]
    table = pa.table(columns, names=[inert(each.name) for each in writers])
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=header))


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


def record_layout(schema: Schema) -> Schema:
    """The columns of a mobility release, which are the same whatever the provider called them."""
    return Schema.parse(
        {
            "fields": [
                {"name": "person", "type": "integer"},
                {"name": "time", "type": "datetime"},
                {"name": "latitude", "type": "number"},
                {"name": "longitude", "type": "number"},
            ],
            "privacy": {"person": "person"},
            "mobility": {"time": "time", "latitude": "latitude", "longitude": "longitude", "timezone": schema.zone.key},
        }
    )
