"""What a location server can work out about one person from the calls that it gets.

Each attacker gives a guess for each of the person's queries, and knows when those were made.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

CELL, HEADINGS, STEP = 500, 8, 5  # metres, and seconds
TOP_SPEED = 45
ON_AN_EDGE = 1 - (3 / 5) ** 2  # the chance that one of five people is outermost in some direction
SURPRISE = 1e-3  # the chance that the road-map attacker gives to what its model rules out


@dataclass(frozen=True)
class Calls:
    """In order of time. Boxes are in metres, and were padded by `radius`."""

    times: np.ndarray
    boxes: np.ndarray
    waiter: np.ndarray
    """The query that waited for each, or -1."""
    radius: float
    expiry: float
    are_tight: bool
    """Whether the method draws each box through its outermost people."""

    @property
    def centres(self):
        return self.boxes.reshape(-1, 2, 2).mean(axis=1)


def linker(calls, times, start):
    """Knows where the person starts, and moves to the nearest new call that top speed allows."""
    guesses, moved, centres = [start], times[0], calls.centres
    for before, time in zip(np.searchsorted(calls.times, times[:-1], "right"), times[1:], strict=True):
        fresh, guess = centres[before : np.searchsorted(calls.times, time, "right")], guesses[-1]
        gaps = np.linalg.norm(fresh - guess, axis=1)
        if gaps.min(initial=np.inf) <= (time - moved) * TOP_SPEED:
            guess, moved = fresh[gaps.argmin()], time
        guesses.append(guess)
    return np.array(guesses)


def told(calls, queries, times, middle):
    """Is told which calls the person waited for, and draws a line through their centres."""
    waited = np.isin(queries, calls.waiter)
    if not waited.any():
        return np.tile(middle, (len(times), 1))
    centres = np.array([calls.centres[calls.waiter == query].mean(axis=0) for query in queries[waited]])
    return np.column_stack([np.interp(times, times[waited], axis) for axis in centres.T])


class RoadMap:
    """Knows the roads, how people drive on them and the method, and is told which calls the person waited for.

    A wait puts the person in one of the boxes less its padding, and likely on the edge of a tight one.
    Every other query puts them where the cache could answer.
    A hidden Markov model of cells and headings weighs all that, past and future.
    """

    def __init__(self, tracks):
        """`tracks` is other traffic, as arrays of (seconds, east, north)."""
        even = [_resampled(track) for track in tracks if np.ptp(track[:, 0]) > 2 * STEP]
        cells, cell = np.unique(np.vstack([each[1:] for each in even]) // CELL, axis=0, return_inverse=True)
        moves = np.vstack([np.diff(each, axis=0) for each in even])
        state = cell * HEADINGS + (np.arctan2(*moves.T) / (2 * np.pi) * HEADINGS).round().astype(int) % HEADINGS
        follows = np.concatenate([np.arange(len(each) - 1) > 0 for each in even])[1:]
        size = len(cells) * HEADINGS
        counts = sparse.csr_array((np.ones(follows.sum()), (state[:-1][follows], state[1:][follows])), (size, size))
        counts += sparse.eye_array(size) * 0.1
        self._onward = sparse.csr_array(counts / counts.sum(axis=1)[:, None])
        self._back = self._onward.T.tocsr()
        self._prior = np.bincount(state, minlength=size) / len(state) + 1e-9
        self.points = (cells + 0.5) * CELL
        self._lines = [np.unique(axis, return_inverse=True) for axis in self.points.T]
        self._metres = cdist(self.points, self.points).astype(np.float32)
        self.middle = self._best(self._prior[None])[0]

    def guesses(self, calls, queries, times, start=None):
        """With no `calls`, it shows what can be guessed without any."""
        evidence = np.ones((len(times), len(self.points)))
        for at in range(len(times) if calls else 0):
            evidence[at] = np.maximum(self._allowed(calls, queries[at], times[at]), SURPRISE)
        if start is not None:
            gaps = np.linalg.norm(self.points - start, axis=1)
            evidence[0] = gaps == gaps.min()
        evidence, steps = np.repeat(evidence, HEADINGS, axis=1), np.diff(np.round(times / STEP)).astype(int)
        forward, backward = [_normal(self._prior * evidence[0])], [np.ones(len(self._prior))]
        for seen, count in zip(evidence[1:], steps, strict=True):
            forward.append(_normal((_moved(self._back, forward[-1], count) + 1e-6 * self._prior) * seen))
        for seen, count in zip(evidence[:0:-1], steps[::-1], strict=True):
            later = backward[-1] * seen
            backward.append(_normal(_moved(self._onward, later, count) + 1e-6 * self._prior @ later))
        return self._best(np.array(forward) * backward[::-1])

    def _allowed(self, calls, query, time):
        live = slice(*np.searchsorted(calls.times, [time - calls.expiry, time], "right"))
        boxes, own = calls.boxes[live], calls.waiter[live] == query
        if own.any():
            inward = np.array([1, 1, -1, -1])
            within, deep = (self._holding(boxes[own] + (calls.radius + by) * inward) for by in (-CELL / 2, CELL / 2))
            if not (calls.are_tight and deep.any()):
                return within
            edge = within & ~deep
            return edge + deep * min((1 - ON_AN_EDGE) / deep.sum() * max(edge.sum(), 1) / ON_AN_EDGE, 1)
        reach = (calls.radius - CELL / 2) * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
        return np.all([self._holding(boxes - np.tile(corner, 2)) for corner in reach], axis=0)

    def _holding(self, boxes):
        (x, column), (y, row), (west, south, east, north) = *self._lines, boxes.T
        across, up = (west <= x[:, None]) & (x[:, None] <= east), (south <= y[:, None]) & (y[:, None] <= north)
        return (across.astype(np.float32) @ up.T.astype(np.float32))[column, row] > 0

    def _best(self, chances):
        """The points with the least expected distance."""
        by_cell = (chances / chances.sum(axis=1, keepdims=True)).reshape(len(chances), -1, HEADINGS).sum(axis=2)
        return self.points[(np.where(by_cell > 1e-12, by_cell, 0).astype(np.float32) @ self._metres).argmin(axis=1)]


def _resampled(track):
    times = np.arange(track[0, 0], track[-1, 0], STEP)
    return np.column_stack([np.interp(times, track[:, 0], axis) for axis in track[:, 1:].T])


def _moved(matrix, chances, steps):
    for _ in range(steps):
        chances = matrix @ chances
    return chances


def _normal(chances):
    return chances / chances.sum()
