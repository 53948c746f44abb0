"""The points on which made-up records may lie, from what is public about the land."""

import numpy as np
import shapely

from mechanisms.geo.frame import Box
from mechanisms.geo.ground import Ground

_INSIDE_AN_OUTLINE = 40_000  # more repeat a position less often, and make model.json larger
_FEWEST_A_RECTANGLE = 12  # more find a narrow island more surely


def spots_on(
    ground: Ground, box: Box, rectangles: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Rows of (x, y): the public places, or else points all over the outline, or else none.

    Points of an outline come with the share of each rectangle that is inside it.
    """
    places, land = ground.spots(box), ground.land(box)
    if len(places) or land is None or not land.area:
        return places, None
    low, high = np.reshape(land.bounds, (2, 2))
    trimmed = np.clip(rectangles.reshape(-1, 2, 2), low, high)
    trimmed_to = np.ptp(trimmed, axis=1).prod(axis=1) / np.ptp(rectangles.reshape(-1, 2, 2), axis=1).prod(axis=1)
    tries = (trimmed_to > 0) * (_FEWEST_A_RECTANGLE + (shares * _INSIDE_AN_OUTLINE).astype(np.int64))
    owner = np.repeat(np.arange(len(rectangles)), tries)
    x, y = rng.uniform(trimmed[owner, 0], trimmed[owner, 1]).T
    points = np.column_stack(box.position(box.latitude(y), box.longitude(x)))  # as the files will round them
    shapely.prepare(land)
    inside = shapely.contains_xy(land, *points.T)
    if not inside.any():
        return shapely.get_coordinates(land.point_on_surface()), None
    return points[inside], trimmed_to * np.bincount(owner, inside, len(rectangles)) / np.maximum(tries, 1)
