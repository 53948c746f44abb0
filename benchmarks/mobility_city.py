"""Both mobility methods on a simulated city: python -m benchmarks.mobility_city"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from marketplace.demo.city import BOX, residents, write_city
from mechanisms.geo.frame import HOURS, SECONDS_AN_HOUR, period_days
from mechanisms.geo.grid import Grid
from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import listing_cost
from mechanisms.privacy.budget import MAX_EPSILON, Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_mobility.product import COMMUTE_GRIDS, SYNTHETIC_MOBILITY
from mechanisms.schema.model import Schema
from tests.support.mobility_measures import GRID, earth_movers, hourly_counts, located
from tests.support.noise_sources import NoNoise

EPSILONS = ("0.13", "0.23", "0.33")
SYNTHETIC_PEOPLE, SYNTHETIC_DAYS, COMMUTERS = 3_000, 30, 200_000
NIGHT, PEAK = [0, 1, 2, 3, 4, 5], [7, 8, 9, 16, 17, 18]
THIN_SHARE = 0.1
SCORING_GRID, FLOW_ZONES = Grid(GRID, GRID), Grid(16, 16)
LEGEND = f"""Errors are earth mover's distances in miles. Night is 00:00-06:00; peak is 07:00-10:00 and 16:00-19:00.
Thin: all day, within the emptiest cells, which hold {THIN_SHARE:.0%} of real records; thin share is what they got.
Flows: the total-variation distance between home-to-work tables on 16×16 zones. Commute: the median, in miles.
"No noise" keeps the resolution that the stated ε buys, or takes the finest."""


@dataclass(frozen=True)
class Truth:
    schema: Schema
    counts: np.ndarray
    homes: np.ndarray
    works: np.ndarray

    def score(self, counts, homes, works):
        with ThreadPoolExecutor(2) as pool:
            errors = np.array(list(pool.map(partial(earth_movers, schema=self.schema), self.counts, counts)))
        real, made = self.counts.sum(axis=0), counts.sum(axis=0)
        order = np.argsort(real)
        thin = np.isin(np.arange(len(real)), order[np.cumsum(real[order]) <= THIN_SHARE * real.sum()])
        return {
            "hourly": errors.mean(),
            "03:00": errors[3],
            "11:00": errors[11],
            "night": errors[NIGHT].mean(),
            "peak": errors[PEAK].mean(),
            "thin": earth_movers(real * thin, made * thin, self.schema),
            "thin share": made[thin].sum() / made.sum(),
            "flows": np.abs(flows(homes, works) - flows(self.homes, self.works)).sum() / 2,
            "commute": np.median(BOX.distance(*(works - homes).T)),
        }


def flows(homes, works):
    pairs = FLOW_ZONES.cell(*homes.T) * FLOW_ZONES.size + FLOW_ZONES.cell(*works.T)
    return np.bincount(pairs, minlength=FLOW_ZONES.size**2) / len(pairs)


def real_counts(path, schema):
    """Of everyone, and of as many people as a release has."""
    everyone = sample = 0
    for batch in pq.ParquetFile(path).iter_batches(1_000_000):
        records = located(batch.to_pandas(), schema)
        everyone += hourly_counts(records)
        sample += hourly_counts(records[records.person < SYNTHETIC_PEOPLE])
    return everyone, sample


def one_run(mapper, truth, epsilon, options, source):
    """As in a trial, `epsilon` covers the listing too."""
    schema, terms, rng = mapper.schema, Terms(delta=0), np.random.default_rng()
    budget = terms.cost(Decimal(epsilon))
    budget -= listing_cost(schema, terms, budget).budget
    curator = Curator(mapper, budget, MemoryJournal(), source=source)
    chosen = SYNTHETIC_MOBILITY.parse_options(options, schema)
    model = SYNTHETIC_MOBILITY.fit(curator, schema, budget, chosen, rng).model(rng)
    first = period_days(schema).start
    made = model.records(SYNTHETIC_PEOPLE, range(first, first + SYNTHETIC_DAYS), 1_000, rng)
    cells = made.local // SECONDS_AN_HOUR % HOURS * GRID**2 + SCORING_GRID.cell(*made.position.T)
    counts = np.bincount(cells, minlength=HOURS * GRID**2).reshape(HOURS, -1)
    return truth.score(counts, *model.commutes(COMMUTERS, rng))


def settings():
    """The default comes first, since the targets rest on it."""
    methods = {"default": {}} | {f"dp-where {g}°": {"method": "dp-where", "commute_grid": g} for g in COMMUTE_GRIDS}
    for method, options in methods.items():
        for epsilon in EPSILONS:
            yield method, f"ε={epsilon}", (epsilon, options, None)
        if not options:
            yield method, "no noise, 0.23", ("0.23", options, NoNoise())
        yield method, "no noise, finest", (MAX_EPSILON, options, NoNoise())


def print_row(name, scores):
    print(f"{name:<36}" + "".join(f"{value:>11.3f}" for value in scores.values()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=250_000)
    parser.add_argument("--days", type=int, default=7, help="of real records")
    parser.add_argument("--runs", type=int, default=1)
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        path, stored = Path(name) / "city.parquet", Path(name) / "stored"
        stored.mkdir()
        schema, city = write_city(path, given.people, given.days), residents(given.people)
        counts, sample = real_counts(path, schema)
        truth = Truth(schema, counts, city.home[city.has_work], city.work[city.has_work])
        mapper = ThreadMapper.over_files(schema, ingest(path, schema, stored).partitions)

        all_day = truth.score(np.tile(counts.sum(axis=0), (HOURS, 1)), truth.homes, truth.works)
        print(f"{given.people:,} people, {counts.sum():,} records, δ=0, runs: {given.runs}\n{LEGEND}\n")
        print(" " * 36 + "".join(f"{column:>11}" for column in all_day))
        print_row("exact all-day density, true commutes", all_day)
        print_row(f"{SYNTHETIC_PEOPLE:,} real people, true commutes", truth.score(sample, truth.homes, truth.works))
        rows = {}
        for method, privacy, run in settings():
            scores = pd.DataFrame([one_run(mapper, truth, *run) for _ in range(given.runs)]).mean().to_dict()
            rows.setdefault(method, {})[privacy] = scores
            print_row(f"{method}, {privacy}", scores)

    table = pd.DataFrame({method: {key: row[key]["hourly"] for key in row} for method, row in rows.items()})
    print(f"\nHourly error in miles\n{table.to_string(float_format='%.3f', na_rep='')}\n\nThe default at ε=0.23, over:")
    default = rows["default"]
    for name, column, reference, target in (
        ("its error with no noise, same resolution", "hourly", default["no noise, 0.23"], "at most 1.10"),
        ("its error with no noise, finest", "hourly", default["no noise, finest"], "at most 1.10"),
        ("the all-day density's error at 03:00", "03:00", all_day, "under 0.50"),
        ("the all-day density's error at 11:00", "11:00", all_day, "under 0.50"),
        ("the true median commute", "commute", all_day, "0.90 to 1.10"),
    ):
        print(f"  {name:<42}{default['ε=0.23'][column] / reference[column]:.2f}  (target: {target})")


if __name__ == "__main__":
    main()
