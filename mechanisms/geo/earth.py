"""Distances on the sphere, which answers use, and a flat map of the box, which regions and predictions use."""

import math

import numpy as np

from mechanisms.geo.frame import EARTH_RADIUS, METRES_A_DEGREE, Box, Degrees

Bounds = tuple[float, float, float, float]  # west, south, east, north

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
        self._box, self.size = box, box.sides()

    def metres(self, latitude: Degrees, longitude: Degrees) -> tuple[Degrees, Degrees]:
        x, y = self._box.position(latitude, longitude)
        return x * self.size[0], y * self.size[1]

    def degrees(self, east: float, north: float) -> tuple[float, float]:
        """Longitude first, as in `Bounds`."""
        box, (width, height) = self._box, self.size
        return box.west + east / width * (box.east - box.west), box.south + north / height * (box.north - box.south)

    def bounds(self, rectangle: Bounds) -> Bounds:
        return *self.degrees(*rectangle[:2]), *self.degrees(*rectangle[2:])
