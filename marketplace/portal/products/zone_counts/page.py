"""What the page of a `zone-counts` release draws and says, read from the release's own files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.intervals import Interval
from mechanisms.products.zone_counts.files import ALL, PRESENCE, TRIPS, ZONES

_MOST_ROWS = 1_000_000  # far above what the product writes, but a peer's file may hold anything


class When(NamedTuple):
    days: str
    hours: str

    def __str__(self) -> str:
        if self.days == ALL:
            return "All time"
        return f"{self.days.capitalize()}, {'all day' if self.hours == ALL else self.hours.replace('-', '–')}"

    @property
    def wider(self) -> set["When"]:
        """The longer times that it is part of."""
        return {When(self.days, ALL), _ALWAYS} - {self}


_ALWAYS = When(ALL, ALL)


def context(files: OwnedFiles) -> dict[str, Any]:
    """Zones go by their place in zones.csv, which is their place in zones.geojson, with the outside last."""
    zones, presence, trips = (files.rows(name, _MOST_ROWS)[1:] for name in (ZONES, PRESENCE, TRIPS))
    number = {name: at for at, (name, *_) in enumerate(zones)}
    people: dict[When, dict[int, list[int]]] = defaultdict(dict)
    people[_ALWAYS] = {at: _figures(row) for at, row in enumerate(zones)}
    for row in presence:
        people[When(*row[1:3])][number[row[0]]] = _figures(row)
    flows: dict[When, list[list[int]]] = defaultdict(list)
    for row in trips:
        flows[When(*row[2:4])].append([number[row[0]], number[row[1]], *_figures(row)])
    told = files.release.manifest["zone_counts"]
    times = _times(people, flows)
    return {
        "told": told,
        "times": [{"name": str(when), "is_band": when.hours != ALL} | _during(when, people, flows) for when in times],
        "outside": _outside(number[told["outside"]], people[_ALWAYS], flows.values(), told)
        if told["outside"]
        else None,
    }


def _figures(row: list[str]) -> list[int]:
    return [int(cell) for cell in row[-3:]]


def _times(people: Iterable[When], flows: Iterable[When]) -> list[When]:
    """A whole day is offered only for trips, since a person may be in several of its bands."""
    times = {*people, *flows, *(When(when.days, ALL) for when in flows)}
    return sorted(times, key=lambda when: (when.days, when.hours != ALL, when.hours))


def _during(when: When, people: dict[When, dict[int, list[int]]], flows: dict[When, list[list[int]]]) -> dict[str, Any]:
    """The ends of intervals are added too, which is wide enough however the rows' errors are related."""
    sums: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0, 0])
    for part in (part for part in flows if part == when or when in part.wider):
        for origin, destination, *figures in flows[part]:
            sums[origin, destination] = [a + b for a, b in zip(sums[origin, destination], figures, strict=True)]
    return {
        "people": people.get(when, {}),
        "flows": sorted(([*pair, *figures] for pair, figures in sums.items()), key=lambda flow: -flow[2]),
        "pooled": sum(flow[2] for wider in when.wider for flow in flows.get(wider, [])),
    }


def _outside(
    zone: int, people: dict[int, list[int]], flows: Iterable[list[list[int]]], told: dict[str, Any]
) -> dict[str, Any]:
    trips = sum(flow[2] for rows in flows for flow in rows if zone in flow[:2])
    estimate, low, high = people[zone]
    return {"people": Interval(estimate, low, high), "share_of_trips": trips / max(told["trips"], trips, 1)}
