"""People fall into buckets by a hash of their id, and a partition is a range of buckets."""

import math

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


def edges(buckets: range, count: int) -> list[int]:
    """Cuts them into about so many equal ranges."""
    count = min(max(count, 1), len(buckets))
    return [buckets.start + number * len(buckets) // count for number in range(count + 1)]


def partitions_for(rows: int, size: int) -> int:
    return min(BUCKETS, math.ceil(max(rows / ROWS_A_PARTITION, size / BYTES_A_PARTITION)))
