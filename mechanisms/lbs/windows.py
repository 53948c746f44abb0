"""Examples to learn from: a few records of one person, and the positions that came next."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

LONGEST_STEP = 120
"""Seconds. A longer silence ends a track."""
TOP_SPEED = 100
"""Metres a second. A faster step is a bad fix."""


@dataclass(frozen=True)
class Windows:
    people: np.ndarray
    tracks: np.ndarray
    """By window, row and (seconds, east, north)."""
    speeds: np.ndarray
    modes: np.ndarray
    future: np.ndarray
    """By window, step and (seconds, east, north)."""

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def misses(self, predicted: np.ndarray) -> np.ndarray:
        """In metres, by window and step."""
        return np.asarray(np.linalg.norm(predicted - self.future[..., 1:], axis=2))


@dataclass(frozen=True)
class Records:
    """Each person's together, in order of time."""

    people: np.ndarray
    rows: np.ndarray
    """Of (seconds, east, north)."""
    speeds: np.ndarray
    modes: np.ndarray

    def starts(self, length: int) -> np.ndarray:
        """The first record of every unbroken run of `length`."""
        seconds, east, north = np.diff(self.rows, axis=0).T
        joined = (np.diff(self.people) == 0) & (seconds > 0) & (seconds <= LONGEST_STEP)
        breaks = np.append(0, np.cumsum(~joined | (np.hypot(east, north) > TOP_SPEED * seconds)))
        return np.flatnonzero(breaks[length - 1 :] == breaks[: 1 - length])

    def windows(self, starts: np.ndarray, known: int, ahead: int) -> Windows:
        rows, now = self.rows[starts[:, None] + np.arange(known + ahead)], starts + known - 1
        return Windows(self.people[now], rows[:, :known], self.speeds[now], self.modes[now], rows[:, known:])
