"""A buyer's own polygons as zones. A point is in the first that holds it, even on its border."""

import threading
from itertools import product

import numpy as np
import shapely

from mechanisms.geo.frame import Box
from mechanisms.products.zone_counts.zoning import BORDER, Zoning

MAX_TESTS = 3_000
_TESTS_A_ZONE = 25  # edges that take as long to test as it takes to try a zone at all
_MOST_CELLS = 2_048  # along a side; more leaves fewer records near a border, and takes longer to draw
_MOST_BORDER = 500_000  # cells' sides, in all
_STEP = 0.5  # of a cell, between the points by which a border is traced
_REACH = 0.3  # around each such point; over half a step, so that no float error loses a cell


class Districts(Zoning):
    def __init__(self, box: Box, shapes: np.ndarray) -> None:
        super().__init__(box, _beside(shapes, box))
        self._lock = threading.Lock()  # a prepared shape is not for two threads at once
        # GEOS places a prepared shape's first point by another rule than all later ones, and the two differ where parts
        # overlap. Were that point a record, its person would decide where another's record counts.
        shapely.prepare(self.shapes)
        west, south, east, north = shapely.bounds(self.shapes).T
        for _ in range(2):
            shapely.intersects_xy(self.shapes, (west + east) / 2, (south + north) / 2)

    def look_up(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        order, zones = np.argsort(longitude), np.full(len(longitude), self.count)
        x, y, (west, south, east, north) = longitude[order], latitude[order], shapely.bounds(self.shapes).T
        starts, stops = np.searchsorted(x, west), np.searchsorted(x, east, side="right")
        with self._lock:
            for zone in np.flatnonzero(starts < stops):
                strip = slice(starts[zone], stops[zone])
                is_near = (south[zone] <= y[strip]) & (y[strip] <= north[zone]) & (zones[strip] == self.count)
                near = np.flatnonzero(is_near) + strip.start
                zones[near[shapely.intersects_xy(self.shapes[zone], x[near], y[near])]] = zone
        zones[order] = zones.copy()
        return zones

    def draw_raster(self) -> np.ndarray:
        """Cells that lie side by side with no border between them are in one zone, so one look-up serves the run."""
        is_border = self._borders()
        is_first = ~is_border
        is_first[:, 1:] &= is_border[:, :-1]
        rows, columns = np.nonzero(is_first)
        runs = np.r_[BORDER, self.look_up(*self.middles(columns, rows, is_border.shape))].astype(np.int16)
        return np.asarray(runs[np.cumsum(is_first, dtype=np.int32).reshape(is_border.shape) * ~is_border])

    def _borders(self) -> np.ndarray:
        frame = self.frame
        lines = shapely.clip_by_rect(shapely.boundary(self.shapes), frame.west, frame.south, frame.east, frame.north)
        corner, size = (frame.west, frame.south), (frame.east - frame.west, frame.north - frame.south)
        lines = shapely.transform(lines, lambda points: (points - corner) / size)
        side = int(np.clip(_MOST_BORDER / max(shapely.length(lines).sum(), 1), 1, _MOST_CELLS))
        points = shapely.get_coordinates(shapely.segmentize(lines[shapely.length(lines) > 0], _STEP / side))
        points = np.r_[points, shapely.get_coordinates(lines)] * side
        is_border = np.zeros((side, side), bool)
        for shift in product((-_REACH, _REACH), repeat=2):
            columns, rows = np.clip(points + shift, 0, side - 1).astype(np.intp).T
            is_border[rows, columns] = True
        return is_border


def hardest(shapes: np.ndarray) -> tuple[int, int]:
    """A bound on the edges tested for any one point, and the zone that adds most to it."""
    tests = np.array([_TESTS_A_ZONE + _most_crossings(shape) for shape in shapes])
    bounds = shapely.bounds(shapes)
    (west, east), (south, north) = (_ranks(bounds[:, axis], bounds[:, axis + 2]) for axis in (0, 1))
    piled = np.zeros((east.max() + 1, north.max() + 1), np.int32)
    for column, row, sign in ((west, south, 1), (east, south, -1), (west, north, -1), (east, north, 1)):
        np.add.at(piled, (column, row), sign * tests)
    piled = piled.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    x, y = np.unravel_index(piled.argmax(), piled.shape)
    return int(piled.max()), int(np.argmax(tests * ((west <= x) & (x < east) & (south <= y) & (y < north))))


def _beside(shapes: np.ndarray, box: Box) -> np.ndarray:
    """Where the box crosses 180°, the parts beyond that line are moved to follow on from it."""
    if box.east <= 180:
        return shapes
    parts, zone = shapely.get_parts(shapes, return_index=True)
    beyond = shapely.bounds(parts)[:, 2] < box.west
    parts[beyond] = shapely.transform(parts[beyond], lambda points: points + np.array([360, 0]))
    return np.asarray(shapely.multipolygons(parts, indices=zone))


def _most_crossings(shape: shapely.Geometry) -> int:
    """Of its edges with any one line of latitude. Testing a point takes the edges on its own."""
    vertices, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shape)), return_index=True)
    ends = np.sort(np.c_[vertices[:-1, 1], vertices[1:, 1]][ring[:-1] == ring[1:]])
    low, high = np.sort(ends, axis=0).T
    return int((np.searchsorted(low, low, side="right") - np.searchsorted(high, low)).max())


def _ranks(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the lower ends, the first that each span holds, and the first past it. Spans pile deepest at one of them."""
    ends = np.unique(low)
    return np.searchsorted(ends, low), np.searchsorted(ends, high, side="right")
