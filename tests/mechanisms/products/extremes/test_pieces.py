"""Work is cut up by its bytes. The sizes are made small here, so that small files show it."""

import errno
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats.parquet_batches import open_parquet, read_batches
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.ingest.workspace import scratch_space
from mechanisms.releases.output import widest_row, write_rows
from mechanisms.schema.model import Schema

LONG = ['"é' * 300, "=short"]
SCHEMA = Schema.parse(
    {
        "fields": [{"name": "id"}, {"name": "kind", "constraints": {"enum": LONG}}, {"name": "n", "type": "integer"}],
        "privacy": {"person": "id"},
    }
)
ROWS = 3_000


@pytest.fixture
def file(tmp_path):
    table = {"id": [f"p{row % 500}" for row in range(ROWS)], "kind": LONG * (ROWS // 2), "n": range(ROWS)}
    pq.write_table(pa.table(table), tmp_path / "table.parquet")
    return tmp_path / "table.parquet"


def test_rows_written_in_pieces_are_the_same_rows(tmp_path, monkeypatch):
    batch = {"id": np.arange(ROWS), "kind": np.arange(ROWS) % 4, "n": np.arange(ROWS) * -1e11}
    (whole := tmp_path / "whole").mkdir()
    write_rows(SCHEMA, [batch], whole)
    monkeypatch.setattr("mechanisms.ingest.cells.pieces.BYTES_A_PIECE", 100_000)
    write_rows(SCHEMA, [batch], tmp_path)
    assert pq.read_metadata(tmp_path / "data.parquet").num_row_groups > 10
    assert pq.read_table(tmp_path / "data.parquet") == pq.read_table(whole / "data.parquet")
    assert (text := (tmp_path / "data.csv").read_bytes()) == (whole / "data.csv").read_bytes()
    assert max(map(len, text.splitlines())) < widest_row(SCHEMA)


def test_long_rows_make_more_partitions_of_whole_people_in_order(file, tmp_path, monkeypatch):
    (whole,) = ingest(file, SCHEMA, tmp_path / "whole").partitions
    monkeypatch.setattr("mechanisms.ingest.cells.pieces.BYTES_A_PIECE", 100_000)
    monkeypatch.setattr("mechanisms.ingest.tables.storing.BYTES_A_PIECE", 100_000)
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.BYTES_A_PARTITION", 400_000)
    parts = [pq.read_table(path) for path in ingest(file, SCHEMA, tmp_path / "parts").partitions]
    order = [("id", "ascending"), ("n", "ascending")]
    assert len(parts) == 4
    assert all(part == part.sort_by(order) for part in parts)
    assert sum(len(part["id"].unique()) for part in parts) == 500
    assert pa.concat_tables(parts).sort_by(order) == pq.read_table(whole)


@pytest.mark.parametrize("read", [profile, lambda source, schema: ingest(source, schema, source.path.parent / "out")])
def test_a_table_far_past_the_limit_is_refused_from_its_first_rows(file, monkeypatch, read):
    monkeypatch.setattr("mechanisms.ingest.formats.typed_table._STORED_ROWS_A_BATCH", 100)
    monkeypatch.setattr("mechanisms.ingest.tables.table_size.MAX_TABLE_BYTES", 1_000_000)
    shares = []
    with pytest.raises(InputError, match="larger than the limit"):
        read(replace(Source(file), progress=shares.append), SCHEMA)
    assert max(shares) < 0.1
    monkeypatch.setattr("mechanisms.ingest.tables.table_size.MAX_TABLE_BYTES", 1_500_000)
    read(Source(file), SCHEMA)


def test_duckdb_out_of_memory_is_told_in_plain_words(monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.workspace.MEMORY_LIMIT", "10MB")
    with pytest.raises(InputError, match="rows are too large to be read"), scratch_space() as scratch:
        scratch.row("SELECT list(range) FROM range(100_000_000)")


def test_duckdb_out_of_disk_is_an_ordinary_full_disk(monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.workspace.MEMORY_LIMIT", "20MB")
    with pytest.raises(OSError, match="No space left") as raised, scratch_space() as scratch:
        scratch.db.execute("SET max_temp_directory_size = '1MB'; CREATE TABLE t AS SELECT random() FROM range(9999999)")
    assert raised.value.errno == errno.ENOSPC


@pytest.mark.parametrize("bulky", [0, 10**9])
def test_a_wide_parquet_file_is_read_whole_in_small_batches(tmp_path, monkeypatch, bulky):
    monkeypatch.setattr("mechanisms.ingest.formats.parquet_batches._BYTES_READ_ACROSS", bulky)
    monkeypatch.setattr("mechanisms.ingest.cells.pieces.BYTES_A_PIECE", 100_000)
    texts = [None if row % 7 == 0 else f"{row % 90}" + "x" * 50 for row in range(500)]
    table = pa.table({f"c.{at}": texts if at % 2 else np.arange(500) + at for at in range(121)})
    pq.write_table(table, tmp_path / "wide.parquet", row_group_size=200)
    names = table.column_names[:0:-1]
    with (tmp_path / "wide.parquet").open("rb") as file:
        batches = list(read_batches(open_parquet(file, names), names, 150))
    assert max(map(len, batches)) < 40
    assert [row for batch in batches for row in batch.to_pylist()] == table.select(names).to_pylist()
