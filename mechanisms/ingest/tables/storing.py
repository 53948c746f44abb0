"""Between the table `staged` and stored partitions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.pieces import BYTES_A_PIECE, decoded_bytes, pieces
from mechanisms.ingest.cells.text_table import plain_ids
from mechanisms.ingest.likeness.held_rows import are_held
from mechanisms.ingest.likeness.marks import marks_of, row_marks, stored_marks
from mechanisms.ingest.tables.spill import Spill
from mechanisms.ingest.tables.staging import sql_name, sql_names, sql_owner
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.model import Schema, is_text
from mechanisms.storage.layout import FORMAT_METADATA, IN_FILE_ORDER, ROWS_A_GROUP, partition_name

_FEWEST_ROWS_A_PIECE = 512  # so that one huge row does not cut a whole table into crumbs
_PAST_ANY_LINE = 2**40  # stored rows follow the file's, in an order that DuckDB's threads cannot change


def delete_held(previous: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    """Take out of `staged` the rows that `previous` holds, and count them."""

    def staged(column: str) -> pa.Array:
        return scratch.db.sql(f"SELECT {column} FROM staged ORDER BY line").to_arrow_table()[0].combine_chunks()

    fields = [(field, field.name == schema.person) for field in schema.fields]
    new = row_marks(marks_of(staged(sql_name(schema, field.name)), field, scratch, is_id) for field, is_id in fields)
    held = are_held(new, row_marks(stored_marks(previous, field, scratch, is_id) for field, is_id in fields))
    if held.all():
        raise InputError("The data set already holds every row of this file, so there is nothing to add.", "file")
    scratch.db.execute("CREATE TABLE held (id BIGINT)")
    scratch.append("held", pa.table({"id": staged("rowid").filter(held)}))
    scratch.db.execute("DELETE FROM staged WHERE rowid IN (FROM held)")
    return int(held.sum())


def add_stored(partitions: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    names = [field.name for field in schema.fields]
    added = 0
    for partition in partitions:
        with pq.ParquetFile(partition) as file:
            for batch in file.iter_batches(ROWS_A_GROUP):
                stored = (plain_ids(batch[name]) if name == schema.person else batch[name] for name in names)
                columns = [_PAST_ANY_LINE + np.arange(added, added + batch.num_rows), *stored]
                scratch.append("staged", pa.table(columns, ["line", *sql_names(schema)]))
                added += batch.num_rows
    return added


def write_partitions(schema: Schema, scratch: Scratch, into: Path, previous: Sequence[Path] = ()) -> list[Path]:
    """Grouped on disk and sorted by Arrow, since DuckDB cannot sort a wide table within its memory.

    `previous` are the partitions whose rows were added. An order that was lost in them stays lost.
    """
    is_in_order = all(IN_FILE_ORDER.encode() in (pq.read_metadata(path).metadata or {}) for path in previous)
    owner, paths = sql_owner(schema), list[Path]()
    with TemporaryDirectory(prefix="stoa-") as folder:
        spill = Spill(Path(folder), scratch)
        for rows in staged_pieces(schema, scratch):
            spill.add(rows[owner].dictionary_encode(), dict(zip(rows.column_names, rows.columns, strict=True)))
        scratch.free_memory()
        into.mkdir(parents=True, exist_ok=True)
        for share in spill.shares():
            if len(rows := next(spill.read(share))):
                paths.append(into / partition_name(len(paths)))
                _write_partition(rows, schema, paths[-1], is_in_order)
            del rows
    return paths


def staged_pieces(schema: Schema, scratch: Scratch) -> Iterator[pa.RecordBatch]:
    widths = [f"8 + coalesce(strlen({sql_name(schema, f.name)}), 0)" for f in schema.fields if is_text(f, schema)]
    (text,) = scratch.row(f"SELECT max(list_sum([0, {', '.join(widths)}])) FROM staged")
    rows = BYTES_A_PIECE // (8 * len(schema.fields) + (text or 0))
    yield from scratch.db.sql("FROM staged").to_arrow_reader(max(rows, _FEWEST_ROWS_A_PIECE))


def _write_partition(rows: pa.RecordBatch, schema: Schema, path: Path, is_in_order: bool) -> None:
    order = np.lexsort((rows["line"], pc.rank(rows["person"], tiebreaker="dense")))
    stored = rows.select(sql_names(schema)).rename_columns([field.name for field in schema.fields])
    layout = stored.schema.with_metadata({**FORMAT_METADATA, IN_FILE_ORDER: "true"} if is_in_order else FORMAT_METADATA)
    with pq.ParquetWriter(path, layout, compression="zstd") as writer:
        for piece in pieces(decoded_bytes(stored.columns, len(stored))[order]):
            writer.write_batch(stored.take(order[piece]), ROWS_A_GROUP)
