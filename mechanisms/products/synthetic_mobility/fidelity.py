"""Synthetic location records beside the real ones. On both sides, each person counts the same."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import shapely

from mechanisms.geo.frame import HOURS, METRES_A_MILE, SECONDS_AN_HOUR, Box, local_seconds
from mechanisms.geo.grid import Grid
from mechanisms.geo.traces import Traces
from mechanisms.geo.trips import trips_of
from mechanisms.privacy.queries import HeadCount
from mechanisms.releases.fidelity import Beside, Figure, RawData, Report, misplaced
from mechanisms.releases.ground import drawn_land
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

_GRID = 16
_SHAPE = (HOURS, _GRID, _GRID)
_HOUR, _LONG = 60, "Trips of over an hour"
_SIZES = np.sort(np.r_[0, _HOUR, np.geomspace(0.01, 20_000, 1_500)])  # a hundredth apart
_BEYOND = (
    "The share of your records in the box that lie outside this release's outline. The copy leaves them out, so "
    "every area inside has a larger share than it really does."
)


def compare(real: RawData, release: Path) -> Report:
    truth = sum(real.each(_real), np.zeros(_SHAPE))
    outside = max(float(real.sums([HeadCount()])[0]) - truth.sum(), 0)  # the box or the period leaves these out
    copy = sum(_synthetic(real.schema, release / "data.parquet"), np.zeros(_SHAPE))
    width, height = (miles / _GRID for miles in Box.of(real.schema).miles)
    views = [
        ("Place error", (0,), f"in the wrong cell of {width:.2g} by {height:.2g} miles"),
        ("Time-of-day error", (1, 2), "in the wrong hour"),
        ("Place-and-hour error", (), "in the wrong cell or hour. With few people, chance alone makes this large"),
    ]
    figures = []
    for name, over, where in views:
        error = misplaced(np.append(truth.sum(axis=over), outside), np.append(copy.sum(axis=over), 0))
        figures.append(Figure(name=name, value=error, explanation=f"The share of people's records {where}."))
    records = sum(real.each(lambda partition: len(Traces.of(partition).x)))
    if (land := drawn_land(release, Box.of(real.schema))) is not None:
        beyond = sum(real.each(partial(_records_beyond, land.wkb))) / max(records, 1)
        figures.append(Figure(name="Records outside the outline", value=beyond, explanation=_BEYOND))
    if not (release / "trips.csv").exists():  # a release of format 1 has none
        return Report(figures=figures)
    ours = _of_trips(real.each(_real_trips), records)
    theirs = _of_trips(_made_up_trips(release / "trips.csv"), pq.read_metadata(release / "data.parquet").num_rows)
    trips = [Beside(name=name, real=ours[name], made_up=theirs[name], is_share=name == _LONG) for name in ours]
    return Report(figures=figures, trips=trips)


def _records_beyond(land: bytes, partition: Partition) -> int:
    """Each reads its own shape, since threads cannot share a prepared one."""
    traces, shape = Traces.of(partition), shapely.from_wkb(land)
    shapely.prepare(shape)
    return int(np.count_nonzero(~shapely.intersects_xy(shape, traces.x, traces.y)))


def _of_trips(tallies: Iterator[np.ndarray], records: int) -> dict[str, float]:
    reached = sum(tallies, np.zeros((2, len(_SIZES)))).cumsum(axis=1)
    miles, minutes = (float(f"{_SIZES[np.searchsorted(row, row[-1] / 2)]:.3g}") for row in reached)
    trips, within_an_hour = reached[1, -1], reached[1, np.searchsorted(_SIZES, _HOUR)]
    return {
        "Median trip, in miles": miles,
        "Median trip, in minutes": minutes,
        _LONG: (trips - within_an_hour) / max(trips, 1),
        "Trips for each 100 records": 100 * trips / max(records, 1),
    }


def _real_trips(partition: Partition) -> np.ndarray:
    trips = trips_of(partition)
    return _tallied(trips.metres, trips.seconds)


def _made_up_trips(path: Path) -> Iterator[np.ndarray]:
    types = {"start_time": pa.timestamp("s", "UTC"), "end_time": pa.timestamp("s", "UTC"), "metres": pa.float64()}
    options = pyarrow.csv.ConvertOptions(column_types=types, include_columns=[*types])
    for batch in pyarrow.csv.open_csv(path, convert_options=options):
        start, end, metres = map(np.asarray, batch.columns)
        yield _tallied(metres, (end - start).astype(float))


def _tallied(metres: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    places = (np.searchsorted(_SIZES[:-1], values) for values in (metres / METRES_A_MILE, seconds / 60))
    return np.array([np.bincount(each, minlength=len(_SIZES)) for each in places])


def _real(partition: Partition) -> np.ndarray:
    traces = Traces.of(partition)
    stored = partition.rows_of_person[partition.person[traces.inside]] * traces.records_a_row
    return _counted(traces.hour, traces.x, traces.y, 1 / stored)


def _synthetic(schema: Schema, path: Path) -> Iterator[np.ndarray]:
    with pq.ParquetFile(path) as file:
        records = np.zeros(0, np.int64)
        for batch in file.iter_batches(columns=["person"]):
            counts = np.bincount(batch["person"], minlength=len(records))
            counts[: len(records)] += records
            records = counts
        for batch in file.iter_batches():
            seconds = np.asarray(batch["time"].cast(pa.timestamp("s", "UTC")).cast(pa.int64()))
            hour = local_seconds(schema, seconds) // SECONDS_AN_HOUR % HOURS
            x, y = Box.of(schema).position(np.asarray(batch["latitude"]), np.asarray(batch["longitude"]))
            yield _counted(hour, x, y, 1 / records[np.asarray(batch["person"])])


def _counted(hour: np.ndarray, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(hour * _GRID**2 + Grid(_GRID, _GRID).cell(x, y), weights, HOURS * _GRID**2).reshape(_SHAPE)
