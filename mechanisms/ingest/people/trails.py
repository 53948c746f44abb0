"""Telling the trail of someone who moves from a list of separate events, each at its own place."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa

from mechanisms.ingest.cells.spellings import read_number
from mechanisms.ingest.names.roles import has_role

_ROWS_TRIED = 500  # enough for a median step; each is read one by one
_LEAST_ROWS = 20  # fewer may lie next to each other by chance


def time_of_trail(columns: Mapping[str, pa.ChunkedArray]) -> str | None:
    """The column of times, if they rise while each row lies next to the one before."""
    axes = [[name for name in columns if has_role(name, role)] for role in ("latitude", "longitude")]
    if any(len(named) != 1 for named in axes):
        return None
    texts = (columns[named[0]][:_ROWS_TRIED].to_pylist() for named in axes)
    points = np.array([[read_number(text, ".", False)[0] for text in axis] for axis in texts], float).T
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < _LEAST_ROWS:
        return None
    steps, leaps = (np.hypot(*(points - np.roll(points, by, axis=0)).T) for by in (1, len(points) // 2))
    if not np.median(steps) < np.median(leaps) / 5:
        return None
    return next((name for name, texts in columns.items() if _are_rising_times(texts[:_ROWS_TRIED].to_pylist())), None)


def _are_rising_times(texts: list[str]) -> bool:
    rises = [":" in later and later >= earlier for earlier, later in pairwise(texts)]
    return sum(rises) > 0.8 * len(rises) and len(set(texts)) > 1
