"""The anonymizer: check, remember, answer from the cache or fetch a bundle, fetch ahead, and forget."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterable

import numpy as np

from mechanisms.errors import InputError
from mechanisms.geo.earth import Bounds, FlatMap
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Places
from mechanisms.lbs.anonymizer.cache import Cache, Sheet
from mechanisms.lbs.anonymizer.crowd import Crowd, Person, Point
from mechanisms.lbs.anonymizer.messages import MAX_NEAREST, MAX_RADIUS, Answer, Ask
from mechanisms.lbs.anonymizer.needs import Need
from mechanisms.lbs.anonymizer.schedule import TICK_SECONDS, Schedule
from mechanisms.lbs.anonymizer.tiles import Bundle, Bundles, Tiles
from mechanisms.lbs.anonymizer.upstream import Upstream
from mechanisms.lbs.places import LocationServer, ServerUnavailable
from mechanisms.lbs.predictor import Predictor

CACHE_SECONDS = 300  # longer asks the location server less, and gives staler places
MOST_WAITING = 128  # queries; more ride out a longer burst of misses, and leave fewer threads for cache hits
SWEEP_SECONDS = 5.0  # how long a position may outlive its time; shorter wakes the sweeper more often


class Anonymizer:
    """Safe to call from many threads. No lock is held while the location server or the predictor works."""

    def __init__(
        self,
        server: LocationServer,
        predictor: Predictor,
        box: Box,
        k: int,
        modes: Collection[str],
        landmarks: np.ndarray,
        clock: Callable[[], float] = time.monotonic,
        cache_seconds: float = CACHE_SECONDS,
        rng: np.random.Generator | None = None,
    ) -> None:
        """`landmarks` has rows of (longitude, latitude) where people may well be. They must be public."""
        self._box, self._k, self._modes, self._clock = box, k, modes, clock
        self._flat = FlatMap(box)
        self._tiles = tiles = Tiles(self._flat, landmarks)
        self._bundles = Bundles(tiles, k)
        self._crowd = Crowd(predictor.known, clock)
        self._upstream = Upstream(server, tiles, clock, cache_seconds)
        self._schedule = Schedule(self._upstream, tiles, self._bundles, predictor, k, rng or np.random.default_rng())
        self._released = Cache()
        self._room_to_wait = threading.Semaphore(MOST_WAITING)
        self._closed = threading.Event()

    def start(self, on_fault: Callable[[Exception], None]) -> None:
        """Forgetting has a thread of its own, so that a slow location server keeps no position alive."""
        for work, seconds in ((self.forget_old, SWEEP_SECONDS), (self.fetch_ahead, TICK_SECONDS)):
            threading.Thread(target=self._repeat, args=(work, seconds, on_fault), daemon=True).start()

    def answer(self, ask: Ask) -> Answer:
        """Raises `InputError` before anything is remembered or sent, or `ServerUnavailable`."""
        self._check(ask)
        now, need = self._clock(), Need.of(ask, self._k)
        point = Point(ask.time.timestamp(), *self._flat.metres(ask.position.latitude, ask.position.longitude), now)
        self._crowd.report(ask.id, Person((point,), ask.speed, ask.mode, need))
        bundle = self._bundles.of(int(self._tiles.at(np.array([point.east, point.north]))), need.k)
        # Were it the person's own spot that missed, the server could rule out the bundle's tiles that are cached.
        cache = self._upstream.cache if self._upstream.served_until(bundle, need, now) > now else self._released
        if (places := cache.answer(ask.position, ask.query, now)) is not None:
            return Answer(places, from_cache=True)
        if not self._room_to_wait.acquire(blocking=False):
            raise ServerUnavailable(f"{MOST_WAITING} queries already wait for the location server. Try again shortly.")
        try:
            places = self._upstream.serve(bundle, need, now, until=now).answer(ask.position, ask.query, now)
        finally:
            self._room_to_wait.release()
        if places is None:
            raise ServerUnavailable("The location server's places changed while they were fetched. Ask again.")
        return Answer(places, from_cache=False, fallback=self._people_in(bundle) < max(self._k, ask.k or 0))

    def fetch_ahead(self) -> None:
        """To be called every `TICK_SECONDS`."""
        self._schedule.tick(self._crowd.everyone(), self._clock())

    def forget_old(self) -> None:
        self._crowd.forget_old()
        self._upstream.forget_old()

    def warm(self, areas: Iterable[Bounds], table: Places) -> None:
        """For a location server that is this `table`, which sees no call and never changes."""
        self._released = Cache([Sheet(area, Places(table.within(*area)), math.inf) for area in areas])

    def close(self) -> None:
        self._closed.set()
        self._crowd.clear()
        self._upstream.cache = Cache()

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

    def _people_in(self, bundle: Bundle) -> int:
        points = np.array([person.track[-1][1:3] for person in self._crowd.everyone()]).reshape(-1, 2)
        return int(np.isin(self._tiles.at(points), bundle).sum())

    def _repeat(self, work: Callable[[], None], seconds: float, on_fault: Callable[[Exception], None]) -> None:
        """On the beat, however long the work takes."""
        while not self._closed.wait(seconds - time.monotonic() % seconds):
            try:
                work()
            except Exception as error:
                on_fault(error)
