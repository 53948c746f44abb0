"""The public box and period. A position is (x, y) in the unit square: x runs east and y north."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

EARTH_RADIUS = 6_371_008.8  # the mean, in metres
METRES_A_DEGREE = math.radians(EARTH_RADIUS)
_MILES_A_DEGREE = 69.09  # rounded; journalled queries hold distances made with it, so it cannot change
METRES_A_MILE = 1_609.344
HOURS = 24
SECONDS_AN_HOUR = 3_600

Degrees = TypeVar("Degrees", float, np.ndarray)


@dataclass(frozen=True)
class Box:
    south: float
    north: float
    west: float
    east: float
    """Above 180 if the box crosses that line."""

    @classmethod
    def of(cls, schema: Schema) -> Self:
        assert schema.mobility
        return cls(*schema.limits(schema.mobility.latitude), *schema.limits(schema.mobility.longitude))

    def sides(self, a_degree: float = METRES_A_DEGREE) -> tuple[float, float]:
        """The width and the height, on a flat map through the middle of the box. They scale a position to metres."""
        narrowing = math.cos(math.radians((self.south + self.north) / 2))
        return (self.east - self.west) * a_degree * narrowing, (self.north - self.south) * a_degree

    @property
    def miles(self) -> tuple[float, float]:
        """The sides in the unit that mobility products' queries and files state."""
        return self.sides(_MILES_A_DEGREE)

    def distance(self, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
        """In miles."""
        width, height = self.miles
        return np.asarray(np.sqrt((dx * width) ** 2 + (dy * height) ** 2))

    def metres(self, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
        width, height = self.sides()
        return np.asarray(np.sqrt((dx * width) ** 2 + (dy * height) ** 2))

    def position(self, latitude: Degrees, longitude: Degrees) -> tuple[Degrees, Degrees]:
        x = (self.unwrapped(longitude) - self.west) / (self.east - self.west)
        return x, (latitude - self.south) / (self.north - self.south)

    def unwrapped(self, longitude: Degrees) -> Degrees:
        """Counted on past 180, in a box that crosses it."""
        return longitude + 360 * (longitude < (self.west + self.east) / 2 - 180) if self.east > 180 else longitude

    def latitude(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip((self.south + y * (self.north - self.south)).round(6), self.south, self.north))

    def longitude(self, x: np.ndarray) -> np.ndarray:
        return wrapped(self._eastward(x))

    def _eastward(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip((self.west + x * (self.east - self.west)).round(6), self.west, self.east))

    def degrees(self, rectangles: np.ndarray) -> list[list[float]]:
        """Rows of (west, south, east, north), from the unit square to the map. They run on past 180° unbroken."""
        west, south, east, north = rectangles.T
        sides = self._eastward(west), self.latitude(south), self._eastward(east), self.latitude(north)
        rows: list[list[float]] = np.column_stack(sides).tolist()
        return rows


def wrapped(longitude: np.ndarray) -> np.ndarray:
    return np.where(longitude > 180, (longitude - 360).round(6), longitude)


def polygon(west: float, south: float, east: float, north: float) -> dict[str, Any]:
    """A rectangle as a GeoJSON geometry."""
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}


def local_seconds(schema: Schema, utc_seconds: np.ndarray) -> np.ndarray:
    """What the local clock shows, as seconds since it showed 1970."""
    return clock_in(schema.zone.key, utc_seconds)


def clock_in(zone: str, utc_seconds: np.ndarray) -> np.ndarray:
    moments = pa.array(utc_seconds.astype(np.int64), pa.timestamp("s", zone))
    return np.asarray(pc.local_timestamp(moments).cast(pa.int64()))


def utc_seconds(schema: Schema, local: np.ndarray) -> np.ndarray:
    """A time that daylight saving skips moves to the end of the gap, and one that it repeats is the earlier."""
    clock = pa.array(local.astype(np.int64), pa.timestamp("s"))
    moments = pc.assume_timezone(clock, schema.zone.key, ambiguous="earliest", nonexistent="latest")
    return np.asarray(moments.cast(pa.int64()))


def period_days(schema: Schema) -> range:
    """The whole local days of the period, as days since 1970; or its one day, if it has none."""
    assert schema.mobility
    start, end = (int(second) for second in local_seconds(schema, np.array(schema.limits(schema.mobility.time))))
    first, stop = -(-start // SECONDS_A_DAY), (end + 1) // SECONDS_A_DAY
    return range(first, stop) or range(start // SECONDS_A_DAY, start // SECONDS_A_DAY + 1)


def is_weekend(day: np.ndarray) -> np.ndarray:
    return np.asarray((day + 3) % 7 >= 5)  # 1970 began on a Thursday
