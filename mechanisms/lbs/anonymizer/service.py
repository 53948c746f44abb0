"""The anonymizer: check, remember, answer from the cache or cloak and fetch, and forget."""

import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import pydantic

from mechanisms.errors import InputError
from mechanisms.geo.earth import Bounds, FlatMap
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place
from mechanisms.lbs.anonymizer.cache import Cache, Sheet
from mechanisms.lbs.anonymizer.crowd import Crowd, Need, Person, Point
from mechanisms.lbs.anonymizer.messages import MAX_NEAREST, MAX_RADIUS, Answer, Ask, Query
from mechanisms.lbs.anonymizer.regions import LEAST_PADDING, cloak, rounded_up
from mechanisms.lbs.anonymizer.upstream import Decoys, fetch
from mechanisms.lbs.places import LocationServer, ServerUnavailable
from mechanisms.lbs.predictor import Predictor

CACHE_SECONDS = 300  # longer asks the location server less, and gives staler places
SWEEP_SECONDS = 5.0  # how long a position may outlive its time; shorter wakes the sweeper more often
MOST_SHEETS, MOST_PLACES = 20_000, 1_000_000  # more answer more queries from the cache, and take more memory
_LEAST_NEAREST = 8  # larger makes more queries look alike, and fetches more places
_RELEASED_AREAS = pydantic.TypeAdapter(dict[Bounds, list[Place]])


class Anonymizer:
    """Safe to call from many threads. No lock is held while the location server or the predictor works."""

    def __init__(
        self,
        server: LocationServer,
        predictor: Predictor,
        box: Box,
        k: int,
        modes: Collection[str],
        clock: Callable[[], float] = time.monotonic,
        cache_seconds: float = CACHE_SECONDS,
    ) -> None:
        self._server, self._predictor, self._box, self._k, self._modes = server, predictor, box, k, modes
        self._clock, self._cache_seconds = clock, cache_seconds
        self._flat = FlatMap(box)
        self._crowd = Crowd(predictor.known, clock)
        self._cache, self._cache_writing = Cache(), threading.Lock()
        self._decoys = Decoys(server, self._flat, clock)
        self._closed = threading.Event()
        threading.Thread(target=self._sweep, name="forgetting", daemon=True).start()

    def answer(self, ask: Ask) -> Answer:
        """Raises `InputError` before anything is remembered or sent, or `ServerUnavailable`."""
        self._check(ask)
        now = self._clock()
        point = Point(ask.time.timestamp(), *self._flat.metres(ask.position.latitude, ask.position.longitude), now)
        k = max(self._k, ask.k or 0)
        person = self._crowd.report(ask.id, Person((point,), ask.speed, ask.mode, k, _need(ask.query)))
        if (places := self._cache.answer(ask.position, ask.query, now)) is not None:
            self._decoys.send_one()
            return Answer(places, None)
        region = cloak(person, self._crowd.around(ask.id, person), self._predictor, self._flat.size)
        sheets = fetch(self._server, self._flat.bounds(region.rectangle), region.needs, now + self._cache_seconds)
        self._decoys.imitate(region)
        self._keep(sheets)
        places = Cache(sheets).answer(ask.position, ask.query, now=float("-inf"))
        if places is None:
            raise ServerUnavailable("The location server failed before enough places were found. Ask for fewer.")
        return Answer(places, region)

    def warm(self, cache_geojson: dict[str, Any], categories: Collection[str] | None) -> int:
        """Loads an `lbs-cache` release, and returns the number of its different rectangles.

        The caller vouches that its places of `categories` (None for all) are those of the location server.
        """
        try:
            areas = _RELEASED_AREAS.validate_python(
                {tuple(feature["bbox"]): feature["properties"]["places"] for feature in cache_geojson["features"]}
            )
        except (KeyError, TypeError, pydantic.ValidationError):
            raise InputError("This is not the cache.geojson of an lbs-cache release. Choose that file.") from None
        if not any(areas.values()):  # its empty lists mean "unknown", and would be served as "nothing here"
            raise InputError("This release holds no places. Order one from a data set that has a table of places.")
        complete = None if categories is None else frozenset(categories)
        # A release says nothing of who is about now, and a new table of places starts a new anonymizer, so
        # it need not expire.
        self._keep([Sheet(bounds, complete, places, math.inf) for bounds, places in areas.items()])
        return len(areas)

    def close(self) -> None:
        self._closed.set()
        self._decoys.close()
        self._crowd.clear()
        with self._cache_writing:
            self._cache = Cache()

    def _check(self, ask: Ask) -> None:
        box, position = self._box, ask.position
        if not (box.south <= position.latitude <= box.north and box.west <= position.longitude <= box.east):
            raise InputError(
                f"The position is outside the area served, which is latitude {box.south:g} to {box.north:g} and "
                f"longitude {box.west:g} to {box.east:g}. Check that the two are not swapped.",
                "position",
            )
        if self._modes and ask.mode is not None and ask.mode not in self._modes:
            raise InputError(f"The mode is not known. Use one of: {', '.join(sorted(self._modes))}.", "mode")
        if (ask.query.radius or 0) > MAX_RADIUS:
            raise InputError(f"The radius is over the limit of {MAX_RADIUS:,} metres. Ask for less.", "query")
        if (ask.query.nearest or 0) > MAX_NEAREST:
            raise InputError(
                f"The number of nearest places is over the limit of {MAX_NEAREST}. Ask for fewer.", "query"
            )

    def _keep(self, sheets: Sequence[Sheet]) -> None:
        with self._cache_writing:
            self._cache = self._cache.renewed(sheets, self._clock(), MOST_SHEETS, MOST_PLACES)

    def _sweep(self) -> None:
        while not self._closed.wait(SWEEP_SECONDS):
            self._crowd.forget_old()
            self._decoys.forget_old()
            self._keep([])


def _need(query: Query) -> Need:
    """An unusual radius or n would mark its owner from one region to the next."""
    if query.nearest:
        return Need(query.category, 0, rounded_up(query.nearest, _LEAST_NEAREST))
    return Need(query.category, rounded_up(query.radius or 0, LEAST_PADDING), 0)
