"""Public places, such as shops and stations."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Place:
    id: str
    name: str
    category: str
    latitude: float
    longitude: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Places:
    def __init__(self, places: list[Place]) -> None:
        self.all = sorted(places, key=lambda place: (place.latitude, place.longitude, place.id))
        self.points = np.array([(place.longitude, place.latitude) for place in self.all]).reshape(-1, 2)
        self._longitudes, self._latitudes = self.points.T.copy()

    def __len__(self) -> int:
        return len(self.all)

    def within(self, west: float, south: float, east: float, north: float) -> list[Place]:
        """Edges included."""
        first, stop = self._latitudes.searchsorted(south), self._latitudes.searchsorted(north, side="right")
        band = self._longitudes[first:stop]
        return [self.all[at] for at in (first + ((west <= band) & (band <= east)).nonzero()[0]).tolist()]
