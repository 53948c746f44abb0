"""Ingest of a generated table of 15 columns, beside DuckDB copying it to Parquet: python -m benchmarks.ingest_scale"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from benchmarks.processes import Cost
from mechanisms.ingest.partitioning import ingest
from mechanisms.schema.model import Schema

ROWS_A_BATCH = 250_000
TYPES = {"person": "string", "day": "date", "price": "number", "weight": "number"}
TYPES |= {f"count {n}": "integer" for n in range(4)} | {f"kind {n}": "string" for n in range(7)}
FIELDS = [{"name": name, "type": kind} for name, kind in TYPES.items()]
SCHEMAS = {
    "yes": {"fields": FIELDS, "privacy": {"person": "person"}},
    "no": {"fields": FIELDS[1:], "privacy": {"eachRowIsAPerson": True}},
}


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


def copy(file: Path, into: Path) -> None:
    duckdb.execute(f"SET enable_progress_bar = false; COPY (FROM '{file}') TO '{into}/copy.parquet'")


def store(file: Path, schema: dict, into: Path) -> None:
    ingest(file, Schema.parse(schema), into)


def timed(work, *given) -> Cost:
    with TemporaryDirectory() as folder:
        start, cpu = time.perf_counter(), time.process_time()
        work(*given, Path(folder))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return Cost(time.perf_counter() - start, time.process_time() - cpu, peak)


def apart(work, *given):
    """In a process of its own, for its peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *given).result()


def generate(rows: int, files: list[Path]) -> None:
    draw = np.random.default_rng(0)
    layout = batch(draw, 1).schema
    with arrow_csv.CSVWriter(files[0], layout) as text, pq.ParquetWriter(files[1], layout) as parquet:
        for _ in range(rows // ROWS_A_BATCH):
            made = batch(draw, rows // 3)
            text.write_table(made)
            parquet.write_table(made)


def show(file: Path, method: str, person: str, cost: Cost, floor: Cost) -> None:
    print(
        f"| {file.suffix[1:]}, {file.stat().st_size / 1e9:.2f} GB | {method} | {person} | {cost.seconds:.1f} "
        f"| {cost.seconds / floor.seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.megabytes:,.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=10_000_000)
    print("| File | Method | Person column | Seconds | Times DuckDB | CPU seconds | Peak MB |\n" + "|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        files = [Path(folder, "table.csv"), Path(folder, "table.parquet")]
        apart(generate, parser.parse_args().rows, files)
        for file in files:
            show(file, "DuckDB", "", floor := apart(timed, copy, file), floor)
            for person, schema in SCHEMAS.items():
                show(file, "Stoa", person, apart(timed, store, file, schema), floor)


if __name__ == "__main__":
    main()
