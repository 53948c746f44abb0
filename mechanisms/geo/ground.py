"""What the provider has declared public about the land itself. It is about nobody, so using it costs no budget."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from mechanisms.geo.frame import Box
from mechanisms.geo.places import Places


@dataclass(frozen=True)
class Ground:
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of (longitude, latitude): the towers or places at which records are made."""
    outline: shapely.Geometry | None = None
    """In degrees."""
    places: Places = field(default_factory=lambda: Places([]))
    """With their names, whether or not they are the `points`."""
    edition: str = ""
    """Tells it from what a data set had before, for `release.json`."""

    def __bool__(self) -> bool:
        return bool(len(self.points) or self.outline is not None or self.places)

    def spots(self, box: Box) -> np.ndarray:
        """The different points that lie in the box and the outline, as rows of (x, y)."""
        points = np.unique(self.points, axis=0)
        if self.outline is not None:
            points = points[shapely.intersects_xy(self.outline, *points.T)]
        spots = np.column_stack(box.position(points[:, 1], points[:, 0]))
        return np.asarray(spots[((spots >= 0) & (spots <= 1)).all(axis=1)])

    def land(self, box: Box) -> shapely.Geometry | None:
        """The part of the unit square inside the outline."""
        if self.outline is None:
            return None
        placed = shapely.transform(self.outline, lambda ring: np.column_stack(box.position(ring[:, 1], ring[:, 0])))
        return shapely.intersection(shapely.make_valid(placed), shapely.box(0, 0, 1, 1))


NO_GROUND = Ground()
