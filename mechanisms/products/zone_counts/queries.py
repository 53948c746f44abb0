"""The one query of zone counts, and what an owner checks before answering it for another node."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.geo.traces import Traces, run_starts
from mechanisms.geo.trips import trips_of
from mechanisms.privacy.vectors import PersonSums, Sparse
from mechanisms.products.shared.group_sums import check_bounding
from mechanisms.products.zone_counts.districts import MAX_TESTS, Districts, hardest
from mechanisms.products.zone_counts.hexagons import MAX_HEXAGONS, RESOLUTIONS, Hexagons, about_how_many
from mechanisms.products.zone_counts.hours import DAYS, MAX_BANDS, MINUTES, slots_of_week
from mechanisms.products.zone_counts.packing import unpack, unpack_polygons
from mechanisms.products.zone_counts.zoning import Zoning
from mechanisms.releases.query_rules import HEAD_COUNT, Rule, Rules, need, within
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

Zones = int | str
"""An H3 resolution, or packed polygons."""
_PASSES, _TESTS_A_PASS = 32, 8
_DIGEST = ("person", "cell", "count")
_DRAWING = threading.Lock()


@lru_cache(maxsize=4)
def zoning_of(zones: Zones, box: Box) -> Zoning:
    return Hexagons(box, zones) if isinstance(zones, int) else Districts(box, unpack_polygons(zones))


@dataclass(frozen=True)
class ZoneSums(PersonSums, name="zone sums"):
    """A person adds 1 to each zone where they are seen, or their number of trips to each pair of zones.

    With `by_time`, each of those places is split into the slots of the week, and a trip is in that of its departure. A
    record's zone and slot depend on that record alone, and a trip on its own person's records. With `kept`, a person is
    still scaled by their whole vector, and dropping cells from it can only shorten it.
    """

    zones: Zones
    starts: tuple[int, ...]
    """The minutes at which the bands of the day start."""
    counted: Literal["people", "trips"]
    by_time: bool = False
    kept: str | None = None
    """The places to answer for, packed in rising order. A pair is origin × places + destination."""

    @property
    def subject(self) -> str:
        where = "people by zone" if self.counted == "people" else "trips by origin and destination"
        return where + " and time" * self.by_time

    @property
    def slots(self) -> int:
        return len(DAYS) * len(self.starts) if self.by_time else 1

    def places(self, schema: Schema) -> int:
        return int((zoning_of(self.zones, Box.of(schema)).count + 1) ** (1 if self.counted == "people" else 2))

    def size(self, schema: Schema) -> int:
        return self.slots * (self.places(schema) if self.kept is None else len(unpack(self.kept)))

    def vectors(self, partition: Partition) -> Iterator[Sparse]:
        (person, cells, counts), size = self.tallies(partition), self.size(partition.schema)
        if self.kept is not None:
            kept, (places, slots) = unpack(self.kept), np.divmod(cells, self.slots)
            at = np.searchsorted(kept, places).clip(max=len(kept) - 1)
            cells = np.where(kept[at] == places, at * self.slots + slots, size)
        yield _SomeCells(counts.astype(float), person, cells, size)

    def tallies(self, partition: Partition) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each different pair of a person and a cell among all places, with what the person adds there."""
        key = ZoneSums, self.zones, self.starts, self.counted
        found = partition.digest(key, lambda: self._by_slot(partition))
        person, cells, counts = (found[name].astype(np.int64) for name in _DIGEST)
        if not self.by_time:
            cells //= len(DAYS) * len(self.starts)
            firsts = run_starts(person, cells)
            person, cells, counts = person[firsts], cells[firsts], np.add.reduceat(counts, firsts)
        return person, cells, counts if self.counted == "trips" else np.ones_like(counts)

    def _by_slot(self, partition: Partition) -> np.ndarray:
        """All of an order's queries are answered from two of these, so it places each record once."""
        traces, zone = Traces.of(partition), _zones_of_records(partition, self.zones)
        records: slice | np.ndarray = slice(None)
        cells, slots = zone.astype(np.int64), len(DAYS) * len(self.starts)
        if self.counted == "trips":
            trips, places = trips_of(partition), zoning_of(self.zones, traces.box).count + 1
            records, cells = trips.origin, cells[trips.origin] * places + zone[trips.destination]
        cells *= slots
        cells += _slots_of_records(partition, self.starts)[records]
        bits = (self.places(partition.schema) * slots).bit_length()
        cells |= traces.person[records] << bits
        cells.sort()
        firsts = run_starts(cells)
        columns = cells[firsts] >> bits, cells[firsts] & (1 << bits) - 1, np.diff(firsts, append=len(cells))
        types = [np.min_scalar_type(each.max(initial=0)) for each in columns]
        return np.rec.fromarrays(columns, list(zip(_DIGEST, types, strict=True)))


class _SomeCells(Sparse):
    """Values in the cell past the last count toward a person's norm, and toward no sum."""

    def total(self, values: np.ndarray) -> np.ndarray:
        return super().total(values)[: self._size]


@remembered
def _zones_of_records(partition: Partition, zones: Zones) -> np.ndarray:
    traces = Traces.of(partition)
    with _DRAWING:  # or each thread would draw the raster
        zoning = zoning_of(zones, traces.box)
        _ = zoning.raster
    return zoning.zones_at(traces.x, traces.y)


@remembered
def _slots_of_records(partition: Partition, starts: tuple[int, ...]) -> np.ndarray:
    return slots_of_week(starts).take(Traces.of(partition).minute)


@lru_cache(maxsize=4)
def most_tests(polygons: str) -> tuple[int, int]:
    return hardest(unpack_polygons(polygons))


def _check(query: ZoneSums, schema: Schema) -> None:
    check_bounding(query)
    box = Box.of(schema)
    if isinstance(query.zones, int):
        within("resolution", [query.zones], 0, RESOLUTIONS[-1])
        need(about_how_many(box, query.zones) <= MAX_HEXAGONS, f"It may have at most {MAX_HEXAGONS:,} hexagons.")
    else:
        need(most_tests(query.zones)[0] <= MAX_TESTS, "Its zones are too intricate, or too many of them overlap.")
    need(1 <= len(query.starts) <= MAX_BANDS, f"It needs 1 to {MAX_BANDS} bands.")
    within("starts", query.starts, 0, MINUTES - 1)
    need(all(one < other for one, other in pairwise(query.starts)), "Its starts must be in rising order.")
    if query.kept is not None:
        kept = unpack(query.kept)
        is_known = len(kept) and kept.min() >= 0 and kept.max() < query.places(schema)
        need(bool(is_known and (np.diff(kept) > 0).all()), "It must keep some of its places, in rising order.")


def _passes(query: ZoneSums) -> int:
    return _PASSES + (0 if isinstance(query.zones, int) else most_tests(query.zones)[0] // _TESTS_A_PASS)


RULES: Rules = {**HEAD_COUNT, ZoneSums: Rule(("mobility",), _check, _passes)}
