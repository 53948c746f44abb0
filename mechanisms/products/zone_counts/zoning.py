"""Finding each record's zone, exactly and quickly.

A raster over the box answers for the cells that no border touches, and only the records in the others are looked up
one by one. The raster is made from the zones and the box alone, so a record's zone depends on nothing but its position.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import shapely

from mechanisms.geo.frame import Box

BORDER = -1
_MARGIN = 1e-6  # degrees around the box, so that no raster is too small for floats
_DECIMALS = 10  # rounding to these undoes the float error of a position, so a record on a border stays on it


class Zoning(ABC):
    """Zones are numbered from 0. The number after the last, `count`, is for what lies in none."""

    def __init__(self, box: Box, shapes: np.ndarray) -> None:
        self.box, self.shapes, self.count = box, shapes, len(shapes)
        self.frame = Box(box.south - _MARGIN, box.north + _MARGIN, box.west - _MARGIN, box.east + _MARGIN)

    @abstractmethod
    def look_up(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """Longitudes run on past 180 where the box does."""

    @abstractmethod
    def draw_raster(self) -> np.ndarray:
        """Rows of cells over `frame`, from the south. Each has the zone that it lies wholly in, or `BORDER`."""

    @cached_property
    def raster(self) -> np.ndarray:
        return self.draw_raster().astype(np.min_scalar_type(-self.count - 1))

    @cached_property
    def meets_box(self) -> np.ndarray:
        """For each zone, and then for none: whether any record could lie there."""
        frame = self.frame
        boxes = [shapely.box(frame.west + turn, frame.south, frame.east + turn, frame.north) for turn in (-360, 0, 360)]
        return np.r_[shapely.intersects(shapely.envelope(self.shapes)[:, None], boxes).any(axis=1), True]

    def zones_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        box, (rows, columns) = self.box, self.raster.shape
        width, height = box.east - box.west, box.north - box.south
        cells = _steps(y, height, rows)
        cells *= columns
        cells += _steps(x, width, columns)
        zones = self.raster.ravel().take(cells)
        near = np.flatnonzero(zones == BORDER)
        longitude, latitude = box.west + x[near] * width, box.south + y[near] * height
        zones[near] = self.look_up(longitude.round(_DECIMALS), latitude.round(_DECIMALS))
        return zones

    def middles(self, column: np.ndarray, row: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The longitudes and latitudes of cells of a raster of this `shape`."""
        frame = self.frame
        longitude = frame.west + (column + 0.5) / shape[1] * (frame.east - frame.west)
        return longitude, frame.south + (row + 0.5) / shape[0] * (frame.north - frame.south)


def _steps(positions: np.ndarray, span: float, cells: int) -> np.ndarray:
    scale = cells / (span + 2 * _MARGIN)
    steps = positions * (span * scale)
    steps += _MARGIN * scale
    return steps.astype(np.int32)
