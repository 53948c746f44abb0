"""How many held-out records `lbs-cache` covers, at ε=1: python -m benchmarks.lbs_cache"""

import argparse
import json
import os
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from marketplace.demo.city import write_city
from mechanisms.geo.frame import Box
from mechanisms.privacy.budget import Terms
from mechanisms.products.lbs_cache.files import FILE
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial

RASTER, REFERENCE_GRID, RECTANGLE_GRID = 2048, 256, 128


def split_by_person(frame, schema, folder):
    """Four fifths of the people in a file; and each part's records as x, y and local hour."""
    people = np.random.RandomState(0).permutation(frame[schema.person].unique())
    known = frame[schema.person].isin(people[: int(0.8 * len(people))]).to_numpy()
    frame[known].to_parquet(folder / "train")
    roles = schema.mobility
    x, y = Box.of(schema).position(frame[roles.latitude].to_numpy(), frame[roles.longitude].to_numpy())
    hour = pd.to_datetime(frame[roles.time], utc=True).dt.tz_convert(schema.zone).dt.hour.to_numpy()
    records = pd.DataFrame({"x": x, "y": y, "hour": hour})
    return folder / "train", records[known], records[~known]


def histogram(records, side):
    column, row = (np.clip(records[axis] * side, 0, side - 1).astype(int) for axis in "xy")
    return np.bincount(column * side + row, minlength=side**2).reshape(side, side)


def slots(file, schema, delta, folder, **injected):
    """Each slot's hours, and the part of the box that it covers as a raster."""
    run_trial(LBS_CACHE, file, schema, Decimal(1), Terms(delta), {}, folder / "out", **injected)
    covered = {}
    for area in json.loads((folder / "out" / FILE).read_bytes())["features"]:
        hours = area["properties"]["from_hour"], area["properties"]["to_hour"]
        x, y = Box.of(schema).position(np.array(area["bbox"][1::2]), np.array(area["bbox"][::2]))
        raster = covered.setdefault(hours, np.zeros((RASTER, RASTER), dtype=bool))
        raster[slice(*np.rint(x * RASTER).astype(int)), slice(*np.rint(y * RASTER).astype(int))] = True
    return covered


def during(records, hours):
    return records[records.hour.between(*hours, inclusive="left")]


def coverage_and_area(covered, test):
    """The area is that of all slots together."""
    hits = sum(histogram(during(test, hours), RASTER)[raster].sum() for hours, raster in covered.items())
    return hits / len(test), np.any([*covered.values()], axis=0).mean()


def noise_free(train, test, area):
    """The fullest cells of a fine grid, by exact counts."""
    fullest = np.argsort(-histogram(train, REFERENCE_GRID).ravel())[: round(area * REFERENCE_GRID**2)]
    return histogram(test, REFERENCE_GRID).ravel()[fullest].sum() / len(test)


def best_rectangle(test, area):
    side = RECTANGLE_GRID
    sums = np.pad(histogram(test, side).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    shapes = ((w, min(side, int(np.ceil(area * side**2 / w)))) for w in range(1, side + 1))
    return max((sums[w:, h:] - sums[:-w, h:] - sums[w:, :-h] + sums[:-w, :-h]).max() for w, h in shapes) / len(test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--people", type=int, default=250_000)
    given, data = parser.parse_args(), Path(os.environ["STOA_DATA_DIR"]) / "mobility"
    with TemporaryDirectory() as name:
        folder, schema = Path(name), Schema.parse((data / "new-york.schema.json").read_bytes())
        file, _, test = split_by_person(pd.read_csv(data / "new-york.csv.gz"), schema, folder)
        print("| new-york | Records covered | Share of the box |\n|---|---|---|")
        for delta in (0, 1e-9):
            runs = [coverage_and_area(slots(file, schema, delta, folder), test) for _ in range(given.runs)]
            print("| δ={:g} | {:.1%} | {:.1%} |".format(delta, *np.mean(runs, axis=0)), flush=True)
        if not given.people:
            return
        schema = write_city(folder / "city", given.people, days=3)
        file, train, test = split_by_person(pd.read_parquet(folder / "city"), schema, folder)
        print("\n| City, hours | Share of the box | Covered | Noise-free | Best rectangle |\n|---|---|---|---|---|")
        for hours, raster in slots(file, schema, 1e-9, folder).items():
            asked, area = during(test, hours), raster.mean()
            ours = histogram(asked, RASTER)[raster].sum() / len(asked)
            figures = area, ours, noise_free(during(train, hours), asked, area), best_rectangle(asked, area)
            print(f"| {hours[0]}–{hours[1]} | {' | '.join(f'{figure:.1%}' for figure in figures)} |")


if __name__ == "__main__":
    main()
