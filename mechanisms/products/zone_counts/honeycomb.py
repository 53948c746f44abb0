"""Finds many points' hexagons without asking H3 about each.

H3's edges are arcs of great circles. A point that is clear inside all of a hexagon's edges is in it, and one that is
beyond an edge is tried in the hexagon across that edge. H3 is left to judge whatever lies on an edge, or nearly.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.products.zone_counts.zoning import BORDER

_CLEAR, _LEAST_CLEAR = 1e-4, 1e-9  # of an edge's length, and in radians; both are far above H3's own float error
_BEYOND = 0.1  # of an edge's length, where the hexagon across it is looked for
_MOST_STEPS = 8


class Honeycomb:
    def __init__(
        self, corners: Sequence[Sequence[tuple[float, float]]], look_up: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> None:
        """Each hexagon's `corners` are latitudes and longitudes, anticlockwise. `look_up` is H3's own answer."""
        most = max(map(len, corners))
        rings = np.radians(
            [[(ring[at % len(ring)], ring[(at + 1) % len(ring)]) for at in range(most)] for ring in corners]
        )
        ends = np.stack(_on_sphere(rings[..., 1].ravel(), rings[..., 0].ravel()), axis=1).reshape(-1, most, 2, 3)
        start, along = ends[:, :, 0], ends[:, :, 1] - ends[:, :, 0]
        inward = np.cross(start, along)
        lengths = np.linalg.norm(inward, axis=2, keepdims=True)
        x, y, z = (start + along / 2 - _BEYOND * inward).reshape(-1, 3).T
        across = look_up(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))))
        self._inward, self._across = inward / np.maximum(lengths, 1e-300), across.reshape(-1, most)
        self._clear = max(_CLEAR * float(lengths.max()), _LEAST_CLEAR)

    def find(self, longitude: np.ndarray, latitude: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """Each point's hexagon, which must lie near its guess; or `BORDER` where that is not sure."""
        x, y, z = _on_sphere(np.radians(longitude), np.radians(latitude))
        return _walked(x, y, z, guesses, self._inward, self._across, self._clear)


def _on_sphere(longitude: np.ndarray, latitude: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    radius = np.cos(latitude)
    return radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)


@compiled
def _walked(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    guesses: np.ndarray,
    inward: np.ndarray,
    across: np.ndarray,
    clear: float,
) -> np.ndarray:
    zones = np.full(len(x), BORDER)
    for at, zone in enumerate(guesses):
        for _ in range(_MOST_STEPS):
            if zone == len(across):  # outside them all
                break
            depth, nearest = np.inf, 0
            for edge in range(inward.shape[1]):
                inside = inward[zone, edge, 0] * x[at] + inward[zone, edge, 1] * y[at] + inward[zone, edge, 2] * z[at]
                if inside < depth:
                    depth, nearest = inside, edge
            if depth > -clear:
                zones[at] = zone if depth > clear else BORDER
                break
            zone = across[zone, nearest]
    return zones
