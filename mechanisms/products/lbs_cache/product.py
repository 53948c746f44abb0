"""`lbs-cache`, as the registry knows it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from mechanisms import format_versions
from mechanisms.geo.frame import HOURS, Box, polygon
from mechanisms.lbs.places import read_places
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.lbs_cache.demand import Demand, measure_demand, plan
from mechanisms.products.shared.head_count import check_k
from mechanisms.releases.contract import ExpectedError, Options, Product
from mechanisms.schema.model import Schema

FILE = "cache.geojson"
DEFAULT_K = 4
_BUSY_AREA = 0.05  # the share of all people in one; noise as large as that hides it


class CacheOptions(Options):
    k: int = pydantic.Field(
        DEFAULT_K,
        ge=1,
        le=1_000_000,
        title="Least demand (k)",
        description="The fewest people for whom an area is cached.",
    )


def _fit(curator: Curator, schema: Schema, budget: Budget, options: CacheOptions, rng: np.random.Generator) -> Demand:
    return measure_demand(curator, schema, budget, options.k)


def _write(demand: Demand, options: CacheOptions, rng: np.random.Generator, out: Path) -> None:
    box, hours = Box.of(demand.schema), HOURS // len(demand.people)
    rectangles, features = box.degrees(demand.rectangles), []
    for slot, cell in np.argwhere(demand.people >= options.k).tolist():
        times = {"from_hour": slot * hours, "to_hour": (slot + 1) * hours}
        features.append(
            {
                "type": "Feature",
                "bbox": rectangles[cell],
                "geometry": polygon(*rectangles[cell]),
                "properties": times | {"demand": round(demand.people[slot, cell]), "places": []},
            }
        )
    extent = [box.west, box.south, box.east, box.north]
    _save({"type": "FeatureCollection", "bbox": extent, "timezone": demand.schema.zone.key}, features, out)


def _add_places(out: Path, file: Path) -> None:
    """Places are public, so this reads no one's data."""
    cache, places = json.loads((out / FILE).read_bytes()), read_places(file)

    def filled(feature: dict[str, Any]) -> dict[str, Any]:
        inside = [place.to_json() for place in places.within(*feature["bbox"])]
        return feature | {"properties": feature["properties"] | {"places": inside}}

    _save(cache, map(filled, cache.pop("features")), out)


def _save(cache: dict[str, Any], features: Iterable[dict[str, Any]], out: Path) -> None:
    format_versions.save_in_parts(out / FILE, cache, "features", features)


def _check_order(schema: Schema, budget: Budget, people: int, options: CacheOptions) -> None:
    check_k(options.k, people, DEFAULT_K, "the cache would be empty")


def _expected_error(schema: Schema, budget: Budget, people: int, options: CacheOptions) -> ExpectedError:
    slots, (_, for_cells, _) = plan(budget, people)
    error = Noise.bought(for_cells, ONE_PERSON).deviation
    explanation = (
        f"Noise may move an area's demand by about {error:,.0f} people. The day is cut into about {slots} slots."
    )
    return ExpectedError("demand error in people", round(error, 1), explanation, error >= _BUSY_AREA * people)


LBS_CACHE = Product(
    name="lbs-cache",
    title="Location-service cache",
    summary="The busy areas at each time of day, with their public places, to warm a location service's cache.",
    takes=("mobility",),
    options=CacheOptions,
    fit=_fit,
    write=_write,
    expected_error=_expected_error,
    check_order=_check_order,
    add_places=_add_places,
)
