"""A provider's file to Parquet partitions, each of which holds all the rows of its people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.data.capping import cap_rows
from mechanisms.data.schema import Schema
from mechanisms.data.scratch import Scratch, scratch_space
from mechanisms.data.sources import open_table
from mechanisms.data.staging import sql_name, sql_names, stage
from mechanisms.data.wording import counted

FORMAT_METADATA = {"stoa.format": "1"}
ROWS_A_PARTITION = 1_000_000
_ROWS_A_GROUP = 100_000


@dataclass(frozen=True)
class IngestReport:
    """For the provider alone: the notes hold exact counts and raw values."""

    partitions: list[Path]
    notes: list[str]


def check_fit(source: Path, schema: Schema) -> None:
    """Refuse what the header alone shows to be wrong."""
    open_table(source, schema)


def ingest(source: Path, schema: Schema, into: Path, previous: Sequence[Path] = ()) -> IngestReport:
    """Store the file's rows, together with those of the `previous` partitions. A refusal writes nothing."""
    table = open_table(source, schema)
    with scratch_space() as scratch:
        notes = stage(table, schema, scratch).notes
        if previous:
            notes.append(f"Added them to the last version's {counted(_add_stored(previous, schema, scratch), 'row')}.")
        notes += cap_rows(schema, scratch)
        return IngestReport(_write_partitions(schema, scratch, into), notes)


def _add_stored(partitions: Sequence[Path], schema: Schema, scratch: Scratch) -> int:
    names = [field.name for field in schema.fields]
    added = 0
    for partition in partitions:
        with pq.ParquetFile(partition) as file:
            for batch in file.iter_batches(_ROWS_A_GROUP):
                columns = [pa.repeat(0, batch.num_rows), *(batch[name] for name in names)]
                scratch.append("staged", pa.table(columns, ["line", *sql_names(schema)]))
                added += batch.num_rows
    return added


def _write_partitions(schema: Schema, scratch: Scratch, into: Path) -> list[Path]:
    count = math.ceil(scratch.row("SELECT count(*) FROM staged")[0] / ROWS_A_PARTITION)
    owner = sql_name(schema, schema.person) if schema.person else "rowid"
    into.mkdir(parents=True, exist_ok=True)
    paths = [into / f"part-{number:04}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        query = f"SELECT * EXCLUDE line FROM staged WHERE hash({owner}) % {count} = {number} ORDER BY {owner}, rowid"
        batches = scratch.db.sql(query).to_arrow_reader(_ROWS_A_GROUP)
        names = (field.name for field in schema.fields)
        layout = pa.schema(zip(names, batches.schema.types, strict=True), FORMAT_METADATA)
        with pq.ParquetWriter(path, layout, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(pa.record_batch(batch.columns, schema=layout))
    return paths
