"""A simulated city, for the demo and the benchmarks. Nobody in it is real."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.geo.frame import SECONDS_AN_HOUR, Box, is_weekend, period_days, utc_seconds
from mechanisms.products.shared.sampling import invert
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

BOX = Box(south=40, north=42, west=-75, east=-73)
FIRST_DAY = date(2024, 4, 1)
RECORDS_A_DAY = 8
_BATCH_PEOPLE = 100_000  # more is a little faster, and takes more memory
_SCATTER_MILES = 0.04
_COLUMNS = pa.schema(
    {"person": pa.int64(), "time": pa.timestamp("s", "UTC"), "latitude": pa.float64(), "longitude": pa.float64()}
)
# Miles east and north of the box's corner, the radius in miles, and the share of the people in towns.
_CENTRES = np.array(
    [
        (53, 52, 4.6, 0.50),
        (40, 49, 2.8, 0.14),
        (74, 54, 3.0, 0.11),
        (65, 74, 2.4, 0.08),
        (27, 31, 2.4, 0.07),
        (92, 84, 2.0, 0.06),
        (54, 114, 1.6, 0.04),
    ]
)
_COUNTRYSIDE, _EMPLOYED, _NIGHT_SHIFT = 0.07, 0.75, 0.03
_JOBS_SEEN, _JOB_PULL_MILES = 8, 10.0
_DOWNTOWN = 0.15  # the radius of a centre's jobs, as a share of that of its homes
_ERRANDS = 3
# How busy each hour is, on weekdays and at weekends.
_RHYTHMS = np.array(
    [
        (14, 9, 7, 6, 7, 12, 26, 48, 64, 66, 66, 68, 74, 70, 68, 72, 80, 88, 84, 74, 64, 52, 38, 24),
        (26, 18, 12, 8, 6, 7, 12, 20, 34, 50, 64, 72, 76, 76, 74, 72, 72, 72, 72, 70, 64, 56, 46, 36),
    ]
)
_TIME_STEPS = 1_024  # of the day's rhythm: more gives finer times, from a longer table


@dataclass(frozen=True)
class Residents:
    """The truth behind the records, a row for each person. Places are (x, y) in the unit square."""

    home: np.ndarray
    work: np.ndarray
    """The home again for someone with no job."""
    has_work: np.ndarray
    night_shift: np.ndarray
    evening: np.ndarray
    errands: np.ndarray
    records_a_day: np.ndarray


def city_schema(days: int) -> Schema:
    period = {"minimum": f"{FIRST_DAY}T00:00:00", "maximum": f"{FIRST_DAY + timedelta(days - 1)}T23:59:59"}
    roles = {"time": "time", "latitude": "latitude", "longitude": "longitude", "timezone": "America/New_York"}
    fields = [
        {"name": "person", "type": "integer"},
        {"name": "time", "type": "datetime", "constraints": period},
        {"name": "latitude", "type": "number", "constraints": {"minimum": BOX.south, "maximum": BOX.north}},
        {"name": "longitude", "type": "number", "constraints": {"minimum": BOX.west, "maximum": BOX.east}},
    ]
    return Schema.parse({"fields": fields, "privacy": {"person": "person"}, "mobility": roles})


def residents(people: int, seed: int = 0) -> Residents:
    """The people whose records `write_city` writes for the same count and seed."""
    rng = np.random.default_rng([seed, 0])
    home = _in_towns(people, _CENTRES[:, 3], 1, rng)
    rural = rng.random(people) < _COUNTRYSIDE
    home[rural] = rng.random((np.count_nonzero(rural), 2))
    has_work = rng.random(people) < _EMPLOYED
    return Residents(
        home=home,
        work=np.where(has_work[:, None], _downtown(home, rng), home),
        has_work=has_work,
        night_shift=has_work & (rng.random(people) < _NIGHT_SHIFT),
        evening=np.where(rng.random((people, 1)) < 0.5, _downtown(home, rng), _around(home, 1.2, rng)),
        errands=np.stack([_around(home, 0.5 * 2**rank, rng) for rank in range(_ERRANDS)], axis=1),
        records_a_day=rng.gamma(3, RECORDS_A_DAY / 3, people),
    )


def write_city(path: Path, people: int, days: int, seed: int = 0) -> Schema:
    with pq.ParquetWriter(path, _COLUMNS, use_dictionary=False) as writer:
        for batch in city_records(people, days, seed):
            writer.write_table(batch)
    return city_schema(days)


def city_records(people: int, days: int, seed: int = 0) -> Iterator[pa.Table]:
    """Day by day, in batches that are each in order of time, as an operator's export would be."""
    schema, everyone, rng = city_schema(days), residents(people, seed), np.random.default_rng([seed, 1])
    for day in period_days(schema):
        clock = utc_seconds(schema, day * SECONDS_A_DAY + np.arange(0, SECONDS_A_DAY, SECONDS_AN_HOUR))
        for first in range(0, people, _BATCH_PEOPLE):
            batch = np.arange(first, min(first + _BATCH_PEOPLE, people))
            person, second, position = _one_day(everyone, batch, bool(is_weekend(np.array(day))), rng)
            time = clock[second // SECONDS_AN_HOUR] + second % SECONDS_AN_HOUR
            order = np.argsort(time)
            columns = (person, time, BOX.latitude(position[:, 1]), BOX.longitude(position[:, 0]))
            yield pa.table([column[order] for column in columns], schema=_COLUMNS)


def _one_day(
    everyone: Residents, batch: np.ndarray, weekend: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each record's person, second of the local day and position."""
    size = len(batch)
    counts = rng.poisson(everyone.records_a_day[batch] * (0.875 if weekend else 1.05))
    who = np.repeat(np.arange(size), counts)
    working = everyone.has_work[batch] & (rng.random(size) < (0.14 if weekend else 0.92))
    nights = everyone.night_shift[batch]
    hours = invert(_RHYTHMS[int(weekend)], (np.arange(_TIME_STEPS) + 0.5) / _TIME_STEPS)
    hour = (hours[rng.integers(_TIME_STEPS, size=len(who))] + 12 * nights[who]) % 24
    second = hour * SECONDS_AN_HOUR + rng.integers(SECONDS_AN_HOUR, size=len(who))

    errand = everyone.errands[batch, rng.integers(_ERRANDS, size=size)]
    places = np.stack([everyone.home[batch], errand, everyone.evening[batch], everyone.work[batch]], axis=1)
    errand_hour = np.where(working, rng.normal(17.8, 0.8, size), rng.uniform(9, 16, size))
    # Whether it happens today, the hour that it starts, and its length. A later stay overrides an earlier one.
    stays = (
        (rng.random(size) < np.where(working, 0.4, 0.8), errand_hour, np.where(working, 1.2, 3.0)),
        (rng.random(size) < (0.4 if weekend else 0.18), rng.normal(19.5, 1, size), rng.uniform(2, 4.5, size)),
        (working, rng.normal(np.where(nights, 22, 8.4), 0.9), rng.normal(8.7, 0.7, size)),
    )
    place = np.zeros(len(who), dtype=np.int64)
    for index, (happens, start, length) in enumerate(stays, start=1):
        since = second - (start * SECONDS_AN_HOUR).astype(np.int64)[who]
        place[since % SECONDS_A_DAY < (happens * length * SECONDS_AN_HOUR)[who]] = index
    scatter = rng.standard_normal((len(who), 2), dtype=np.float32) * (_SCATTER_MILES / np.array(BOX.miles))
    return batch[who], second, places.reshape(-1, 2).take(who * places.shape[1] + place, axis=0) + scatter


def _in_towns(count: int, shares: np.ndarray, sprawl: float, rng: np.random.Generator) -> np.ndarray:
    centres = _CENTRES[invert(shares, rng.random(count))]
    return _around(centres[:, :2] / BOX.miles, centres[:, 2] * sprawl, rng)


def _downtown(home: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of several places downtown, likelier if near or in a large centre, or else a local one."""
    best, appeal = _around(home, 2.0, rng), rng.gumbel(-1.0, 1, len(home))
    for _ in range(_JOBS_SEEN):
        offer = _in_towns(len(home), _CENTRES[:, 3] ** 2, _DOWNTOWN, rng)
        offered = rng.gumbel(-BOX.distance(*(offer - home).T) / _JOB_PULL_MILES)
        best, appeal = np.where((offered > appeal)[:, None], offer, best), np.maximum(offered, appeal)
    return best


def _around(points: np.ndarray, radius: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Density falls by a factor of e with each `radius` miles. The edges of the box reflect."""
    miles, angle = rng.gamma(2, radius, len(points)), rng.uniform(0, 2 * np.pi, len(points))
    moved = points + np.c_[np.cos(angle), np.sin(angle)] * miles[:, None] / BOX.miles
    return np.asarray(np.abs((moved + 1) % 2 - 1))
