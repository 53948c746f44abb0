"""Every call to the location server. This file sees regions, and never a position or a person."""

import contextlib
import queue
import random
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mechanisms.geo.earth import WORLD, Bounds, FlatMap, metres_between, padded
from mechanisms.lbs.anonymizer.cache import Sheet, distances
from mechanisms.lbs.anonymizer.crowd import REMEMBERED_SECONDS, Need
from mechanisms.lbs.anonymizer.regions import LEAST_PADDING, Region, grid_of, rounded_up, tile_at
from mechanisms.lbs.places import LocationServer, ServerUnavailable

WAITING_DECOYS = 64  # more drops fewer decoys in a burst, and sends them later
_MODELS = 256  # recent regions that decoys imitate: more makes decoys more varied
_SHIFT_CELLS = 8  # farther parts a decoy from its model, and puts more of them where nobody is


def fetch(server: LocationServer, bounds: Bounds, needs: frozenset[Need], expires: float) -> list[Sheet]:
    """Sheets that answer every need from every point within `bounds`, wherever the asker stands.

    If the server fails while the box grows for someone's nearest-n, the sheets so far still serve the others.
    """
    sheets: list[Sheet] = []
    padding = max(LEAST_PADDING, *(need.radius for need in needs))
    while needs:
        named = frozenset(need.category for need in needs if need.category is not None)
        categories = None if any(need.category is None for need in needs) else named
        bbox = padded(bounds, padding)
        try:
            sheets.append(sheet := Sheet(bbox, categories, server.fetch(bbox, categories), expires))
        except ServerUnavailable:
            if sheets:
                return sheets
            raise
        wanted = {need: _reach(need, bounds, sheet) or 4 * padding for need in needs if need.nearest and bbox != WORLD}
        needs = frozenset(need for need, reach in wanted.items() if reach > padding)
        padding = rounded_up(min((wanted[need] for need in needs), default=0), padding)
    return sheets


def _reach(need: Need, bounds: Bounds, sheet: Sheet) -> float | None:
    """No point's n-th place is farther than the centre's n-th place plus the way to the centre."""
    places = sheet.within(sheet.bounds, need.category)
    if len(places) < need.nearest:
        return None
    west, south, east, north = bounds
    centre = (south + north) / 2, (west + east) / 2
    to_corner = metres_between(*centre, np.array([south, north]), np.array([west, east])).max()
    return float(np.sort(distances(places, *centre))[need.nearest - 1] + to_corner)


class Decoys:
    """A decoy is a recent real region, with its queries, moved along the grid. It owes nothing to the hit itself."""

    def __init__(self, server: LocationServer, flat: FlatMap, clock: Callable[[], float]) -> None:
        self._server, self._flat, self._clock = server, flat, clock
        self._models: deque[tuple[float, Region]] = deque(maxlen=_MODELS)
        self._lock = threading.Lock()
        self._random = random.SystemRandom()
        self._waiting: queue.Queue[None] = queue.Queue(WAITING_DECOYS)
        self._closed = False
        threading.Thread(target=self._send_all, name="decoys", daemon=True).start()

    def imitate(self, region: Region) -> None:
        with self._lock:
            self._models.append((self._clock(), region))

    def send_one(self) -> None:
        """Never waits: when the server cannot keep up, the decoy is dropped."""
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(None)

    def forget_old(self) -> None:
        with self._lock:
            while self._models and self._models[0][0] <= self._clock() - REMEMBERED_SECONDS:
                self._models.popleft()

    def close(self) -> None:
        self._closed = True
        self.send_one()
        with self._lock:
            self._models.clear()

    def _send_all(self) -> None:
        while True:
            self._waiting.get()
            if self._closed:
                return
            self._send(self._invent())  # kept in no variable, since it resembles a real region

    def _send(self, decoy: Region) -> None:
        with contextlib.suppress(Exception):  # were this thread to end, every later call would be a real one
            fetch(self._server, self._flat.bounds(decoy.rectangle), decoy.needs, expires=0)

    def _invent(self) -> Region:
        with self._lock:
            model = self._random.choice(self._models)[1] if self._models else None
        if model is None or model.fallback:
            tile = tile_at(*(self._random.uniform(0, side) for side in self._flat.size))
            return Region(tile, model.needs if model else frozenset({Need(None, LEAST_PADDING, 0)}), fallback=True)
        west, south, east, north = model.rectangle
        cell, (width, height) = grid_of(model.rectangle), self._flat.size
        right, up = self._shift(west, east, width, cell), self._shift(south, north, height, cell)
        return replace(model, rectangle=(west + right, south + up, east + right, north + up))

    def _shift(self, low: float, high: float, side: float, cell: int) -> int:
        """Stays in the box, as real regions do."""
        back, forth = max(0, int(low // cell)), max(0, int((side - high) // cell))
        return cell * self._random.randint(-min(back, _SHIFT_CELLS), min(forth, _SHIFT_CELLS))
