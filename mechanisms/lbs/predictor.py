"""Where a person will be next. A trained predictor has seen raw data, so it never leaves the platform."""

import io
from collections.abc import Mapping
from typing import Protocol

import numpy as np
from scipy.special import expit

from mechanisms.format_versions import Format
from mechanisms.lbs.motion import AHEAD, Motion, steady_course

FORMAT = Format(version=1)


class Predictor(Protocol):
    known: int
    """How many of a track's last rows it reads."""

    def predict(self, track: np.ndarray, speed: float | None, mode: str | None) -> np.ndarray:
        """Up to three rows of (east, north), one for each of the person's next reports.

        `track` has one or more rows of (seconds, east metres, north metres), oldest first, at rising times.
        Metres are from the south-west corner of the data set's box, and `speed` is in metres a second.
        """


class ConstantVelocity:
    """Repeats the last step. One point gives no heading, and so no prediction."""

    known = 2
    modes: tuple[str, ...] = ()

    def predict(self, track: np.ndarray, speed: float | None, mode: str | None) -> np.ndarray:
        if len(track) < self.known:
            return np.empty((0, 2))
        return np.asarray(steady_course(track[None], AHEAD)[0])


class Lstm:
    """The forward pass of `network.Network` in NumPy, so that a gateway needs no PyTorch."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._weights = dict(arrays)
        self.known = int(arrays["known"])
        self.modes = tuple(str(mode) for mode in arrays["modes"])
        self._shortest_step, self._longest_step = arrays["step_seconds"]
        self._reads_speed = bool(arrays["reads_speed"])

    def predict(self, track: np.ndarray, speed: float | None, mode: str | None) -> np.ndarray:
        track = track[-self.known :]
        steps = np.diff(track[:, 0])
        if len(track) < self.known or steps.min() < self._shortest_step or steps.max() > self._longest_step:
            return ConstantVelocity().predict(track, speed, mode)  # it was trained on nothing like this
        code = self.modes.index(mode) if mode in self.modes else len(self.modes)
        speeds = np.array([speed if self._reads_speed and speed is not None else np.nan])
        return np.asarray(self.predict_many(track[None], speeds, np.array([code]))[0])

    def predict_many(self, tracks: np.ndarray, speeds: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """For tracks of `known` rows. A missing speed is NaN, and a missing mode is one past the last."""
        weights, motion = self._weights, Motion.of(tracks, speeds)
        inputs = motion.steps @ weights["lstm.weight_ih_l0"].T + weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        hidden = memory = np.zeros((len(tracks), weights["lstm.weight_hh_l0"].shape[1]), np.float32)
        for step in inputs.swapaxes(0, 1):
            gates = step + hidden @ weights["lstm.weight_hh_l0"].T
            admit, keep, news, show = gates.reshape(len(tracks), 4, -1).swapaxes(0, 1)
            memory = expit(keep) * memory + expit(admit) * np.tanh(news)
            hidden = expit(show) * np.tanh(memory)
        roads = weights["roads.weight"][motion.cells].sum(axis=2).reshape(len(tracks), -1)
        values = np.hstack([hidden, roads, weights["mode.weight"][modes]])
        for layer in ("first", "second"):
            values = np.maximum(values @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"], 0)
        corrections = values @ weights["last.weight"].T + weights["last.bias"]
        return motion.positions(corrections.reshape(len(tracks), -1, 2))


def load_predictor(data: bytes) -> Lstm:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        FORMAT.check(int(arrays.get("format", 1)), "The stored predictor")
        return Lstm(arrays)
