"""How many trips to expect between zones, from their sizes and the distance between them."""

import numpy as np
import shapely

from mechanisms.products.zone_counts.zoning import Zoning

_BINS_AN_OCTAVE = 2


def centres(zoning: Zoning) -> np.ndarray:
    """On a flat map, in degrees of latitude."""
    return np.asarray(
        shapely.get_coordinates(shapely.centroid(shapely.envelope(zoning.shapes))) * (_narrowing(zoning), 1)
    )


def pull_between(zoning: Zoning, sizes: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's trips, up to a factor that depends on distance; and its class of distance.

    Trips within a zone are a class of their own, as are those with an end outside all zones.
    """
    origin, destination = np.divmod(pairs, zoning.count + 1)
    widths = np.sqrt(shapely.area(zoning.shapes) * _narrowing(zoning)) + 1e-9
    places, widths = np.r_[centres(zoning), [[0, 0]]], np.r_[widths, np.median(widths)]
    is_outside = np.maximum(origin, destination) == zoning.count
    apart = np.where(is_outside, 4 * widths[-1], np.hypot(*(places[origin] - places[destination]).T))
    apart = np.hypot(apart, (widths[origin] + widths[destination]) / 4)
    classes = 2 + (_BINS_AN_OCTAVE * np.log2(apart / apart.min())).astype(int)
    classes = np.where(origin == destination, 0, np.where(is_outside, 1, classes))
    return sizes[origin] * sizes[destination] / apart**2, classes


def _narrowing(zoning: Zoning) -> float:
    return float(np.cos(np.radians((zoning.box.south + zoning.box.north) / 2)))
