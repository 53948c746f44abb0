"""How close synthetic location records are to real ones."""

from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from mechanisms.geo.frame import HOURS, Box
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.trials.local_sale import run_trial

GRID = 64


def read_real(path, schema):
    roles = schema.mobility
    names = {schema.person: "person", roles.time: "time", roles.latitude: "latitude", roles.longitude: "longitude"}
    return located(pd.read_csv(path, usecols=names).rename(columns=names), schema)


def read_release(folder, schema):
    return located(pd.read_parquet(folder / "data.parquet"), schema)


def located(frame, schema):
    """Records in the box, with their position in miles, grid cell, local hour and local day."""
    box = Box.of(schema)
    x, y = box.position(frame.latitude.to_numpy(), frame.longitude.to_numpy())
    time = pd.to_datetime(frame.time, utc=True).dt.tz_convert(schema.zone).dt.tz_localize(None)
    cell = np.minimum(y * GRID, GRID - 1).astype(int) * GRID + np.minimum(x * GRID, GRID - 1).astype(int)
    east, north = x * box.miles[0], y * box.miles[1]
    placed = frame[["person"]].assign(east=east, north=north, cell=cell, hour=time.dt.hour, day=time.dt.floor("D"))
    return placed[(x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)]


def hourly_counts(records):
    """Records by local hour and grid cell."""
    return np.bincount(records.hour.astype(int) * GRID**2 + records.cell, minlength=HOURS * GRID**2).reshape(HOURS, -1)


def earth_movers(real, synthetic, schema):
    """Miles between two sets of counts on the grid. An empty set counts as uniform."""
    import ot

    synthetic = synthetic if synthetic.any() else np.ones(len(synthetic))
    surplus = real / real.sum() - synthetic / synthetic.sum()  # mass that both have stays where it is
    centres = np.c_[np.arange(GRID**2) % GRID, np.arange(GRID**2) // GRID] / GRID * Box.of(schema).miles
    gives, takes = surplus > 0, surplus < 0
    if not (gives.any() and takes.any()):
        return 0.0
    return float(ot.emd2(surplus[gives], -surplus[takes], cdist(centres[gives], centres[takes]), numItermax=10**7))


def hourly_errors(real_counts, synthetic_counts, schema):
    return np.array([earth_movers(*hour, schema) for hour in zip(real_counts, synthetic_counts, strict=True)])


def time_of_day_error(real_counts, synthetic_counts):
    real, synthetic = (counts.sum(axis=1) / counts.sum() for counts in (real_counts, synthetic_counts))
    return float(np.abs(real - synthetic).sum() / 2)


def median_daily_range(records):
    """The largest distance between two records of one person on one day, over days with two or more."""
    day = records.groupby(["person", "day"]).ngroup().to_numpy()
    order = np.argsort(day, kind="stable")
    day, points = day[order], records[["east", "north"]].to_numpy()[order]
    sizes, ranges = np.bincount(day), np.zeros(day.max() + 1)
    for gap in range(1, sizes.max()):
        first = np.flatnonzero(day[gap:] == day[:-gap])
        np.maximum.at(ranges, day[first], np.hypot(*(points[first] - points[first + gap]).T))
    return float(np.median(ranges[sizes > 1]))


def sold_copy(file, schema, epsilon, method, **injected):
    options = {"people": 3000, "days": 30, "method": method}
    with TemporaryDirectory() as out:
        product = find_product("synthetic-mobility")
        run_trial(product, file, schema, Decimal(epsilon), Terms(0), options, Path(out), **injected)
        return read_release(Path(out), schema)


def figures(real, made, schema):
    counts = hourly_counts(real), hourly_counts(made)
    distance = hourly_errors(*counts, schema).mean()
    return distance, time_of_day_error(*counts), median_daily_range(made)
