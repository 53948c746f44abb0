"""Trains the predictor on a provider's raw traces. Provider-only: no release may depend on what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.errors import InputError
from mechanisms.geo.earth import FlatMap
from mechanisms.geo.frame import Box
from mechanisms.geo.traces import records_inside
from mechanisms.lbs import pytorch
from mechanisms.lbs.motion import AHEAD, steady_course
from mechanisms.lbs.predictor import load_predictor
from mechanisms.lbs.windows import LONGEST_STEP, Records, Windows
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition
from mechanisms.storage.store import Opener, open_partition

KNOWN = 4  # records: more show more of a turn, and fewer tracks have so many in a row
FEWEST_PEOPLE = 10  # so that `VALIDATED_SHARE` of them is at least one
MOST_WINDOWS = 200_000  # more teach more roads, and take more memory
MOST_PARTITIONS = 16  # partitions are split by a hash of the person, so a few of them are a fair sample
VALIDATED_SHARE = 0.1  # more states the error more surely, and leaves fewer people to learn from
_READING_SHARE = 0.1  # of the progress bar


@dataclass(frozen=True)
class Trained:
    weights: bytes
    error_metres: float
    """The mean over one to three steps ahead, on people left out of training."""
    baseline_metres: float
    """The same for constant velocity."""
    people_trained: int
    people_validated: int


def train(schema: Schema, openers: Sequence[Opener], progress: Callable[[float], None], seed: int) -> Trained:
    """`progress` is told the share done, from 0 to 1."""
    if not schema.mobility:
        raise InputError("This data set is a table, and the predictor learns from traces. Choose a mobility data set.")
    if schema.mobility.ends:
        raise InputError("This data set has only the two ends of each trip, and no tracks. Train on GPS traces.")
    if not pytorch.is_installed():
        raise InputError(pytorch.MISSING)
    from mechanisms.lbs import network

    random = np.random.default_rng(seed)
    modes = tuple(schema[schema.mobility.mode].categories) if schema.mobility.mode else ()
    windows = read_windows(schema, openers[:MOST_PARTITIONS], random, lambda done: progress(done * _READING_SHARE))
    taught, unseen = split_people(windows, random)
    fitted = network.fit(taught, modes, lambda done: progress(1 - (1 - done) * (1 - _READING_SHARE)), seed)
    weights = network.export(fitted, taught, modes)
    predicted = load_predictor(weights).predict_many(unseen.tracks, unseen.speeds, unseen.modes)
    return Trained(
        weights,
        error_metres=float(unseen.misses(predicted).mean()),
        baseline_metres=float(unseen.misses(steady_course(unseen.tracks, AHEAD)).mean()),
        people_trained=len(np.unique(taught.people)),
        people_validated=len(np.unique(unseen.people)),
    )


def split_people(windows: Windows, random: np.random.Generator) -> tuple[Windows, Windows]:
    """The windows to train on, and those of other people to validate on."""
    people = np.unique(windows.people)
    dense = f"{KNOWN + AHEAD} records in a row, at most {LONGEST_STEP} seconds apart"
    if not len(people):
        raise InputError(f"This data set has no dense tracks: nobody has {dense}. Train on GPS traces.")
    if len(people) < FEWEST_PEOPLE:
        raise InputError(
            f"Training and validating take {FEWEST_PEOPLE} people with {dense}, and only {len(people)} have them. "
            "Add more people's traces."
        )
    unseen = np.isin(windows.people, random.choice(people, round(len(people) * VALIDATED_SHARE), replace=False))
    return windows[~unseen], windows[unseen]


def read_windows(
    schema: Schema, openers: Sequence[Opener], random: np.random.Generator, progress: Callable[[float], None]
) -> Windows:
    """A random sample of at most `MOST_WINDOWS`, read one partition at a time."""
    parts, people = [], 0
    for opener in openers:
        partition = open_partition(schema, opener)
        records = _records(partition, first_person=people)
        starts = random.permutation(records.starts(KNOWN + AHEAD))[: MOST_WINDOWS // len(openers)]
        parts.append(records.windows(starts, KNOWN, AHEAD))
        people += len(partition.rows_of_person)
        progress(len(parts) / len(openers))
    return Windows.join(parts)


def _records(partition: Partition, first_person: int) -> Records:
    """Stored traces have no speed."""
    schema, mobility = partition.schema, partition.schema.mobility
    assert mobility
    inside, seconds, latitude, longitude, _ = records_inside(partition)
    rows = np.column_stack([seconds, *FlatMap(Box.of(schema)).metres(latitude, longitude)])  # on the gateway's map
    modes = partition.codes(mobility.mode)[inside] if mobility.mode else np.zeros(len(rows))
    people = partition.person[inside].astype(np.int64) + first_person
    return Records(people, rows, np.full(len(rows), np.nan), modes.astype(np.int64))
