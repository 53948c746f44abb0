"""Fixed tiles, and the bundles in which they are fetched. Both follow from the box, k and public places alone."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from mechanisms.geo.earth import Bounds, FlatMap

TILE_METRES = 2_000  # larger hides a person in more ground, and each call then brings more places
_MOST_DRAWN = 2_000  # bundles that one shuffle gives; more find the last stale one more surely

Bundle = tuple[int, ...]


class Tiles:
    """Numbered by rows from the south-west corner. A tile is plausible if a public landmark lies in it."""

    def __init__(self, flat: FlatMap, landmarks: np.ndarray) -> None:
        """`landmarks` has rows of (longitude, latitude)."""
        self._flat = flat
        self.columns, self.rows = (max(round(side / TILE_METRES), 1) for side in flat.size)
        self._sides = np.divide(flat.size, (self.columns, self.rows))
        points = np.column_stack(flat.metres(landmarks[:, 1], landmarks[:, 0]))
        inside = ((points >= 0) & (points <= flat.size)).all(axis=1)
        self.plausible, self.landmarks = np.unique(self.at(points[inside]), return_counts=True)

    def at(self, points: np.ndarray) -> np.ndarray:
        """For (east, north) along the last axis. A point beyond the box is in the nearest tile."""
        cells = np.clip(points // self._sides, 0, (self.columns - 1, self.rows - 1)).astype(np.int64)
        return np.asarray(cells[..., 1] * self.columns + cells[..., 0])

    def bounds(self, tile: int) -> Bounds:
        row, column = divmod(tile, self.columns)
        west, south, east, north = (np.array([[column, row], [column + 1, row + 1]]) * self._sides).ravel().tolist()
        return self._flat.bounds((west, south, east, north))


class Bundles:
    """A partition of the tiles. Each tile of a bundle causes the same calls, so repeating them shows nothing more.

    A plausible tile is bundled with at least k - 1 plausible ones, and any other with as many of its own kind.
    They lie on a lattice, so that when someone crosses into the next tile, most others have such a neighbour too.
    """

    def __init__(self, tiles: Tiles, k: int) -> None:
        self._tiles, self._k = tiles, k
        across = min(math.ceil(math.sqrt(k * tiles.columns / tiles.rows)), tiles.columns, k)
        up = min(math.ceil(k / across), tiles.rows)
        self._period = max(tiles.columns // math.ceil(k / up), 1), tiles.rows // up
        self._listed: dict[int, Bundle] = {}
        plausible = tiles.plausible.tolist()
        if len(plausible) >= k:
            self._plausible = _bundled(tiles.plausible, tiles.columns, k)
        else:
            filled = [*dict.fromkeys([*plausible, *(each for tile in plausible for each in self._unlisted(tile))])]
            self._plausible = [tuple(sorted(filled[:k]))] if filled else []
        landmarks = dict(zip(plausible, tiles.landmarks.tolist(), strict=True))
        self._weights = np.array([sum(landmarks.get(tile, 0) for tile in bundle) for bundle in self._plausible])
        self._listed = {tile: bundle for bundle in self._plausible for tile in bundle}
        self._take_in_strays(k)
        self._wider = lru_cache(_MOST_DRAWN)(self._widened)  # every query with a higher k asks for one

    def of(self, tile: int, k: int) -> Bundle:
        """For a higher k it is a union of usual bundles, so that someone who asks both ways is not in their overlap."""
        bundle = self._listed.get(tile) or self._unlisted(tile)
        return bundle if k <= self._k else self._wider(bundle, k)

    def shuffled(self, rng: np.random.Generator, k: int) -> Iterator[Bundle]:
        """The plausible ones, or all if there are no landmarks. Those with more landmarks tend to come first."""
        if self._plausible:
            order = np.argsort(rng.exponential(1 / self._weights))[:_MOST_DRAWN]
            return (self.of(self._plausible[at][0], k) for at in order.tolist())
        count = math.prod(self._period)
        return (self.of(self._first_of(at), k) for at in rng.choice(count, min(count, _MOST_DRAWN), False).tolist())

    def _widened(self, bundle: Bundle, k: int) -> Bundle:
        """The row of all bundles is cut after the plausible ones, and then halved while both halves have k tiles."""
        listed, before = self._row
        at = listed[bundle] if bundle in listed else len(listed) + self._lattice(bundle[0])
        low, high, cut = 0, len(before) - 1, max(len(self._plausible), int(np.searchsorted(before, k)))
        while cut < high and min(before[cut] - before[low], before[high] - before[cut]) >= k:
            low, high = (low, cut) if at < cut else (cut, high)
            cut = int(np.searchsorted(before, (before[low] + before[high]) / 2))
        lattices = range(max(low - len(listed), 0), high - len(listed))
        bundles = [*listed][low:high] + [self._unlisted(self._first_of(lattice)) for lattice in lattices]
        return tuple(sorted(tile for each in bundles for tile in each))

    @cached_property
    def _row(self) -> tuple[dict[Bundle, int], np.ndarray]:
        """Each listed bundle's place in a row that goes on with the lattices, and the tiles before each place."""
        listed = dict.fromkeys([*self._plausible, *self._listed.values()])
        (across, up), tiles = self._period, self._tiles
        sizes = np.outer(
            np.bincount(np.arange(tiles.rows) % up), np.bincount(np.arange(tiles.columns) % across)
        ).ravel()
        np.subtract.at(sizes, np.array([*map(self._lattice, self._listed)], np.int64), 1)
        return {bundle: at for at, bundle in enumerate(listed)}, np.cumsum([0, *map(len, listed), *sizes.tolist()])

    def _lattice(self, tile: int) -> int:
        (across, up), (row, column) = self._period, divmod(tile, self._tiles.columns)
        return row % up * across + column % across

    def _first_of(self, lattice: int) -> int:
        row, column = divmod(lattice, self._period[0])
        return row * self._tiles.columns + column

    def _unlisted(self, tile: int) -> Bundle:
        """These are worked out when needed, since a continent has millions."""
        (across, up), (row, column), tiles = self._period, divmod(tile, self._tiles.columns), self._tiles
        rows, columns = range(row % up, tiles.rows, up), range(column % across, tiles.columns, across)
        return tuple(each for y in rows for x in columns if (each := y * tiles.columns + x) not in self._listed)

    def _take_in_strays(self, k: int) -> None:
        """Where landmarks leave fewer than k tiles of a lattice, such tiles are bundled with each other.
        If even together they are too few, they join the last plausible bundle."""
        lattices = {self._unlisted(tile) for tile in self._listed}
        strays = sorted(tile for lattice in lattices if len(lattice) < k for tile in lattice)
        if len(strays) >= k:
            bundles = _bundled(np.array(strays), self._tiles.columns, k)
        elif strays:
            bundles = self._plausible[-1:] = [tuple(sorted((*self._plausible[-1], *strays)))]
        else:
            return
        self._listed |= {tile: bundle for bundle in bundles for tile in bundle}


def _bundled(tiles: np.ndarray, columns: int, k: int) -> list[Bundle]:
    """Each lattice is cut in bundles of k or more. One with fewer is joined to the next such."""
    y, x = np.divmod(tiles, columns)
    lattices = max(len(tiles) // (k + 1), 1)  # one tile to spare, since lattices do not come out even
    across = int(np.clip(round(math.sqrt(lattices * (x.std() + 0.3) / (y.std() + 0.3))), 1, lattices))
    lattice = y % (lattices // across) * across + x % across
    order = np.argsort(lattice, kind="stable")
    bundles, left = list[Bundle](), list[int]()
    for members in np.split(tiles[order], np.flatnonzero(np.diff(lattice[order])) + 1):
        if len(members) >= k:
            bundles += [tuple(part.tolist()) for part in np.array_split(members, len(members) // k)]
        elif len(left := left + members.tolist()) >= k:
            bundles.append(tuple(left))
            left = []
    return [*bundles[:-1], (*bundles[-1], *left)]
