"""The location server, which is not trusted with positions."""

from typing import Protocol

from mechanisms.geo.earth import Bounds
from mechanisms.lbs.places import Place, Places


class ServerUnavailable(Exception):
    """The location server gave no complete answer. The message is for users, and holds no coordinates."""


class LocationServer(Protocol):
    def fetch(self, bbox: Bounds, categories: frozenset[str] | None) -> list[Place]:
        """Every place of those categories (None for all) in the box, edges included, or `ServerUnavailable`."""


class TableServer:
    def __init__(self, places: Places) -> None:
        self._places = places

    def fetch(self, bbox: Bounds, categories: frozenset[str] | None) -> list[Place]:
        return [place for place in self._places.within(*bbox) if categories is None or place.category in categories]
