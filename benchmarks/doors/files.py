"""Each kind of file through ingest, in a process of its own, beside a library that only reads or copies it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.doors import data, saving
from benchmarks.doors.checkouts import Table, floor

_INGEST = """
import sys
from pathlib import Path
import pyarrow.parquet as pq
try:
    from marketplace.cli.startup import hasten
    hasten()
    from mechanisms.ingest.partitioning import ingest
    from mechanisms.schema.model import Schema
except ModuleNotFoundError:  # where the first release had them
    from mechanisms.data.ingest import ingest
    from mechanisms.data.schema import Schema
file, schema, into, rows = sys.argv[1:]
stored = ingest(Path(file), Schema.parse(schema), Path(into)).partitions
assert sum(pq.read_metadata(each).num_rows for each in stored) > 0.99 * int(rows), "Rows were dropped."
"""
_COPY = """import duckdb, sys; duckdb.sql(f"COPY (FROM '{sys.argv[1]}') TO '{sys.argv[1]}.copy' (FORMAT parquet)")"""
_FASTEXCEL = "import fastexcel, sys; fastexcel.read_excel(sys.argv[1]).load_sheet(0)"
_READSTAT = "import pyreadstat, sys; pyreadstat.read_{}(sys.argv[1], output_format='dict')"
_UNZIP = "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); [len(z.read(name)) for name in z.namelist()]"


@dataclass(frozen=True)
class Kind:
    ending: str
    write: Callable
    floor: str = _COPY
    make: Callable = data.members
    fewer: int = 1
    """Divides the rows of a kind that is slow to write, or cannot hold so many."""


KINDS = {
    "csv": Kind("csv", saving.csv),
    "csv-histories": Kind("csv", saving.csv, make=data.visits),
    "csv-locations": Kind("csv", saving.csv, make=data.locations),
    "csv-trips": Kind("csv", saving.csv, make=data.trips),
    "gzip": Kind("csv.gz", saving.gzipped_csv),
    "zip": Kind("zip", saving.zipped_csv, _UNZIP),
    "parquet": Kind("parquet", saving.parquet),
    "parquet-locations": Kind("parquet", saving.parquet, make=data.locations),
    "json-lines": Kind("jsonl", saving.json_lines),
    "json": Kind("json", saving.json_array),
    "xlsx": Kind("xlsx", saving.xlsx, _FASTEXCEL, fewer=10),
    "xls": Kind("xls", saving.xls, _FASTEXCEL, fewer=10),
    "ods": Kind("ods", saving.ods, _FASTEXCEL, fewer=10),
    "stata": Kind("dta", saving.stata, _READSTAT.format("dta"), fewer=10),
    "spss": Kind("sav", saving.spss, _READSTAT.format("sav"), fewer=10),
    "sas": Kind("xpt", saving.sas, _READSTAT.format("xport"), fewer=10),
    "gpx": Kind("zip", saving.gpx, _UNZIP, data.tracks, fewer=10),
    "geolife": Kind("zip", saving.geolife, _UNZIP, data.tracks, fewer=10),
}


def time_files(names, sizes, checkouts, folder):
    table = Table("Ingest", ["File", "Rows"], checkouts)
    for name in names:
        kind = KINDS[name]
        for rows in (size // kind.fewer for size in sizes):
            given = kind.make(rows)
            kind.write(given.rows, str(file := folder / f"rows.{kind.ending}"))
            table.add([name, f"{rows:,}"], floor(kind.floor, file), partial(_ingest, file, given))


def _ingest(file, given, checkout):
    shutil.rmtree(into := file.with_name("stored"), ignore_errors=True)
    return checkout.python(_INGEST, file, json.dumps(given.schema), into, len(given.rows))
