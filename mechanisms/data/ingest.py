"""A provider's file to Parquet partitions, each of which holds all the rows of its people."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.data.capping import cap_rows
from mechanisms.data.file_formats import is_large_workbook
from mechanisms.data.ids import plain_ids
from mechanisms.data.layout import FORMAT_METADATA, ROWS_A_GROUP, ROWS_A_PARTITION, partition_name
from mechanisms.data.locations import Locations
from mechanisms.data.person_check import check_person
from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch, scratch_space
from mechanisms.data.source import File, as_source
from mechanisms.data.sources import open_table
from mechanisms.data.staging import sql_name, sql_names, stage
from mechanisms.data.text_table import TextTable
from mechanisms.data.wording import counted
from mechanisms.errors import InputError


@dataclass(frozen=True)
class IngestReport:
    """For the provider alone: the notes hold exact counts and raw values."""

    partitions: list[Path]
    notes: list[str]


def check_fit(source: File, schema: Schema, towers: Path | None = None) -> bool:
    """Refuse what the header alone, or the table of towers, shows to be wrong. False if that would take long."""
    if any(is_large_workbook(as_source(file).path) for file in (source, towers) if file):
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
    source: File, schema: Schema, into: Path, previous: Sequence[Path] = (), towers: Path | None = None
) -> IngestReport:
    """Store the file's rows, together with those of the `previous` partitions. A refusal writes nothing."""
    if schema.mobility:
        with TemporaryDirectory(prefix="stoa-") as folder:
            written, staged = Locations(source, schema, towers).store(Path(folder), previous)
            into.mkdir(parents=True, exist_ok=True)
            paths = [Path(shutil.move(path, into / partition_name(at))) for at, path in enumerate(written)]
        return IngestReport(paths, staged.notes)
    table = open_plain_table(source, schema, towers)
    with scratch_space() as scratch:
        notes = stage(table, schema, scratch).notes
        if previous:
            notes.append(f"Added them to the last version's {counted(add_stored(previous, schema, scratch), 'row')}.")
        check_person(table, schema, scratch)
        notes += cap_rows(schema, scratch)
        return IngestReport(_write_partitions(schema, scratch, into), notes)


def add_stored(partitions: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    names = [field.name for field in schema.fields]
    added = 0
    for partition in partitions:
        with pq.ParquetFile(partition) as file:
            for batch in file.iter_batches(ROWS_A_GROUP):
                stored = (plain_ids(batch[name]) if name == schema.person else batch[name] for name in names)
                columns = [np.arange(added, added + batch.num_rows), *stored]
                scratch.append("staged", pa.table(columns, ["line", *sql_names(schema)]))
                added += batch.num_rows
    return added


def _write_partitions(schema: Schema, scratch: Scratch, into: Path) -> list[Path]:
    count = math.ceil(scratch.row("SELECT count(*) FROM staged")[0] / ROWS_A_PARTITION)
    owner = sql_name(schema, schema.person) if schema.person else "rowid"
    into.mkdir(parents=True, exist_ok=True)
    paths = [into / partition_name(number) for number in range(count)]
    for number, path in enumerate(paths):
        query = f"SELECT * EXCLUDE line FROM staged WHERE hash({owner}) % {count} = {number} ORDER BY {owner}, rowid"
        batches = scratch.db.sql(query).to_arrow_reader(ROWS_A_GROUP)
        names = (field.name for field in schema.fields)
        layout = pa.schema(zip(names, batches.schema.types, strict=True), FORMAT_METADATA)
        with pq.ParquetWriter(path, layout, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(pa.record_batch(batch.columns, schema=layout))
    return paths
