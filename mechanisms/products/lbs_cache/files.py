"""The file of a cache release."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.format_versions import save_in_parts
from mechanisms.geo.frame import HOURS, Box, polygon
from mechanisms.lbs.places import read_places
from mechanisms.products.lbs_cache.demand import Demand

FILE = "cache.geojson"


def write_cache(demand: Demand, k: int, out: Path) -> None:
    box, hours = Box.of(demand.schema), HOURS // len(demand.people)
    rectangles, features = box.degrees(demand.rectangles), []
    for slot, cell in np.argwhere(demand.people >= k).tolist():
        sides, people = rectangles[cell], round(demand.people[slot, cell])
        properties = {"from_hour": slot * hours, "to_hour": (slot + 1) * hours, "demand": people, "places": []}
        features.append({"type": "Feature", "bbox": sides, "geometry": polygon(*sides), "properties": properties})
    extent = [box.west, box.south, box.east, box.north]
    head = {"type": "FeatureCollection", "bbox": extent, "timezone": demand.schema.zone.key}
    save_in_parts(out / FILE, head, "features", features)


def add_places(out: Path, file: Path) -> None:
    """Places are public, so this reads no one's data."""
    cache, places = json.loads((out / FILE).read_bytes()), read_places(file)

    def filled(feature: dict[str, Any]) -> dict[str, Any]:
        inside = [place.to_json() for place in places.within(*feature["bbox"])]
        return feature | {"properties": feature["properties"] | {"places": inside}}

    save_in_parts(out / FILE, cache, "features", map(filled, cache.pop("features")))
