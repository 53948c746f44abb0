"""Every call to the location server. This file sees bundles of tiles, and never a position or a person."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mechanisms.geo.earth import WORLD, Bounds, metres_between, padded
from mechanisms.geo.places import Places
from mechanisms.lbs.anonymizer.cache import Cache, Sheet, distances
from mechanisms.lbs.anonymizer.needs import Need, rounded_up
from mechanisms.lbs.anonymizer.tiles import Bundle, Tiles
from mechanisms.lbs.places import LocationServer

MOST_SHEETS, MOST_PLACES = 20_000, 1_000_000  # more answer more queries from the cache, and take more memory
_CALLS_AT_ONCE = 16  # for one bundle; fewer spare the location server, and make a large bundle wait twice
_WORTH_MERGING = 0.7  # of the box round a bundle's calls: if they cover more, one call for that box does


class Upstream:
    """Safe to call from many threads. No lock is held while the location server works."""

    def __init__(self, server: LocationServer, tiles: Tiles, clock: Callable[[], float], cache_seconds: float) -> None:
        self._server, self._tiles, self._clock, self._cache_seconds = server, tiles, clock, cache_seconds
        self.cache = Cache()
        self._served: dict[tuple[Bundle, Need], float] = {}
        self._under_way: dict[tuple[Bounds, ...], Future[list[Sheet]]] = {}
        self._lock = threading.Lock()

    def served_until(self, bundle: Bundle, need: Need, moment: float) -> float:
        """Until when the cache serves every point of the bundle. An answer past `moment` may be too early."""
        if (until := self._served.get((bundle, need), moment)) <= moment:
            cache, now = self.cache, self._clock()
            until = min(cache.covered_until(box, now) for box in self._boxes(bundle, need, cache, now))
            self._served[bundle, need] = until
        return until

    def serve(self, bundle: Bundle, need: Need, now: float, until: float) -> Cache:
        """Fetches what is missing or expires by `until`. The cache that it returns serves the bundle at `now`,
        whatever the shared one has room for. Raises `ServerUnavailable`."""
        cache = self.cache
        while True:
            boxes = self._boxes(bundle, need, cache, now)
            if all(cache.covered_until(box, now) > until for box in boxes):
                return cache
            cache = Cache([*cache.sheets, *(replace(sheet, expires=math.inf) for sheet in self._fetched(boxes))])

    def forget_old(self) -> None:
        self._keep([])
        now = self._clock()
        self._served = {wish: until for wish, until in self._served.copy().items() if until > now}

    def _keep(self, sheets: Sequence[Sheet]) -> None:
        with self._lock:
            self.cache = self.cache.renewed(sheets, self._clock(), MOST_SHEETS, MOST_PLACES)

    def _boxes(self, bundle: Bundle, need: Need, cache: Cache, now: float) -> tuple[Bounds, ...]:
        """All tiles get the padding of the neediest, or the calls would show whose need it was."""
        tiles, padding = [self._tiles.bounds(tile) for tile in bundle], need.padding
        while True:
            boxes = [padded(tile, padding) for tile in tiles]
            if not need.nearest or {*boxes} == {WORLD} or any(cache.covered_until(box, now) <= now for box in boxes):
                return _merged(boxes)
            reach = max(_reach(need, *each, cache, now) or 4 * padding for each in zip(tiles, boxes, strict=True))
            if reach <= padding:
                return _merged(boxes)
            padding = rounded_up(reach, padding)

    def _fetched(self, boxes: tuple[Bounds, ...]) -> list[Sheet]:
        """Whoever wants the same boxes meanwhile waits for the same calls."""
        with self._lock:
            is_first = boxes not in self._under_way
            outcome = self._under_way.setdefault(boxes, Future())
        if is_first:
            try:
                self._keep(sheets := self._call(boxes))
                outcome.set_result(sheets)
            except Exception as error:
                outcome.set_exception(error)
            with self._lock:
                del self._under_way[boxes]
        return outcome.result()

    def _call(self, boxes: tuple[Bounds, ...]) -> list[Sheet]:
        """All or nothing, or a server that fails one call would see from the retry whose tile it was."""
        expires = self._clock() + self._cache_seconds
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
            answers = zip(boxes, pool.map(self._server.fetch, boxes), strict=True)
            return [
                Sheet(box, Places(list({each.id: each for each in found}.values())), expires) for box, found in answers
            ]


def _reach(need: Need, tile: Bounds, box: Bounds, cache: Cache, now: float) -> float | None:
    """No point's n-th place is farther than the centre's n-th place plus the way to the centre."""
    places = cache.within(box, need.category, now)[0]
    if len(places) < need.nearest:
        return None
    west, south, east, north = tile
    centre = (south + north) / 2, (west + east) / 2
    to_corner = metres_between(*centre, np.array([south, north]), np.array([west, east])).max()
    return float(np.sort(distances(places, *centre))[need.nearest - 1] + to_corner)


def _merged(boxes: list[Bounds]) -> tuple[Bounds, ...]:
    edges = np.array(boxes)
    (west, south), (east, north) = edges[:, :2].min(axis=0).tolist(), edges[:, 2:].max(axis=0).tolist()
    covered = (edges[:, 2:] - edges[:, :2]).prod(axis=1).sum() / ((east - west) * (north - south))
    return ((west, south, east, north),) if covered >= _WORTH_MERGING else tuple(boxes)
