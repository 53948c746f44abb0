"""Time and memory to ingest a generated table of 15 columns: python -m benchmarks.ingest_scale [ROWS]."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from mechanisms.ingest.partitioning import ingest
from mechanisms.schema.model import Schema

ROWS_A_BATCH = 250_000
TYPES = {"person": "string", "day": "date", "price": "number", "weight": "number"}
TYPES |= {f"count {n}": "integer" for n in range(4)} | {f"kind {n}": "string" for n in range(7)}
SCHEMA = {"fields": [{"name": name, "type": kind} for name, kind in TYPES.items()], "privacy": {"person": "person"}}


def batch(draw: np.random.Generator, people: int) -> pa.Table:
    kinds = pa.array([f"Category {n}" for n in range(30)])
    columns = [
        draw.integers(people, size=ROWS_A_BATCH),
        pa.array(draw.integers(16_000, 20_000, ROWS_A_BATCH, np.int32)).cast(pa.date32()),
        draw.lognormal(4, 1, ROWS_A_BATCH).round(2),
        draw.normal(70, 10, ROWS_A_BATCH).round(3),
        *(draw.integers(most, size=ROWS_A_BATCH) for most in (10, 100, 10_000, 1_000_000)),
        *(kinds.take(draw.integers(30, size=ROWS_A_BATCH)) for _ in range(7)),
    ]
    return pa.table(columns, list(TYPES))


def measure(file: Path) -> str:
    start = time.perf_counter()
    report = ingest(file, Schema.parse(SCHEMA), file.with_suffix(".parts"))
    used = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{file.suffix}: {time.perf_counter() - start:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU, "
        f"{used.ru_maxrss / 1e6:.2f} GB. {report.notes[-1]}"
    )


def generate(rows: int, files: list[Path]) -> None:
    draw = np.random.default_rng(0)
    layout = batch(draw, 1).schema
    with arrow_csv.CSVWriter(files[0], layout) as text, pq.ParquetWriter(files[1], layout) as parquet:
        for _ in range(rows // ROWS_A_BATCH):
            made = batch(draw, rows // 3)
            text.write_table(made)
            parquet.write_table(made)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        files = [Path(folder, "table.csv"), Path(folder, "table.parquet")]
        generate(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, files)
        for file in files:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, file).result(), flush=True)
