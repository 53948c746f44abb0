"""Cloaking. Everyone is partitioned into groups without regard to who asks, so all members get the same region."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.geo.earth import Bounds
from mechanisms.lbs.anonymizer.crowd import Need, Person
from mechanisms.lbs.predictor import Predictor

# All in metres.
CELL = 250
CLEARANCE = 10  # between any member's point and the region's edge
TILE = 4_000  # larger hides a lone person in more ground, and fetches more places
LONGEST_SIDE = 2 * TILE  # people who are farther apart are not "about"
LEAST_PADDING = 500  # larger makes more queries look alike, and fetches more places
_CELLS_A_SIDE = 4  # fewer blur the outermost members' places more, and make regions larger


@dataclass(frozen=True, repr=False)
class Region:
    """All that the calls to the location server may depend on."""

    rectangle: Bounds  # on the flat map
    needs: frozenset[Need]
    fallback: bool = False


def rounded_up(value: float, least: int) -> int:
    """The first of `least`, twice that, four times that and so on that reaches `value`."""
    while least < value:
        least *= 2
    return least


def cloak(asker: Person, people: list[Person], predictor: Predictor, size: tuple[float, float]) -> Region:
    if members := _group(asker, people):
        present = np.array([_position(member) for member in members])
        ahead = np.vstack([_predicted(member, predictor) for member in members]).clip(0, size)
        for points in (np.vstack([present, ahead]), present):  # a wild prediction must not cost a group its region
            west, south, east, north = rectangle = snapped(points)
            if max(east - west, north - south) <= LONGEST_SIDE:
                return Region(rectangle, frozenset(member.need for member in members))
    tile = tile_at(*_position(asker))
    return Region(tile, frozenset(one.need for one in people if tile_at(*_position(one)) == tile), fallback=True)


def snapped(points: np.ndarray) -> Bounds:
    """The grid grows with the region, or a wide region's corner would follow its outermost member."""
    cell = rounded_up(np.ptp(points, axis=0).max() / _CELLS_A_SIDE, CELL)
    west, south = (np.floor((points.min(axis=0) - CLEARANCE) / cell) * cell).tolist()
    east, north = (np.ceil((points.max(axis=0) + CLEARANCE) / cell) * cell).tolist()
    return west, south, east, north


def grid_of(rectangle: Bounds) -> int:
    """The coarsest grid that a region lies on."""
    return math.gcd(*(round(edge) for edge in rectangle), LONGEST_SIDE)


def tile_at(east: float, north: float) -> Bounds:
    west, south = math.floor(east / TILE) * TILE, math.floor(north / TILE) * TILE
    return west, south, west + TILE, south + TILE


def _group(asker: Person, people: list[Person]) -> list[Person]:
    """Halves the crowd along its longer side for as long as each half has as many people as its largest k."""
    points, ks = np.array([_position(one) for one in people]), np.array([one.k for one in people])
    group, me = np.arange(len(people)), people.index(asker)
    while len(group) and ks[group].max() > len(group):  # a k that cannot be met must not spoil it for the others
        group = group[ks[group] <= len(group)]
    if me not in group:
        return []
    while True:
        group = group[np.argsort(points[group, np.ptp(points[group], axis=0).argmax()], kind="stable")]
        cut = _cut(ks[group])
        if cut is None:
            return [people[at] for at in group]
        group = group[:cut] if me in group[:cut] else group[cut:]


def _cut(ks: np.ndarray) -> int | None:
    """The cut nearest the middle that serves both sides. It aims at a multiple of k, which leaves no one over."""
    cuts = np.arange(1, len(ks))
    before, after = np.maximum.accumulate(ks)[:-1], np.maximum.accumulate(ks[::-1])[::-1][1:]
    cuts = cuts[(before <= cuts) & (after <= len(ks) - cuts)]
    middle = len(ks) // ks.min() // 2 * ks.min()
    return int(cuts[np.abs(cuts - middle).argmin()]) if len(cuts) else None


def _position(person: Person) -> tuple[float, float]:
    return person.track[-1].east, person.track[-1].north


def _predicted(person: Person, predictor: Predictor) -> np.ndarray:
    points = np.reshape(predictor.predict(np.array(person.track)[:, :3], person.speed, person.mode), (-1, 2))
    return np.asarray(points[np.isfinite(points).all(axis=1)])
