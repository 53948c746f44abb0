"""Equal cells over the box, numbered row by row from the south-west."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.geo.frame import Box


@dataclass(frozen=True)
class Grid:
    columns: int
    rows: int

    @classmethod
    def of_degrees(cls, box: Box, side: float) -> Self:
        """The fewest cells that are at most `side` degrees each way."""
        return cls(*(max(1, math.ceil(round(span / side, 6))) for span in (box.east - box.west, box.north - box.south)))

    @classmethod
    def of_about(cls, box: Box, cells: float) -> Self:
        """Cells that are nearly square on the ground."""
        width, height = box.miles
        columns = max(1, round(min(math.sqrt(cells * width / height), cells)))
        return cls(columns, max(1, round(cells / columns)))

    @property
    def size(self) -> int:
        return self.columns * self.rows

    def cell(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        column = np.clip((x * self.columns).astype(np.int64), 0, self.columns - 1)
        return np.asarray(np.clip((y * self.rows).astype(np.int64), 0, self.rows - 1) * self.columns + column)

    def point(self, cells: np.ndarray, within: np.ndarray | float) -> np.ndarray:
        """Rows of (x, y), `within` running from 0 at a cell's south-west corner to 1 at its north-east."""
        return np.asarray((np.c_[cells % self.columns, cells // self.columns] + within) / (self.columns, self.rows))
