"""The map once more, given public places or an outline. It is post-processing."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.geo.ground import Ground
from mechanisms.products.synthetic_mobility.routines.density import Density
from mechanisms.products.synthetic_mobility.spots import spots_on

# How much of the data is expected away from the places, and how crowded the outside of an outline beside its inside.
# More trusts what is public less.
_OFF_PLACES, _OFF_LAND = 0.01, 0.1


def on_the_ground(
    density: Density, ground: Ground, box: Box, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The spots, if there are any, and each site's share. People outside an outline are left out, and those far from
    any place go to the nearest."""
    rectangles, area = zones.rectangles(density.sites), zones.lengths(density.sites) / zones.CODES
    spots, land = spots_on(ground, box, rectangles, density.shares, rng)
    if not len(spots):
        return spots, density.shares
    site = zones.zone_of_points(spots, density.sites)
    counts = np.bincount(site, minlength=len(area))
    if land is not None:
        shares = density.given(area * (land + _OFF_LAND)) * land / (land + _OFF_LAND) * (counts > 0) + 1e-12 * counts
        return spots, shares / shares.sum()
    shares = density.given(counts / len(spots) + _OFF_PLACES * area)
    centres = (rectangles[:, :2] + rectangles[:, 2:]) / 2
    if (outline := ground.land(box)) is not None:
        shares = shares * ((counts > 0) | shapely.contains_xy(outline, *centres.T))
    nearest = site[KDTree(spots * box.sides()).query(centres * box.sides())[1]]
    shares = np.bincount(np.where(counts, np.arange(len(area)), nearest), shares, len(area))
    return spots, shares / shares.sum()
