"""Grouping rows by person on disk, in one pass of writing and one of reading, however many partitions there are."""

import math
import secrets
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from mechanisms.ingest.workspace import Scratch
from mechanisms.storage.layout import BYTES_A_PARTITION, ROWS_A_PARTITION

BUCKETS = 4_096  # the most partitions; more makes them more even, and lengthens each batch's index


def buckets_of(ids: pa.Array, scratch: Scratch) -> np.ndarray:
    with scratch.db.cursor() as db:
        numbered = db.from_arrow(pa.table({"id": ids, "place": np.arange(len(ids))}))
        hashed = numbered.project(f"place, hash(id) % {BUCKETS} AS bucket").fetchnumpy()
    buckets = np.empty(len(ids), np.uint16)
    buckets[np.asarray(hashed["place"])] = hashed["bucket"]
    return buckets


def partitions_for(rows: int, size: int) -> int:
    return min(BUCKETS, math.ceil(max(rows / ROWS_A_PARTITION, size / BYTES_A_PARTITION)))


class Spill:
    """Each batch is saved in order of its people's buckets, so a partition is a slice of each. Thread-safe."""

    def __init__(self, folder: Path, scratch: Scratch) -> None:
        self._folder, self._scratch = folder, scratch
        self._batches: list[tuple[Path, np.ndarray]] = []
        self._sizes: list[int] = []

    def add(self, people: pa.DictionaryArray, columns: dict[str, pa.Array]) -> None:
        """Save the columns, beside one named `person`."""
        buckets = buckets_of(people.dictionary, self._scratch)[np.asarray(people.indices)]
        order = pa.array(np.argsort(buckets, kind="stable"))
        rows = pa.record_batch(columns).take(order).append_column("person", people.take(order).dictionary_decode())
        path = self._folder / secrets.token_hex()
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, rows.schema) as writer:
            writer.write_batch(rows)
        self._sizes.append(rows.nbytes)
        self._batches.append((path, np.append(0, np.bincount(buckets, minlength=BUCKETS).cumsum())))

    def shares(self) -> list[range]:
        """Ranges of buckets that each fill a partition."""
        rows = sum(starts[-1] for _, starts in self._batches)
        count = partitions_for(rows, sum(self._sizes))
        return [range(number * BUCKETS // count, (number + 1) * BUCKETS // count) for number in range(count)]

    def read(self, buckets: range, rows_each: float = math.inf) -> Iterator[pa.RecordBatch]:
        """Whole, or in pieces of about so many rows, since one person may have any number."""
        slices: list[pa.RecordBatch] = []
        held = 0
        for path, starts in self._batches:
            if held > rows_each:
                yield _joined(slices)
                held = 0
            held += starts[buckets.stop] - starts[buckets.start]
            with pa.memory_map(str(path)) as file:
                rows = pa.ipc.open_file(file).get_batch(0)[starts[buckets.start] : starts[buckets.stop]]
                slices.append(pa.concat_batches([rows]))  # a copy, since mapped pages count as memory until let go
        yield _joined(slices)


def _joined(slices: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Empties the list, so that the rows are held only once."""
    rows = pa.concat_batches(slices)
    slices.clear()
    return rows
