"""The H3 cells of one resolution that touch the box, as zones."""

import math
from functools import cached_property, lru_cache
from itertools import repeat

import h3.api.basic_int as h3
import numpy as np
import shapely
from scipy.ndimage import maximum_filter, minimum_filter

from mechanisms.geo.frame import Box
from mechanisms.geo.grid import Grid
from mechanisms.products.zone_counts.honeycomb import Honeycomb
from mechanisms.products.zone_counts.zoning import BORDER, Zoning

RESOLUTIONS = range(16)
MAX_HEXAGONS = 20_000
_CELLS_A_HEXAGON, _MOST_CELLS = 4_000, 1_000_000  # of the raster; more leaves fewer records near a border
_GUESSES_A_HEXAGON = 4  # more start a search nearer its end, and each is a call to H3
_MOST_COUNTED = 1_000  # hexagons; more makes a quote exact for finer ones, and slower
_BULGE = 0.1  # of a hexagon's edge, by which it may stray from a straight line on the map


class Hexagons(Zoning):
    def __init__(self, box: Box, resolution: int) -> None:
        outlines = _covering(box, resolution)
        self._resolution, self._cells = resolution, np.array(sorted(outlines), np.int64)
        super().__init__(box, np.array([outlines[cell] for cell in self._cells.tolist()]))

    @property
    def names(self) -> list[str]:
        return [h3.int_to_str(cell) for cell in self._cells.tolist()]

    def look_up(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        (grid, guesses), frame, latitude = self._guesses, self.frame, latitude.clip(-90, 90)
        x, y = (
            (longitude - frame.west) / (frame.east - frame.west),
            (latitude - frame.south) / (frame.north - frame.south),
        )
        zones = self._honeycomb.find(longitude, latitude, guesses[grid.cell(x, y)])
        unsure = np.flatnonzero(zones == BORDER)
        zones[unsure] = self._ask_h3(longitude[unsure], latitude[unsure])
        return zones

    @cached_property
    def _honeycomb(self) -> Honeycomb:
        return Honeycomb([h3.cell_to_boundary(cell) for cell in self._cells.tolist()], self._ask_h3)

    @cached_property
    def _guesses(self) -> tuple[Grid, np.ndarray]:
        grid = Grid.of_about(self.frame, _GUESSES_A_HEXAGON * self.count)
        rows, columns = np.divmod(np.arange(grid.size), grid.columns)
        return grid, self._ask_h3(*self.middles(columns, rows, (grid.rows, grid.columns)))

    def _ask_h3(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        found = map(h3.latlng_to_cell, latitude.clip(-90, 90).tolist(), longitude.tolist(), repeat(self._resolution))
        cells = np.fromiter(found, np.int64, len(latitude))
        zones = np.searchsorted(self._cells, cells).clip(max=self.count - 1)
        return np.where(self._cells[zones] == cells, zones, self.count)

    def draw_raster(self) -> np.ndarray:
        """Hexagons are convex, so a cell lies in one if the middles of all the cells around it do."""
        grid = Grid.of_about(self.frame, min(_CELLS_A_HEXAGON * self.count, _MOST_CELLS))
        rows, columns = np.mgrid[-1 : grid.rows + 1, -1 : grid.columns + 1]
        zones = self.look_up(*self.middles(columns.ravel(), rows.ravel(), (grid.rows, grid.columns)))
        zones = zones.reshape(rows.shape)
        is_inside = (minimum_filter(zones, 3) == maximum_filter(zones, 3)) & (zones < self.count)
        return np.where(is_inside, zones, BORDER)[1:-1, 1:-1]


def about_how_many(box: Box, resolution: int) -> float:
    width, height = box.sides()
    area = h3.average_hexagon_area(resolution, "m^2")
    return float((width / math.sqrt(area) + 1) * (height / math.sqrt(area) + 1))


@lru_cache
def how_many(box: Box, resolution: int) -> int:
    """Exact where they are few. Hexagons differ in size over the globe, so the rest go by the one in the middle."""
    if (usually := about_how_many(box, resolution)) <= _MOST_COUNTED:
        return len(_covering(box, resolution))
    middle = h3.latlng_to_cell((box.south + box.north) / 2, (box.west + box.east) / 2, resolution)
    return round(float(f"{usually * h3.average_hexagon_area(resolution) / h3.cell_area(middle):.2g}"))


def finest_with(box: Box, most: float) -> int:
    """The finest resolution with at most about so many hexagons, or else the coarsest of all."""
    return max((each for each in RESOLUTIONS if about_how_many(box, each) <= min(most, MAX_HEXAGONS)), default=0)


def metres_across(resolution: int) -> float:
    return math.sqrt(3) * float(h3.average_hexagon_edge_length(resolution, "m"))


def across(resolution: int) -> str:
    metres = float(f"{metres_across(resolution):.2g}")
    return f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"


def _covering(box: Box, resolution: int) -> dict[int, shapely.Polygon]:
    """Spreads from the middle of the box, through the neighbours that touch it."""
    middle = (box.west + box.east) / 2
    areas = [shapely.box(box.west + turn, box.south, box.east + turn, box.north) for turn in (-360, 0, 360)]
    reach = _BULGE * metres_across(resolution) ** 2 / metres_across(0) / 111_000 + 1e-9
    seen = edge = {h3.latlng_to_cell((box.south + box.north) / 2, middle, resolution)}
    found: dict[int, shapely.Polygon] = {}
    while edge:
        outlines = np.array([_outline(cell, middle) for cell in edge])
        touch = shapely.dwithin(outlines[:, None], areas, reach).any(axis=1) | (not found)
        new = {cell: outline for cell, outline, touches in zip(edge, outlines, touch, strict=True) if touches}
        found |= new
        edge = {near for cell in new for near in h3.grid_disk(cell, 1)} - seen
        seen |= edge
    return found


def _outline(cell: int, middle: float) -> shapely.Polygon:
    """In one piece, on the same side of 180° as the longitude `middle`. One around a pole runs up to it."""
    corners = h3.cell_to_boundary(cell)
    ring: list[tuple[float, float]] = []
    for latitude, longitude in (*corners, corners[0]):
        last = ring[-1][0] if ring else middle
        ring.append((longitude + 360 * round((last - longitude) / 360), latitude))
    if ring[0] != ring[-1]:
        pole = math.copysign(90, ring[0][1])
        ring += [(ring[-1][0], pole), (ring[0][0], pole)]
    return shapely.Polygon(ring)
