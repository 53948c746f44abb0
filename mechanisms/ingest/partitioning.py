"""A provider's file to Parquet partitions, each of which holds all the rows of its people."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.ids import plain_ids
from mechanisms.ingest.cells.pieces import BYTES_A_PIECE, decoded_bytes, pieces
from mechanisms.ingest.cells.source import File, as_source
from mechanisms.ingest.cells.text_table import TextTable
from mechanisms.ingest.formats.opening import open_table
from mechanisms.ingest.formats.recognising import is_slow_to_open
from mechanisms.ingest.likeness.held_rows import are_held
from mechanisms.ingest.likeness.marks import marks_of, row_marks, stored_marks
from mechanisms.ingest.locations.records import Locations
from mechanisms.ingest.people.person_check import check_person
from mechanisms.ingest.tables.capping import cap_rows
from mechanisms.ingest.tables.spill import Spill
from mechanisms.ingest.tables.staging import sql_name, sql_names, stage
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.ingest.workspace import Scratch, scratch_space
from mechanisms.schema.model import Schema, is_text
from mechanisms.storage.layout import FORMAT_METADATA, ROWS_A_GROUP, ROWS_A_PARTITION, partition_name
from mechanisms.wording import counted

_FEWEST_ROWS_A_PIECE = 512  # so that one huge row does not cut a whole table into crumbs
_PAST_ANY_LINE = 2**40  # stored rows follow the file's, in an order that DuckDB's threads cannot change


@dataclass(frozen=True)
class IngestReport:
    """For the provider alone: the notes hold exact counts and raw values."""

    partitions: list[Path]
    notes: list[str]
    dropped: dict[str, float]
    """As in `Staged`."""


@dataclass(frozen=True)
class Later:
    """For the file of a later version."""

    screen: Callable[[IngestReport], None]
    """It is first shown the file's rows alone, and may raise to stop there."""
    doubt_person: Callable[[str], None]
    """It is told why the rows may not be different people, and may raise. A listed schema cannot answer that."""
    only_new: bool = False
    """Whether to leave out the rows that the previous partitions hold."""


def check_fit(source: File, schema: Schema, towers: Path | None = None) -> bool:
    """Refuse what the header alone, or the table of towers, shows to be wrong. False if that would take long."""
    if any(is_slow_to_open(as_source(file).path) for file in (source, towers) if file):
        return False
    if schema.mobility:
        Locations(source, schema, towers)
    else:
        open_plain_table(source, schema, towers)
    return True


def open_plain_table(source: File, schema: Schema, towers: Path | None) -> TextTable:
    if towers:
        raise InputError("A table of towers needs a schema with the key mobility. Add it, or give no towers.", "towers")
    return open_table(source, schema)


def ingest(
    source: File,
    schema: Schema,
    into: Path,
    previous: Sequence[Path] = (),
    towers: Path | None = None,
    later: Later | None = None,
) -> IngestReport:
    """Store the file's rows, together with those of the `previous` partitions. A refusal writes nothing."""
    if schema.mobility:
        return _ingest_locations(source, schema, into, previous, towers, later)
    size = TableSize(source)
    table = open_plain_table(size.source, schema, towers)
    with scratch_space() as scratch:
        staged = stage(table, schema, scratch, size, later is not None)
        notes = list(staged.notes)
        if later:
            with TemporaryDirectory(prefix="stoa-") as folder:
                later.screen(IngestReport(_write_partitions(schema, scratch, Path(folder)), notes, staged.dropped))
        if later and later.only_new:
            notes.append(
                f"Left out {counted(_delete_held(previous, schema, scratch), 'row')} that the data set already held."
            )
        if previous:
            notes.append(f"Added them to the last version's {counted(add_stored(previous, schema, scratch), 'row')}.")
        try:
            check_person(table, schema, scratch)
        except InputError as refusal:
            if not later:
                raise
            later.doubt_person(str(refusal))
        notes += cap_rows(schema, scratch)
        return IngestReport(_write_partitions(schema, scratch, into), notes, staged.dropped)


def _ingest_locations(
    source: File, schema: Schema, into: Path, previous: Sequence[Path], towers: Path | None, later: Later | None
) -> IngestReport:
    if later:
        with TemporaryDirectory(prefix="stoa-") as folder:
            # With no bounds, since the review must see the records that those would drop.
            unbounded = schema.with_fields([field.constrained(minimum=None, maximum=None) for field in schema.fields])
            written, staged = Locations(source, unbounded, towers, is_later=True).store(Path(folder))
            later.screen(IngestReport(written, staged.notes[:-1], staged.dropped))
    with TemporaryDirectory(prefix="stoa-") as folder:
        written, staged = Locations(source, schema, towers, later is not None).store(Path(folder), previous)
        into.mkdir(parents=True, exist_ok=True)
        paths = [Path(shutil.move(path, into / partition_name(at))) for at, path in enumerate(written)]
    return IngestReport(paths, staged.notes, staged.dropped)


def _delete_held(previous: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    """Take out of `staged` the rows that `previous` holds, and count them."""

    def staged(column: str) -> pa.Array:
        return scratch.db.sql(f"SELECT {column} FROM staged ORDER BY rowid").to_arrow_table()[0].combine_chunks()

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


def _write_partitions(schema: Schema, scratch: Scratch, into: Path) -> list[Path]:
    """Grouped on disk and sorted by Arrow, since DuckDB cannot sort a wide table within its memory."""
    owner, paths = sql_name(schema, schema.person) if schema.person else "line", list[Path]()
    with TemporaryDirectory(prefix="stoa-") as folder:
        spill = Spill(Path(folder), scratch)
        for rows in _staged_pieces(schema, scratch):
            spill.add(rows[owner].dictionary_encode(), dict(zip(rows.column_names, rows.columns, strict=True)))
        scratch.free_memory()
        into.mkdir(parents=True, exist_ok=True)
        for share in spill.shares(ROWS_A_PARTITION):
            if len(rows := spill.whole(share)):
                paths.append(into / partition_name(len(paths)))
                _write_partition(rows, schema, paths[-1])
            del rows
    return paths


def _staged_pieces(schema: Schema, scratch: Scratch) -> Iterator[pa.RecordBatch]:
    widths = [f"8 + coalesce(strlen({sql_name(schema, f.name)}), 0)" for f in schema.fields if is_text(f, schema)]
    (text,) = scratch.row(f"SELECT max(list_sum([0, {', '.join(widths)}])) FROM staged")
    rows = BYTES_A_PIECE // (8 * len(schema.fields) + (text or 0))
    yield from scratch.db.sql("FROM staged").to_arrow_reader(max(rows, _FEWEST_ROWS_A_PIECE))


def _write_partition(rows: pa.RecordBatch, schema: Schema, path: Path) -> None:
    order = np.lexsort((rows["line"], pc.rank(rows["person"], tiebreaker="dense")))
    stored = rows.select(sql_names(schema)).rename_columns([field.name for field in schema.fields])
    layout = stored.schema.with_metadata(FORMAT_METADATA)
    with pq.ParquetWriter(path, layout, compression="zstd") as writer:
        for piece in pieces(decoded_bytes(stored.columns, len(stored))[order]):
            writer.write_batch(stored.take(order[piece]), ROWS_A_GROUP)
