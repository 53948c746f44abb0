"""Distances on the sphere, which answers use, and a flat map of the box, which regions and predictions use."""

import math

import numpy as np

from mechanisms.geo.frame import Box

Bounds = tuple[float, float, float, float]  # west, south, east, north

EARTH_RADIUS = 6_371_008.8
METRES_A_DEGREE = math.radians(EARTH_RADIUS)
WORLD: Bounds = (-180.0, -90.0, 180.0, 90.0)


def metres_between(latitude: float, longitude: float, latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    here, there = math.radians(latitude), np.radians(latitudes)
    across = np.sin(np.radians(longitudes - longitude) / 2) ** 2
    haversine = np.sin((there - here) / 2) ** 2 + math.cos(here) * np.cos(there) * across
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def padded(bounds: Bounds, metres: float) -> Bounds:
    """Holds every point within `metres` of `bounds`. Past a pole or the antimeridian, it takes all longitudes."""
    west, south, east, north = bounds
    rise = (metres + 0.001) / METRES_A_DEGREE  # a millimetre more, against rounding
    farthest = max(abs(south), abs(north))
    if farthest + rise < 90:
        run = math.degrees(math.asin(math.sin(math.radians(rise)) / math.cos(math.radians(farthest))))
        if west - run >= -180 and east + run <= 180:
            return west - run, south - rise, east + run, north + rise
    return -180.0, max(south - rise, -90.0), 180.0, min(north + rise, 90.0)


class FlatMap:
    """Metres east and north of the box's south-west corner."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._metres_east = METRES_A_DEGREE * math.cos(math.radians((box.south + box.north) / 2))
        self.size = self.metres(box.north, box.east)

    def metres(self, latitude: float, longitude: float) -> tuple[float, float]:
        return (longitude - self._box.west) * self._metres_east, (latitude - self._box.south) * METRES_A_DEGREE

    def degrees(self, east: float, north: float) -> tuple[float, float]:
        """Longitude first, as in `Bounds`."""
        return self._box.west + east / self._metres_east, self._box.south + north / METRES_A_DEGREE

    def bounds(self, rectangle: Bounds) -> Bounds:
        return *self.degrees(*rectangle[:2]), *self.degrees(*rectangle[2:])
