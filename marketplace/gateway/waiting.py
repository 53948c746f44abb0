"""A query that waits for a location server holds a thread, so only so many may, and cache hits keep the rest."""

import threading

from mechanisms.geo.earth import Bounds
from mechanisms.geo.places import Place
from mechanisms.lbs.places import LocationServer, ServerUnavailable

MOST_CALLS = 64  # of one gateway at once: more rides out a longer burst of misses, and leaves others fewer threads


class LimitedServer:
    def __init__(self, server: LocationServer) -> None:
        self._server = server
        self._room = threading.Semaphore(MOST_CALLS)

    def fetch(self, bbox: Bounds, categories: frozenset[str] | None) -> list[Place]:
        if not self._room.acquire(blocking=False):
            raise ServerUnavailable(f"The location server has yet to answer {MOST_CALLS} calls. Try again shortly.")
        try:
            return self._server.fetch(bbox, categories)
        finally:
            self._room.release()
