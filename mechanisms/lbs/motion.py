"""What the LSTM is shown of a track, in training and in the gateway alike.

It sees each track turned so that the last step points ahead, and answers with corrections to constant velocity.
Inside this module a point of the plane is a complex number, which makes a turn one product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

AHEAD = 3
STEP_FEATURES = 9
ROAD_SLOTS = 1 << 16
"""Cells share this many learnt vectors by a hash, so the model's size does not grow with the city's."""
LOOKOUTS = np.array([0.0, 1.0, 2.0])  # the roads are looked up this many steps along the present course
_CELL_METRES = np.array([40.0, 70.0, 120.0, 220.0])  # fine cells tell roads apart, and coarse ones need fewer tracks
_HEADINGS = np.array([24, 16, 12, 8])  # for each size of cell, with the same trade
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_TYPICAL_SPEED = 15.0  # metres a second; it brings speeds near 1 for the network
_SHORTEST_STRIDE = 10.0  # metres; it keeps the unit of a move from vanishing when a person stands still


def steady_course(tracks: np.ndarray, ahead: int) -> np.ndarray:
    """Each track's last step, repeated."""
    last, before = tracks[:, -1:, 1:], tracks[:, -2:-1, 1:]
    return np.asarray(last + (last - before) * np.arange(1, ahead + 1)[:, None])


@dataclass(frozen=True)
class Motion:
    tracks: np.ndarray
    steps: np.ndarray
    """By track, step and feature."""
    cells: np.ndarray
    """By track, lookout and cell size: the slot of that cell at this heading."""
    stride: np.ndarray
    """The unit of a correction: along the last step, and a little longer so that it is never zero."""

    @classmethod
    def of(cls, tracks: np.ndarray, speeds: np.ndarray) -> Self:
        """`tracks` is by track, row and (seconds, east, north). A missing speed is NaN."""
        points = _complex(tracks[..., 1:])
        moves, seconds = np.diff(points), np.diff(tracks[..., 0])
        last, heading = moves[:, -1:], np.angle(moves[:, -1:])
        stride = (np.abs(last) + _SHORTEST_STRIDE) * np.exp(1j * heading)
        change = (moves * seconds[:, -1:] / seconds - last) / stride
        told = ~np.isnan(speeds)[:, None]
        surplus = np.where(told, speeds[:, None] * seconds[:, -1:] - np.abs(last), 0) / np.abs(stride)
        features = (
            change.real * 3,
            change.imag * 3,
            np.abs(moves) / seconds / _TYPICAL_SPEED,
            np.log(seconds / seconds[:, -1:]),
            np.log1p(seconds) - 2,
            np.abs(last) / np.abs(stride),
            told,
            surplus * 3,
            np.nan_to_num(speeds)[:, None] / _TYPICAL_SPEED,
        )
        steps = np.empty((*moves.shape, STEP_FEATURES), np.float32)
        for index, feature in enumerate(features):
            steps[..., index] = feature
        return cls(tracks, steps.clip(-10, 10), _slots(points[:, -1:] + last * LOOKOUTS, heading), stride)

    def corrections(self, positions: np.ndarray) -> np.ndarray:
        """What the LSTM should answer, if these are the next positions."""
        return _pairs(_complex(positions - steady_course(self.tracks, positions.shape[1])) / self.stride)

    def positions(self, corrections: np.ndarray) -> np.ndarray:
        course = steady_course(self.tracks, corrections.shape[1])
        return np.asarray(course + _pairs(_complex(corrections) * self.stride))


def _slots(points: np.ndarray, heading: np.ndarray) -> np.ndarray:
    cell = points[..., None] / _CELL_METRES
    key = np.arange(len(_CELL_METRES), dtype=np.uint64)
    for part in (cell.real, cell.imag, np.round(heading[..., None] / (2 * np.pi) * _HEADINGS) % _HEADINGS):
        key = (key * np.uint64(1_000_003) + np.floor(part).astype(np.int64).view(np.uint64)) * _SCRAMBLE
    return np.asarray((key >> np.uint64(40)) % np.uint64(ROAD_SLOTS), np.int64)


def _complex(pairs: np.ndarray) -> np.ndarray:
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1])


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
