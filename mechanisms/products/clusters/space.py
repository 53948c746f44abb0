"""The space that is clustered: each column scaled by its public range."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.geo.traces import WEIGHT as _TRACE_WEIGHT
from mechanisms.geo.traces import Traces
from mechanisms.privacy.bounding import Bound
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

WEIGHT = 128 * _TRACE_WEIGHT
"""What a person counts for. Up to 1,000 rows, equal whole shares of it lose under 1%."""


@dataclass(frozen=True)
class Space:
    low: np.ndarray
    span: np.ndarray
    sides: np.ndarray
    """Each column's extent once scaled: 1 for a table, and true to the map for positions."""

    @classmethod
    def of(cls, schema: Schema, columns: tuple[str, ...]) -> Self:
        low, high = np.array([schema.limits(name) for name in columns]).T
        sides = np.ones(len(columns))
        if schema.mobility:
            sides = np.array(Box.of(schema).miles[::-1]) / max(Box.of(schema).miles)
        return cls(low, high - low, sides * (high > low))

    def unscaled(self, lengths: np.ndarray) -> np.ndarray:
        return np.asarray(lengths * self.span / np.where(self.sides > 0, self.sides, 1))


@remembered
def weighted_points(partition: Partition, columns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Scaled points, a column of the array each, with NaN where missing; and weights of at most `WEIGHT` a person."""
    space = Space.of(partition.schema, columns)
    if partition.schema.mobility:
        traces = Traces.of(partition)
        positions = np.array([traces.y, traces.x]) * space.sides[:, None]
        return positions.astype(np.float32), traces.weights * (WEIGHT // _TRACE_WEIGHT)
    points = np.empty((len(columns), partition.rows), dtype=np.float32)
    for at, name in enumerate(columns):
        values = partition.numbers(name)
        values -= space.low[at]
        np.divide(values, space.span[at] or 1, out=points[at], casting="same_kind")
        if codes := partition.schema.codes(name):  # they measure nothing
            points[at, np.isin(partition.unclamped(name), codes)] = np.nan
    return points, Bound(1).weights(partition, WEIGHT)
