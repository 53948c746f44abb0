"""Released zone counts beside the exact ones."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.products.zone_counts.files import ALL, KEYS, PRESENCE, TRIPS, ZONES, Naming
from mechanisms.products.zone_counts.hours import DAYS
from mechanisms.products.zone_counts.options import ZoneOptions
from mechanisms.products.zone_counts.queries import ZoneSums, zoning_of
from mechanisms.releases.fidelity import Figure, RawData, Report, misplaced
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.formulas import inert

Key = tuple[str, ...]
_FLOW_ERROR = (
    "The share of trips that are missing or between the wrong zones. Trips that were left out count, and where they "
    "are many they make most of it."
)


def compare(real: RawData, release: Path) -> Report:
    manifest = read_manifest(release).to_json()
    options = ZoneOptions.model_validate(manifest["options"])
    zones = options.polygons.packed if options.polygons else manifest["zone_counts"]["h3_resolution"]
    names = [*map(inert, Naming(options, zoning_of(zones, Box.of(real.schema))).names)]
    timed = ZoneSums(zones, options.starts, "people", by_time=True)
    queries = {ZONES: replace(timed, by_time=False), PRESENCE: timed, TRIPS: replace(timed, counted="trips")}
    exact = {file: _exact(real, query, names, options.hours) for file, query in queries.items()}
    rows = {file: dict(_rows(release / file)) for file in KEYS}
    held = [low <= exact[file][key] <= high for file in KEYS for key, (_, low, high) in rows[file].items()]
    flows, shown = Counter({key[:2]: trips for key, trips in exact[TRIPS].items() if key[2] == ALL}), Counter[Key]()
    for key, (estimate, _, _) in rows[TRIPS].items():
        shown[key[:2]] += estimate
    people = Counter({key: estimate for key, (estimate, _, _) in rows[ZONES].items()})
    left_out = sum(trips for pair, trips in flows.items() if pair not in shown) / max(flows.total(), 1)
    figures = [
        ("Intervals that hold", np.mean(held), "The share that hold the exact count. 95% is right."),
        ("Error in people by zone", _misplaced(exact[ZONES], people), "The share that are in the wrong zone."),
        ("Flow error", _misplaced(flows, shown), _FLOW_ERROR),
        ("Trips left out", left_out, "The share of real trips whose pair of zones has no row in trips.csv."),
        ("Trips shown", shown.total() / max(flows.total(), 1), "The sum of trips.csv, as a share of the real trips."),
    ]
    return Report(figures=[Figure(name=name, value=value, explanation=words) for name, value, words in figures])


def _exact(real: RawData, query: ZoneSums, names: list[str], bands: list[str]) -> Counter[Key]:
    """By the keys of a file's rows. Trips are also under the keys of pooled rows."""
    cells, counts = np.zeros((2, 0), np.int64)
    for _, more, added in real.each(query.tallies):
        cells, at = np.unique(np.r_[cells, more], return_inverse=True)
        counts = np.bincount(at, np.r_[counts, added]).astype(np.int64)
    exact = Counter[Key]()
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        place, slot = divmod(cell, query.slots)
        days, band = DAYS[slot // len(bands)], bands[slot % len(bands)]
        if query.counted == "people":
            exact[(names[place], days, band) if query.by_time else (names[place],)] += count
            continue
        for time in ((days, band), (days, ALL), (ALL, ALL)):
            exact[names[place // len(names)], names[place % len(names)], *time] += count
    return exact


def _rows(file: Path) -> Iterator[tuple[Key, list[int]]]:
    with file.open(encoding="utf-8", newline="") as text:
        for row in list(csv.reader(text))[1:]:
            yield tuple(row[:-3]), [*map(int, row[-3:])]


def _misplaced(real: Counter[Key], released: Counter[Key]) -> float:
    keys = sorted({*real, *released})
    return misplaced(*(np.array([counts[key] for key in keys], float) for counts in (real, released)))
