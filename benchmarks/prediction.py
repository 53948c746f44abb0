"""The LSTM beside constant velocity, on people left out of training. It reads STOA_DATA_DIR."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mechanisms.ingest.partitioning import ingest
from mechanisms.lbs.motion import steady_course
from mechanisms.lbs.training import read_windows, split_people
from mechanisms.lbs.windows import Windows
from mechanisms.schema.model import Schema
from tests.support import traffic
from tests.support.prediction import lstm_misses, simulated

SETUPS = ((3, 1), (3, 2), (4, 2), (4, 3))
NEAR = 50
FOLDS = 5


def aracaju(data: Path) -> tuple[Windows, tuple[str, ...]]:
    schema = Schema.model_validate_json((data / "mobility/aracaju-gps.schema.json").read_bytes())
    with TemporaryDirectory() as folder:
        stored = ingest(data / "mobility/aracaju-gps.csv.gz", schema, Path(folder))
        openers = [partial(path.open, "rb") for path in stored.partitions]
        windows = read_windows(schema, openers, np.random.default_rng(0), lambda done: None)
    return windows, tuple(schema["mode"].categories)


def by_folds(windows: Windows) -> list[tuple[Windows, Windows]]:
    """Each person is left out once, since a tenth of so few people would say little."""
    fold = np.unique(windows.people, return_inverse=True)[1] % FOLDS
    return [(windows[fold != number], windows[fold == number]) for number in range(FOLDS)]


def no_speed(windows: Windows) -> Windows:
    return replace(windows, speeds=np.full(len(windows), np.nan))


def timed_course(windows: Windows) -> np.ndarray:
    """Constant velocity with a hint that no predictor has: when the next reports will come."""
    last, step = windows.tracks[:, -1:], windows.tracks[:, -1:] - windows.tracks[:, -2:-1]
    return last[..., 1:] + step[..., 1:] / step[..., :1] * (windows.future - last)[..., :1]


def compare(name: str, splits: list[tuple[Windows, Windows]], modes: tuple[str, ...]) -> None:
    steady = np.vstack([unseen.misses(steady_course(unseen.tracks, unseen.future.shape[1])) for _, unseen in splits])
    cells = [f"{(steady <= NEAR).mean():.1%}, {steady.mean():.1f}"]
    for told in (modes, ()):
        misses = np.vstack([lstm_misses(*split, told) for split in splits])
        cells.append(f"{(misses <= NEAR).mean():.1%}, {misses.mean():.1f} ({misses.mean() / steady.mean() - 1:+.0%})")
    print(f"| {name} | {len(steady):,} | {' | '.join(cells)} |", flush=True)


def main(data: Path) -> None:
    print(f"The share of predicted points within {NEAR} units, and their mean error.\n")
    print("| Known→predicted | Windows | Constant velocity | LSTM | LSTM without mode |\n|---|---|---|---|---|")
    windows, modes = aracaju(data)
    compare("Aracaju, 4→3", by_folds(windows), modes)
    for known, ahead in SETUPS:
        taught, unseen = split_people(simulated(data, known, ahead), np.random.default_rng(0))
        compare(f"Simulated, {known}→{ahead}", [(taught, unseen)], traffic.MODES)
    # Stored traces have no speed, and on another day other roads are jammed.
    name, another_day = f"Simulated, {known}→{ahead}", simulated(data, known, ahead, seed=1)
    compare(f"{name}, no reported speed", [(no_speed(taught), no_speed(unseen))], traffic.MODES)
    compare(f"{name}, another day", [(taught, another_day)], traffic.MODES)
    compare(f"{name}, no reported speed, another day", [(no_speed(taught), no_speed(another_day))], traffic.MODES)
    print(f"\nAracaju, constant velocity told the next times: {windows.misses(timed_course(windows)).mean():.1f}")


if __name__ == "__main__":
    main(Path(os.environ["STOA_DATA_DIR"]))
