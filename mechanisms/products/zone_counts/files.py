"""The files of a release, and what `release.json` tells of them."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from mechanisms.products.shared.questions import write_table
from mechanisms.products.zone_counts.estimates import POOLED, Estimates, Rows
from mechanisms.products.zone_counts.hexagons import Hexagons
from mechanisms.products.zone_counts.hours import DAYS, labels
from mechanisms.products.zone_counts.options import ZoneOptions, feature
from mechanisms.products.zone_counts.zoning import Zoning
from mechanisms.schema.formulas import inert

ZONES, PRESENCE, TRIPS, MAP = "zones.csv", "presence.csv", "trips.csv", "zones.geojson"
NUMBERS = ("estimate", "low", "high")
KEYS = {ZONES: ("zone",), PRESENCE: ("zone", "days", "hours"), TRIPS: ("origin", "destination", "days", "hours")}
ALL = "all"


class Naming:
    """Zones as this buyer named and ordered them."""

    def __init__(self, options: ZoneOptions, zoning: Zoning) -> None:
        if options.polygons:
            self.shapes, names = options.polygons.shapes, options.polygons.names
        else:
            assert isinstance(zoning, Hexagons)
            names = zoning.names
            self.shapes = dict(zip(names, shapely.transform(zoning.shapes, lambda ring: ring.round(7)), strict=True))
        self.outside = "(outside)"
        while self.outside in self.shapes:
            self.outside = f"({self.outside})"
        self.names = [*names, self.outside]
        """By their number as zones."""

    @cached_property
    def ranks(self) -> np.ndarray:
        order = {name: at for at, name in enumerate([*self.shapes, self.outside])}
        return np.array([order[name] for name in self.names])


def write(estimates: Estimates, options: ZoneOptions, out: Path) -> None:
    naming, places = Naming(options, estimates.survey.zoning), len(estimates.people)
    zones = Rows.of(np.arange(places), POOLED, POOLED, estimates.people)
    zones = zones[np.r_[np.ones(places - 1, bool), estimates.is_clear[-1]]]
    for file, rows in ((ZONES, zones), (PRESENCE, estimates.presence), (TRIPS, estimates.trips)):
        ends = np.divmod(rows.place, places) if file == TRIPS else [rows.place]
        lines = _lines(rows, ends, naming, labels(options.starts), len(KEYS[file]))
        write_table(out / file, [(*KEYS[file], *NUMBERS), *lines])
    numbers = dict(zip(naming.names, _whole(estimates.people).tolist(), strict=True))
    features = [
        feature(shape, name=name, **dict(zip(NUMBERS, numbers[name], strict=True)))
        for name, shape in naming.shapes.items()
    ]
    collection = json.dumps(
        {"type": "FeatureCollection", "features": features}, separators=(",", ":"), ensure_ascii=False
    )
    (out / MAP).write_text(collection, encoding="utf-8")


def _lines(rows: Rows, ends: Sequence[np.ndarray], naming: Naming, bands: list[str], keys: int) -> Iterator[list[str]]:
    order = np.lexsort((rows.band, rows.days, *(naming.ranks[end] for end in reversed(ends))))
    names = np.array([*map(inert, naming.names)], object)
    texts = [*(names[end] for end in ends), np.array([*DAYS, ALL])[rows.days], np.array([*bands, ALL])[rows.band]]
    columns = [*texts[:keys], *_whole(rows.numbers).T.astype(str)]
    return map(list, zip(*(column[order].tolist() for column in columns), strict=True))


def _whole(numbers: np.ndarray) -> np.ndarray:
    """An interval's ends are rounded outward."""
    return np.c_[np.rint(numbers[:, 0]), np.floor(numbers[:, 1]), np.ceil(numbers[:, 2])].astype(np.int64)


def facts(estimates: Estimates, options: ZoneOptions) -> dict[str, Any]:
    survey, trips, people = estimates.survey, estimates.trips, estimates.people[:, 0]
    total = trips.total + estimates.trips_left_out
    is_timed = np.isin(np.arange(len(people)), estimates.presence.place)
    told = {
        "h3_resolution": survey.zones if isinstance(survey.zones, int) else None,
        "outside": Naming(options, survey.zoning).outside if estimates.is_clear[-1] else None,
        "trips": round(total),
        "share_of_trips_left_out": _share(estimates.trips_left_out, total),
        "share_of_trips_without_hours": _share(trips[trips.band == POOLED].total, total),
        "zones_without_hours": int(np.count_nonzero(~is_timed[:-1])),
        "share_of_people_without_hours": _share(people[:-1][~is_timed[:-1]].sum(), people[:-1].sum()),
    }
    names = {"people": "people", "presence": "presence", "pairs": "trips"}
    cut_off = {name: round(survey.parts[kind].sums.share_cut_off, 3) for kind, name in names.items()}
    return {"zone_counts": told, "shares_cut_off": cut_off}


def _share(part: float, whole: float) -> float:
    return round(float(part / whole), 3) if whole else 0.0
