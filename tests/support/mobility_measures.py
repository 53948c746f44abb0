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
SQUARE = 0.02  # degrees


def read_real(path, schema):
    """Each end of a row of trips is a record."""
    roles, rows = schema.mobility, pd.read_parquet(path) if Path(path).suffix == ".parquet" else pd.read_csv(path)
    ends = [(roles.time, roles.latitude, roles.longitude), tuple(roles.ends.values())]
    names = ["person", "time", "latitude", "longitude"]
    records = pd.concat(rows[[schema.person, *end]].set_axis(names, axis=1) for end in ends if end)
    if not (time := pd.to_datetime(records.time)).dt.tz:
        records["time"] = time.dt.tz_localize(schema.zone)
    return located(records, schema)


def read_release(folder, schema):
    return located(pd.read_parquet(folder / "data.parquet"), schema)


def located(frame, schema):
    """Records in the box, with their position in miles, grid cell, local hour and local day."""
    box = Box.of(schema)
    x, y = box.position(frame.latitude.to_numpy(), frame.longitude.to_numpy())
    time = pd.to_datetime(frame.time, utc=True).dt.tz_convert(schema.zone).dt.tz_localize(None)
    cell = np.minimum(y * GRID, GRID - 1).astype(int) * GRID + np.minimum(x * GRID, GRID - 1).astype(int)
    east, north = x * box.miles[0], y * box.miles[1]
    placed = frame.assign(time=time, east=east, north=north, cell=cell, hour=time.dt.hour, day=time.dt.floor("D"))
    return placed[(x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)]


def hourly_counts(records):
    """Records by local hour and grid cell."""
    return np.bincount(records.hour.astype(int) * GRID**2 + records.cell, minlength=HOURS * GRID**2).reshape(HOURS, -1)


def earth_movers(real, synthetic, schema):
    """Miles between two sets of counts on the grid. An empty set counts as uniform."""
    import ot

    real, synthetic = (counts if counts.any() else np.ones(len(counts)) for counts in (real, synthetic))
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


def trips(records, schema):
    """Consecutive records of a person, over 200 m and under three hours apart, with the squares that they join."""
    records, box = records.sort_values(["person", "time"], ignore_index=True), Box.of(schema)
    square = (records.latitude - box.south) // SQUARE * 10_000 + (records.longitude - box.west) // SQUARE
    kilometres, took = np.hypot(records.east.diff(), records.north.diff()) * 1.609344, records.time.diff()
    steps = pd.DataFrame({"origin": square.shift(), "destination": square, "kilometres": kilometres, "took": took})
    steps["hour"] = records.hour.shift()
    return steps[(records.person == records.person.shift()) & (kilometres > 0.2) & (took < pd.Timedelta("3h"))]


def flow_error(real_trips, made_trips):
    real, made = (each.value_counts(["origin", "destination"], normalize=True) for each in (real_trips, made_trips))
    return real.sub(made, fill_value=0).abs().sum() / 2


def tide_kept(real_trips, made_trips):
    """The slope of the made-up surplus of each flow over its reverse, from 07:00 to 10:00, on the real one."""

    def surplus(trips):
        flows = trips[trips.hour.between(7, 9)].value_counts(["origin", "destination"], normalize=True)
        return flows.sub(flows.swaplevel().rename_axis(flows.index.names), fill_value=0)

    return (surplus(real_trips) * surplus(made_trips)).sum() / (surplus(real_trips) ** 2).sum()


def habits(records, schema):
    """Means over people, and medians over trips."""
    people, made = records.person.nunique(), trips(records, schema)
    places = records.assign(east=records.east // 0.125, north=records.north // 0.125)
    return {
        "days seen": len(records.drop_duplicates(["person", "day"])) / people,
        "records": len(records) / people,
        "places": len(places.drop_duplicates(["person", "east", "north"])) / people,
        "trips a record": len(made) / len(records),
        "trip km": made.kilometres.median(),
        "trip minutes": made.took.median() / pd.Timedelta("1min"),
        "daily range": median_daily_range(records),
    }


def sold_copy(file, schema, epsilon, method="routines", delta=0, **injected):
    options = {"people": 3000, "days": 30, "method": method}
    with TemporaryDirectory() as out:
        product = find_product("synthetic-mobility")
        run_trial(product, file, schema, Decimal(epsilon), Terms(delta), options, Path(out), **injected)
        return read_release(Path(out), schema)


def figures(real, made, schema):
    counts = hourly_counts(real), hourly_counts(made)
    return habits(made, schema) | {
        "hourly distance": hourly_errors(*counts, schema).mean(),
        "time-of-day error": time_of_day_error(*counts),
        "flow error": flow_error(trips(real, schema), trips(made, schema)),
        "tide kept": tide_kept(trips(real, schema), trips(made, schema)),
    }
