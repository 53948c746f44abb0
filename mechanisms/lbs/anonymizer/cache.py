"""Rectangles in which every place is known. A query is answered only if they cover all that could matter to it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from mechanisms.geo.earth import WORLD, Bounds, metres_between, padded
from mechanisms.geo.places import Place, Places
from mechanisms.lbs.anonymizer.messages import Found, Position, Query, folded

_NO_PLACES = Places([])
_FIRST_REACH = 250.0  # metres: longer takes fewer widenings to find the nearest, and looks at more places


@dataclass(frozen=True)
class Sheet:
    """Every place within `bounds`."""

    bounds: Bounds
    places: Places
    expires: float

    def of(self, category: str | None) -> Places:
        return self.places if category is None else self._by_category.get(category, _NO_PLACES)

    @cached_property
    def _by_category(self) -> dict[str, Places]:
        groups = defaultdict(list)
        for place in self.places.all:
            groups[folded(place.category)].append(place)
        return {category: Places(places) for category, places in groups.items()}


class Cache:
    """Never changed once made, so reading it takes no lock."""

    def __init__(self, sheets: Sequence[Sheet] = ()) -> None:
        self.sheets = sheets = sorted(sheets, key=lambda sheet: sheet.expires)
        self._edges = np.array([sheet.bounds for sheet in sheets]).reshape(-1, 4).T.copy()
        self._expires = np.array([sheet.expires for sheet in sheets])

    def renewed(self, added: Sequence[Sheet], now: float, most_sheets: int, most_places: int) -> "Cache":
        """Without what has expired or is replaced, and then without what expires soonest, until the rest fits."""
        is_live, (west, south, east, north) = self._expires > now, self._edges
        for sheet in added:
            left, bottom, right, top = sheet.bounds
            is_live &= (
                (west < left) | (south < bottom) | (east > right) | (north > top) | (self._expires > sheet.expires)
            )
        kept: list[Sheet] = []
        for sheet in sorted((*compress(self.sheets, is_live), *added), key=lambda sheet: sheet.expires)[::-1]:
            if sheet.expires > now and len(kept) < most_sheets and len(sheet.places) <= most_places:
                kept.append(sheet)
                most_places -= len(sheet.places)
        return Cache(kept)

    def answer(self, position: Position, query: Query, now: float) -> list[Found] | None:
        """What a direct query would give, or None if that cannot be known."""
        spot = (position.longitude, position.latitude) * 2
        reach = query.radius or _FIRST_REACH
        while True:
            bounds = padded(spot, reach)
            places, complete = self.within(bounds, query.category, now)
            ranked = _ranked(places, position)
            if query.nearest is None:
                return _found([pair for pair in ranked if pair[0] <= reach]) if complete else None
            ranked = ranked[: query.nearest]
            enough = len(ranked) == query.nearest
            if complete and (bounds == WORLD or (enough and ranked[-1][0] <= reach)):
                return _found(ranked)
            if not complete and not (enough and ranked[-1][0] < reach):
                return None
            reach = ranked[-1][0] if enough else 2 * reach

    def within(self, bounds: Bounds, category: str | None, now: float) -> tuple[list[Place], bool]:
        """The known places there, from the newest sheets, and whether those leave no gap. `category` is folded."""
        places = dict[str, Place]()
        for sheet, part in self._parts(bounds, now):
            if sheet is None:
                return list(places.values()), False
            for place in sheet.of(category).within(*part):
                places.setdefault(place.id, place)
        return list(places.values()), True

    def covered_until(self, bounds: Bounds, now: float) -> float:
        return min((sheet.expires if sheet else -math.inf for sheet, _ in self._parts(bounds, now)), default=math.inf)

    def _parts(self, bounds: Bounds, now: float) -> Iterator[tuple[Sheet | None, Bounds]]:
        """Pieces of `bounds`, each with the newest sheet that holds it. Those that none holds come last."""
        west, south, east, north = self._edges
        touching = (west < bounds[2]) & (south < bounds[3]) & (east > bounds[0]) & (north > bounds[1])
        gaps = [bounds]
        for at in (touching & (self._expires > now)).nonzero()[0][::-1].tolist():
            sheet, left = self.sheets[at], []
            for gap in gaps:
                if overlap := _overlap(gap, sheet.bounds):
                    yield sheet, overlap
                    left += _around(overlap, gap)
                else:
                    left.append(gap)
            if not (gaps := left):
                return
        yield from ((None, gap) for gap in gaps)


def _overlap(one: Bounds, other: Bounds) -> Bounds | None:
    west, south = max(one[0], other[0]), max(one[1], other[1])
    east, north = min(one[2], other[2]), min(one[3], other[3])
    return (west, south, east, north) if west < east and south < north else None


def _around(inner: Bounds, outer: Bounds) -> list[Bounds]:
    west, south, east, north = outer
    sides = [
        (west, south, inner[0], north),
        (inner[2], south, east, north),
        (inner[0], south, inner[2], inner[1]),
        (inner[0], inner[3], inner[2], north),
    ]
    return [side for side in sides if side[0] < side[2] and side[1] < side[3]]


def distances(places: list[Place], latitude: float, longitude: float) -> np.ndarray:
    latitudes, longitudes = np.array([p.latitude for p in places]), np.array([p.longitude for p in places])
    return metres_between(latitude, longitude, latitudes, longitudes)


def _ranked(places: list[Place], position: Position) -> list[tuple[float, Place]]:
    metres = distances(places, position.latitude, position.longitude).tolist()
    return sorted(zip(metres, places, strict=True), key=lambda pair: (pair[0], pair[1].id))


def _found(ranked: list[tuple[float, Place]]) -> list[Found]:
    return [Found(p.id, p.name, p.category, p.latitude, p.longitude, metres) for metres, p in ranked]
