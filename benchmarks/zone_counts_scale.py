"""Time and peak memory from a Parquet file of location records to zone counts, beside DuckDB sorting that file.

python -m benchmarks.zone_counts_scale [--millions 100] [--h3 RESOLUTION]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import shapely

from benchmarks.mobility_scale import DAYS, RECORDS_A_DAY, ingest_only, sorted_copy, timed
from marketplace.demo.city import city_schema, write_city
from mechanisms.geo.frame import Box
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.trials.local_sale import run_trial
from tests.support.zone_measures import collection

POLYGONS, VERTICES = 260, 100_000
MOST_GB, MOST_TIMES_DUCKDB = 2, 2


def districts(file, box):
    """With winding borders, and small where people are many, as real ones are."""
    roles = city_schema(DAYS).mobility
    records = next(pq.ParquetFile(file).iter_batches(200_000, columns=[roles.longitude, roles.latitude]))
    middles = np.random.default_rng(0).choice(np.unique(np.column_stack(records), axis=0), POLYGONS, replace=False)
    area = shapely.box(box.west, box.south, box.east, box.north)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(middles), extend_to=area))
    cells = shapely.intersection(cells, area)
    cells = shapely.segmentize(cells, shapely.length(cells).sum() / VERTICES)
    winding = shapely.transform(cells, lambda points: points + 0.001 * np.sin(200 * points[:, ::-1]))
    return collection(**{f"district {at}": shapely.geometry.mapping(each) for at, each in enumerate(winding)})


def counted(zones, file, schema, out):
    run_trial(find_product("zone-counts"), file, schema, Decimal(1), Terms(), {"zones": zones}, out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[100])
    parser.add_argument("--h3", type=int, help=f"a resolution, in place of {POLYGONS} polygons")
    options = parser.parse_args()
    print("| Records | DuckDB (s) | Stoa (s) | Of which ingest (s) | Times DuckDB | Peak memory (GB) |")
    print("|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as child:
        for millions in options.millions:
            with TemporaryDirectory() as folder:
                file = Path(folder) / "city.parquet"
                child.submit(write_city, file, round(millions * 1e6 / DAYS / RECORDS_A_DAY), DAYS).result()
                records = pq.read_metadata(file).num_rows
                zones = districts(file, Box.of(city_schema(DAYS))) if options.h3 is None else options.h3
                steps = (sorted_copy, ingest_only, partial(counted, zones))
                (peer, _), (ingest, _), (seconds, peak) = (child.submit(timed, step, file).result() for step in steps)
            times = f"{peer:.1f} | {seconds:.1f} | {ingest:.1f} | {seconds / peer:.2f}"
            print(f"| {records:,} | {times} | {peak:.2f} |", flush=True)
    print(f"\nTargets at 100 million: {MOST_TIMES_DUCKDB} times DuckDB, and {MOST_GB} GB.")


if __name__ == "__main__":
    main()
