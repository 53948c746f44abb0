"""CPU time and peak memory of the largest orders and the widest table: python -m benchmarks.extremes [WORDS].

It runs the rows whose names hold WORDS, each in a process of its own.
"""

import argparse
import sys
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.processes import measured
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.listing.measuring import count_people, describe, listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.running import make_release
from mechanisms.schema.model import Schema
from tests.mechanisms.products.extremes.cases import HEAVY, LONG_CATEGORIES, between
from tests.mechanisms.products.extremes.selling import sell
from tests.support.owners import guarantee

ROWS, ROWS_A_GROUP = 500_000, 50_000
KINDS = [f"kind {number}" for number in range(20)]
FIELDS = [between(f"n{at}", "number", 0, 100) if at % 5 else {"name": f"k{at}"} for at in range(499)]
WIDE = Schema.parse({"fields": [{"name": "id"}, *FIELDS], "privacy": {"person": "id"}})
CASES = {case.name: case for case in [LONG_CATEGORIES, *HEAVY]}


def write_wide(folder):
    rng, kinds, writer = np.random.default_rng(0), pa.array(KINDS), None
    for _ in range(ROWS // ROWS_A_GROUP):
        columns = {"id": rng.integers(ROWS // 2, size=ROWS_A_GROUP)}
        for field in WIDE.columns:
            drawn = rng.integers(len(KINDS) if field.is_category else 10_000, size=ROWS_A_GROUP)
            columns[field.name] = kinds.take(drawn) if field.is_category else drawn / 100
        writer = writer or pq.ParquetWriter(folder / "wide.parquet", pa.table(columns).schema)
        writer.write_table(pa.table(columns))
    writer.close()


def list_and_sell(folder):
    partitions, terms = sorted((folder / "wide.parts").iterdir()), Terms()
    data, cost = ThreadMapper.over_files(WIDE, partitions), listing_cost(WIDE, terms, terms.cost(Decimal(4)))
    count_people(data, cost.head_count, MemoryJournal())
    data = ThreadMapper.over_files(describe(data, cost, MemoryJournal()).schema.public(), partitions)
    make_release(SYNTHETIC_TABLE, SYNTHETIC_TABLE.options(), data, guarantee(1), MemoryJournal(), 0, folder / "out", {})


STEPS = {
    "500,000 rows by 500 columns: profile": lambda folder: profile(folder / "wide.parquet", WIDE),
    "500,000 rows by 500 columns: ingest": lambda folder: ingest(folder / "wide.parquet", WIDE, folder / "wide.parts"),
    "500,000 rows by 500 columns: list, and sell a copy at ε=1": list_and_sell,
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="?", default="")
    parser.add_argument("--folder", type=Path, help="where to keep the wide table between runs")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        return sell(CASES[given.words]) if given.words in CASES else STEPS[given.words](given.folder)
    with TemporaryDirectory() as scratch:
        folder = given.folder or Path(scratch)
        for name in (name for name in [*CASES, *STEPS] if given.words in name):
            if name in STEPS and not (folder / "wide.parquet").exists():
                write_wide(folder)
            cost = measured([sys.executable, "-m", __spec__.name, name, "--folder", folder, "--child"])
            print(f"| {name} | {cost.cpu_seconds:.0f} | {cost.megabytes * 2**20 / 1e9:.2f} |", flush=True)
    return None


if __name__ == "__main__":
    main()
