"""The file of a cache release."""

from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.format_versions import save_in_parts
from mechanisms.geo.frame import HOURS, Box, polygon
from mechanisms.products.lbs_cache.demand import Demand

FILE = "cache.geojson"


def write_cache(demand: Demand, k: int, out: Path) -> None:
    box, hours = Box.of(demand.schema), HOURS // len(demand.people)
    rectangles = box.degrees(demand.rectangles)

    def feature(slot: int, cell: int) -> dict[str, Any]:
        sides, people = rectangles[cell], round(demand.people[slot, cell])
        places = [place.to_json() for place in demand.places.within(*sides)]
        properties = {"from_hour": slot * hours, "to_hour": (slot + 1) * hours, "demand": people, "places": places}
        return {"type": "Feature", "bbox": sides, "geometry": polygon(*sides), "properties": properties}

    extent = [box.west, box.south, box.east, box.north]
    head = {"type": "FeatureCollection", "bbox": extent, "timezone": demand.schema.zone.key}
    save_in_parts(out / FILE, head, "features", starmap(feature, np.argwhere(demand.people >= k).tolist()))
