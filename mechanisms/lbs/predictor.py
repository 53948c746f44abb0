"""Where a person will be next. A trained predictor has seen raw data, so it never leaves the platform."""

import io
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import scipy

from mechanisms.format_versions import Format
from mechanisms.lbs.motion import AHEAD, Motion, steady_course

FORMAT = Format(version=1)


class Predictor(Protocol):
    known: int
    """How many of a track's last rows it reads."""

    def predict(self, tracks: np.ndarray, speeds: np.ndarray, modes: Sequence[str | None]) -> np.ndarray:
        """By track, each of the person's next `AHEAD` reports, and (east, north).

        `tracks` is by track, `known` rows at rising times, and (seconds, east, north), in metres from the south-west
        corner of the box. A shorter track starts with NaN. `speeds` are in metres a second, or NaN.
        """


class ConstantVelocity:
    """Repeats the last step. One point gives no heading, so that person stays."""

    known = 2
    modes: tuple[str, ...] = ()

    def predict(self, tracks: np.ndarray, speeds: np.ndarray, modes: Sequence[str | None]) -> np.ndarray:
        course = steady_course(tracks, AHEAD)
        return np.where(np.isnan(course), tracks[:, -1:, 1:], course)


class Lstm:
    """The forward pass of `network.Network` in NumPy, so that a gateway needs no PyTorch."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._weights = dict(arrays)
        self.known = int(arrays["known"])
        self.modes = tuple(str(mode) for mode in arrays["modes"])
        self._shortest_step, self._longest_step = arrays["step_seconds"]
        self._reads_speed = bool(arrays["reads_speed"])

    def predict(self, tracks: np.ndarray, speeds: np.ndarray, modes: Sequence[str | None]) -> np.ndarray:
        points, steps = ConstantVelocity().predict(tracks, speeds, modes), np.diff(tracks[..., 0])
        familiar = ((steps >= self._shortest_step) & (steps <= self._longest_step)).all(axis=1)  # from its training
        if familiar.any():
            codes = np.array([self.modes.index(mode) if mode in self.modes else len(self.modes) for mode in modes])
            speeds = speeds if self._reads_speed else np.full(len(speeds), np.nan)
            points[familiar] = self.predict_many(tracks[familiar], speeds[familiar], codes[familiar])
        return points

    def predict_many(self, tracks: np.ndarray, speeds: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """For tracks of `known` rows. A missing speed is NaN, and a missing mode is one past the last."""
        weights, motion = self._weights, Motion.of(tracks, speeds)
        inputs = motion.steps @ weights["lstm.weight_ih_l0"].T + weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        hidden = memory = np.zeros((len(tracks), weights["lstm.weight_hh_l0"].shape[1]), np.float32)
        for step in inputs.swapaxes(0, 1):
            gates = step + hidden @ weights["lstm.weight_hh_l0"].T
            admit, keep, news, show = gates.reshape(len(tracks), 4, -1).swapaxes(0, 1)
            memory = scipy.special.expit(keep) * memory + scipy.special.expit(admit) * np.tanh(news)
            hidden = scipy.special.expit(show) * np.tanh(memory)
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
