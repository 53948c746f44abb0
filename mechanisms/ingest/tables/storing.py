"""Between staged rows and stored partitions."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.many_texts import repeats
from mechanisms.ingest.cells.pieces import BYTES_A_PIECE
from mechanisms.ingest.cells.text_table import plain_ids
from mechanisms.ingest.likeness.held_rows import are_held
from mechanisms.ingest.likeness.marks import Marks, marks_of, row_marks, stored_marks
from mechanisms.ingest.tables.rows import Share, StagedRows, sql_names
from mechanisms.schema.model import Schema, is_text
from mechanisms.storage.layout import COMPRESSION, FORMAT_METADATA, IN_FILE_ORDER, ROWS_A_GROUP, partition_name

_ROWS_GLANCED_AT = 20_000  # most columns show all their categories in so many
_PAST_ANY_LINE = 2**62  # stored rows follow the file's


def delete_held(previous: Sequence[Path], rows: StagedRows) -> int:
    """Take out the rows that `previous` holds, and count them."""
    schema, scratch = rows.schema, rows.scratch
    fields = [(field, field.name == schema.person) for field in schema.fields]

    def marks(batch: pa.RecordBatch) -> Marks:
        columns = zip(batch.select(sql_names(schema)).columns, fields, strict=True)
        return row_marks(marks_of(column, field, scratch, is_id) for column, (field, is_id) in columns)

    # Copies of a row are one person's, so they stand in the order of the file.
    new = np.concatenate(list(map(marks, rows.batches())))
    held = are_held(new, row_marks(stored_marks(previous, field, scratch, is_id) for field, is_id in fields))
    if held.all():
        raise InputError("The data set already holds every row of this file, so there is nothing to add.", "file")
    rows.delete(held)
    return int(held.sum())


def add_stored(partitions: Sequence[Path], rows: StagedRows) -> int:
    before = len(rows)
    rows.add(_stored_batches(partitions, rows.schema))
    return len(rows) - before


def _stored_batches(partitions: Sequence[Path], schema: Schema) -> Iterator[pa.RecordBatch]:
    coded = [field.name for field in schema.columns if is_text(field, schema)]
    for partition in partitions:
        with pq.ParquetFile(partition, read_dictionary=coded) as file:
            for batch in file.iter_batches(ROWS_A_GROUP):
                stored = (plain_ids(batch[f.name]) if f.name == schema.person else batch[f.name] for f in schema.fields)
                yield pa.record_batch([np.full(len(batch), _PAST_ANY_LINE), *stored], ["line", *sql_names(schema)])


def write_partitions(rows: StagedRows, into: Path, previous: Sequence[Path] = ()) -> list[Path]:
    """`previous` are the partitions whose rows were added. An order that was lost in them stays lost."""
    is_in_order = all(IN_FILE_ORDER.encode() in (pq.read_metadata(path).metadata or {}) for path in previous)
    metadata = {**FORMAT_METADATA, IN_FILE_ORDER: "true"} if is_in_order else FORMAT_METADATA
    rows_a_group = max(1, min(ROWS_A_GROUP, BYTES_A_PIECE * len(rows) // rows.size))
    into.mkdir(parents=True, exist_ok=True)

    def write(share: Share) -> Path:
        table, path = _in_order(share, rows.schema), into / secrets.token_hex()
        coded = [name for name, column in zip(table.column_names, table.columns, strict=True) if _is_coded(column)]
        with partition_writer(path, table.schema, coded, metadata) as writer:
            writer.write_batch(table, rows_a_group)
        return path

    return [path.replace(into / partition_name(number)) for number, path in enumerate(rows.each_share(write))]


@contextmanager
def partition_writer(
    path: Path, layout: pa.Schema, coded: list[str], metadata: dict[str, str], **more: Any
) -> Iterator[pq.ParquetWriter]:
    # Without Arrow's own schema, a dictionary is read back as plain text.
    settings = {"compression": COMPRESSION, "use_dictionary": coded, "write_statistics": False, "store_schema": False}
    with pq.ParquetWriter(path, layout, **settings, **more) as writer:
        yield writer
        writer.add_key_value_metadata(metadata)


def _in_order(share: Share, schema: Schema) -> pa.RecordBatch:
    """By person, and then by line."""
    columns = share.columns(sql_names(schema))
    if schema.person:
        keys = share.people.astype(np.int64) << 32 | np.arange(share.rows)
        order = pa.array(np.sort(keys).astype(np.uint32))  # many times faster than a stable argsort
        columns = (column.take(order) for column in columns)
    return pa.record_batch(list(map(_with_own_texts_alone, columns)), [field.name for field in schema.fields])


def _with_own_texts_alone(column: pa.Array) -> pa.Array:
    """A dictionary is written whole. It must hold nothing of other partitions' people, who may be erased one day."""
    if not pa.types.is_dictionary(column.type):
        return column
    if pc.count_distinct(column.indices[:_ROWS_GLANCED_AT]).as_py() == len(column.dictionary):
        return column
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary), safe=False)


def _is_coded(column: pa.Array) -> bool:
    return pa.types.is_dictionary(column.type) or repeats(column)
