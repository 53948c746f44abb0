"""What is public about the land, from a provider's files to a release's `ground.geojson`."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import shapely

from mechanisms.errors import InputError
from mechanisms.geo import polygons
from mechanisms.geo.frame import Box
from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.geo.places import Places
from mechanisms.releases.attached import MAX_BYTES, read_json
from mechanisms.schema.model import Schema

FILE = "ground.geojson"
_MOST_PLACES, _LONGEST_NAME = 2_000, 200  # in the file; more tell a reader more, and make a map heavier
_TOLERANCE = 1 / 2_000  # of the box's side, which is under a pixel of a map that fills the screen


def read_outline(file: IO[bytes]) -> shapely.Geometry:
    try:
        return polygons.outline(read_json(file.read(MAX_BYTES + 1)))
    except InputError as error:
        raise InputError(f"The outline cannot be used. {error}", "outline") from None


def ground_of(
    places: Places | None, outline: shapely.Geometry | None, towers: np.ndarray | None, edition: str = ""
) -> Ground:
    """Every record of a file with towers is at one, so they come before the places."""
    places = places or Places([])
    return Ground(places.points if towers is None else towers, outline, places, edition)


def check_ground(ground: Ground, schema: Schema) -> None:
    """Refuses what could do nothing for this data. A box that is not yet known refuses nothing."""
    if not schema.mobility:
        if ground.outline is not None:
            raise InputError("An outline is for location data, and this is a table. Leave it out.", "outline")
        return
    box = Box.of(schema)
    if not all(map(math.isfinite, vars(box).values())):
        return
    if ground.outline is not None:
        try:
            polygons.check_meet_box([ground.outline], box, "The outline")
        except InputError as error:
            raise InputError(str(error), "outline") from None
    if ground.places and not len(Ground(ground.places.points).spots(box)):
        is_swapped = len(Ground(np.fliplr(ground.places.points)).spots(box))
        raise InputError(
            f"No place in the table lies in the data's area, which is latitudes {box.south:g} to {box.north:g} and "
            f"longitudes {box.west:g} to {box.east:g}. "
            + ("Its latitudes and longitudes seem swapped. Swap them." if is_swapped else "Give places in that area."),
            "places",
        )
    if len(Ground(ground.points).spots(box)) and not len(ground.spots(box)):
        raise InputError(
            "The outline holds none of the places or towers that lie in the data's area. Correct one or the other.",
            "outline",
        )


def usable(ground: Ground, schema: Schema) -> Ground:
    """Without what misses the box, which may have been found only after the files were taken."""
    if not (ground and schema.mobility):
        return Ground(edition=ground.edition)
    box = Box.of(schema)
    if (land := ground.land(box)) is not None and not land.area:
        ground = replace(ground, outline=None)
    return ground if len(ground.spots(box)) else replace(ground, points=NO_GROUND.points)


def united(grounds: Sequence[Ground]) -> Ground:
    """For the people of several data sets. Points or outlines bind them only if every data set has its own."""
    outlines, points = [each.outline for each in grounds], [each.points for each in grounds]
    return Ground(
        np.concatenate(points) if all(map(len, points)) else NO_GROUND.points,
        None if None in outlines else shapely.union_all(outlines),
        Places([*{place for each in grounds for place in each.places.all}]),
    )


def facts_of(ground: Ground) -> dict[str, Any]:
    """For `release.json`."""
    facts = {"points": len(ground.points), "places": len(ground.places), "outline": ground.outline is not None}
    return {"ground": facts | {"edition": ground.edition}} if ground or ground.edition else {}


def write_ground(ground: Ground, schema: Schema, out: Path) -> None:
    """Towers are left out: they have no names, and a product that uses them states them itself."""
    (out / FILE).unlink(missing_ok=True)
    if ground and (features := [*_outline(ground, box := Box.of(schema)), *_places(ground.places, box)]):
        collection = {"type": "FeatureCollection", "features": features}
        (out / FILE).write_text(json.dumps(collection, separators=(",", ":")), encoding="utf-8")


def drawn_land(release: Path, box: Box) -> shapely.Geometry | None:
    """The part of the unit square inside the outline that a release has, as it was simplified for drawing."""
    features = json.loads((release / FILE).read_bytes())["features"] if (release / FILE).exists() else []
    drawn = [shapely.geometry.shape(each["geometry"]) for each in features if each["properties"]["kind"] == "outline"]
    corner, sides = _corner_and_sides(box)
    return shapely.transform(drawn[0], lambda ring: (ring - corner) / sides) if drawn else None


def _corner_and_sides(box: Box) -> tuple[np.ndarray, np.ndarray]:
    return np.array([box.west, box.south]), np.array([box.east - box.west, box.north - box.south])


def _outline(ground: Ground, box: Box) -> list[dict[str, Any]]:
    if (land := ground.land(box)) is None:
        return []
    areas = shapely.multipolygons([part for part in shapely.get_parts(shapely.get_parts(land)) if part.area])
    corner, sides = _corner_and_sides(box)
    drawn = shapely.set_precision(shapely.transform(areas.simplify(_TOLERANCE), lambda xy: corner + xy * sides), 1e-6)
    return [] if drawn.is_empty else [_feature(shapely.orient_polygons(drawn), kind="outline")]


def _places(places: Places, box: Box) -> list[dict[str, Any]]:
    """Taken evenly from south to north, and only named ones if there are any."""
    x, y = box.position(places.points[:, 1], places.points[:, 0])
    inside = [places.all[at] for at in np.flatnonzero((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1))]
    shown = [place for place in inside if place.name] or inside
    return [
        _feature(
            shapely.Point(round(box.unwrapped(place.longitude), 6), round(place.latitude, 6)),
            kind="place",
            name=(place.name or "")[:_LONGEST_NAME],
            category=(place.category or "")[:_LONGEST_NAME],
        )
        for place in shown[:: math.ceil(len(shown) / _MOST_PLACES) or 1]
    ]


def _feature(shape: shapely.Geometry, **properties: str) -> dict[str, Any]:
    return {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}
