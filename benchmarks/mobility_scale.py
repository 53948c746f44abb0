"""Time and peak memory from a Parquet file of location records to a release, beside DuckDB sorting that file.

python -m benchmarks.mobility_scale [--millions 10 100] [--ingest-only]
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow.parquet as pq

from marketplace.demo.city import city_schema, write_city
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial

DAYS = 50
RECORDS_A_DAY = 8
MOST_GB, MOST_TIMES_DUCKDB, MOST_GROWTH = 2, 2, 1.2

Step = Callable[[Path, Schema, Path], None]


def sorted_copy(file: Path, schema: Schema, out: Path) -> None:
    with duckdb.connect(config={"temp_directory": str(out / "spill")}) as db:
        db.execute("SET enable_progress_bar = false")
        db.execute(
            f"COPY (FROM read_parquet($file) ORDER BY {schema.person}) TO $copy (FORMAT parquet)",
            {"file": str(file), "copy": str(out / "sorted.parquet")},
        )


def ingest_only(file: Path, schema: Schema, out: Path) -> None:
    ingest(file, schema, out)


def release(file: Path, schema: Schema, out: Path) -> None:
    run_trial(find_product("synthetic-mobility"), file, schema, Decimal(1), Terms(0), {}, out)


def timed(step: Step, file: Path) -> tuple[float, float]:
    """Seconds, and this process's peak memory in GB."""
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        step(file, city_schema(DAYS), Path(out))
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[10, 100])
    parser.add_argument("--ingest-only", action="store_true")
    options = parser.parse_args()
    print("| Records | DuckDB (s) | Stoa (s) | Times DuckDB | Peak memory (GB) |\n|---|---|---|---|---|")
    runs = []
    # A new process for each step, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as child:
        for millions in options.millions:
            with TemporaryDirectory() as folder:
                file = Path(folder) / "city.parquet"
                child.submit(write_city, file, round(millions * 1e6 / DAYS / RECORDS_A_DAY), DAYS).result()
                records = pq.read_metadata(file).num_rows
                peer, _ = child.submit(timed, sorted_copy, file).result()
                seconds, peak = child.submit(timed, ingest_only if options.ingest_only else release, file).result()
            print(f"| {records:,} | {peer:.1f} | {seconds:.1f} | {seconds / peer:.2f} | {peak:.2f} |", flush=True)
            runs.append((records, seconds))
    print(f"\nTargets at 100 million: {MOST_TIMES_DUCKDB} times DuckDB, and {MOST_GB} GB.")
    if len(runs) > 1:
        more, longer = (last / first for first, last in zip(runs[0], runs[-1], strict=True))
        print(f"{more:.1f} times the records took {longer:.1f} times as long; the target is {MOST_GROWTH * more:.1f}.")


if __name__ == "__main__":
    main()
