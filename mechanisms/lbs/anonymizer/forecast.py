"""Where people will be at given moments, which may be many of their steps away."""

from collections.abc import Sequence

import numpy as np

from mechanisms.lbs.anonymizer.crowd import Person
from mechanisms.lbs.motion import AHEAD
from mechanisms.lbs.predictor import Predictor

_MOST_ROUNDS = 8  # of predicting from what was predicted; past them, people keep their course


def forecast(predictor: Predictor, people: Sequence[Person], moments: np.ndarray) -> np.ndarray:
    """By person, moment of the anonymizer's clock and (east, north)."""
    if not people:
        return np.empty((0, len(moments), 2))
    tracks = np.full((len(people), predictor.known, 3), np.nan)
    for track, person in zip(tracks, people, strict=True):
        track[-len(person.track) :] = [point[:3] for point in person.track]
    heard, step = np.array([(person.track[-1].heard, person.step) for person in people]).T
    speeds, modes = np.array([person.speed for person in people], float), [person.mode for person in people]
    steps = (moments - heard[:, None]) / step[:, None]
    for _ in range(int(np.clip(np.ceil(steps.max() / AHEAD), 1, _MOST_ROUNDS))):
        seconds = tracks[:, -1:, :1] + step[:, None, None] * np.arange(1, AHEAD + 1)[:, None]
        points = predictor.predict(tracks[:, -predictor.known :], speeds, modes)
        tracks, speeds = np.hstack([tracks, np.dstack([seconds, points])]), np.full(len(people), np.nan)
    course = tracks[:, predictor.known - 1 :, 1:]
    before = np.clip(steps, 0, course.shape[1] - 2).astype(np.int64)
    start, end = (np.take_along_axis(course, at[..., None], axis=1) for at in (before, before + 1))
    return np.nan_to_num(start + (end - start) * (steps - before)[..., None])
