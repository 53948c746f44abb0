"""How far the LSTM misses on simulated traffic. It needs PyTorch."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mechanisms.lbs import network
from mechanisms.lbs.predictor import load_predictor
from mechanisms.lbs.windows import Records, Windows
from tests.support import traffic


def simulated(data: Path, known: int, ahead: int, seed: int = 0) -> Windows:
    moves = traffic.on_earth(traffic.simulate(data / "roads", seed=seed))
    codes = pd.Index(traffic.MODES).get_indexer(moves["mode"])
    rows = moves[["seconds", "x", "y"]].to_numpy(float)
    records = Records(moves["person"].to_numpy(), rows, moves["speed"].to_numpy(), codes)
    return records.windows(records.starts(known + ahead), known, ahead)


def lstm_misses(taught: Windows, unseen: Windows, modes: tuple[str, ...]) -> np.ndarray:
    """With no `modes`, the mode branch is told nothing."""
    if not modes:
        taught, unseen = (replace(part, modes=np.zeros_like(part.modes)) for part in (taught, unseen))
    fitted = network.fit(taught, modes, lambda done: None, seed=0)
    predictor = load_predictor(network.export(fitted, taught, modes))
    return unseen.misses(predictor.predict_many(unseen.tracks, unseen.speeds, unseen.modes))
