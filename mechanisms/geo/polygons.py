"""Reads a user's GeoJSON polygons, in degrees of longitude and latitude. All that is wrong raises `InputError`."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import shapely

from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.wording import listed, printable, quoted

MAX_ZONES = 2_000
MAX_VERTICES = 500_000
MAX_NAME = 200
_MOST_NAME_KEYS = 200
_NAME_KEYS = (
    r".*(name|nombre).*|nom|nome|naam|.*nm|label|title",
    r"zone|zona|district|borough|ward|region|neighbou?rhood",
    r".*(id|code|cd|number)\d*",
)
"""Where a file has no `name`, these are tried in turn for a property that tells its features apart."""
_IN_DEGREES = "Export it as GeoJSON in WGS 84 (EPSG:4326)."


def named_polygons(given: Any) -> dict[str, shapely.Geometry]:
    """In the file's order. `given` is GeoJSON, parsed or as text."""
    features = _features(given)
    if len(features) > MAX_ZONES:
        raise InputError(f"There are {len(features):,} zones, and the most is {MAX_ZONES:,}. Merge or remove some.")
    names = _names(features)
    return dict(zip(names, _shapes(features, [f"Zone {quoted(name)}" for name in names]), strict=True))


def outline(given: Any) -> shapely.Geometry:
    """All the polygons as one. They need no names."""
    features = _features(given)
    if len(features) > MAX_ZONES:
        raise InputError(f"It has {len(features):,} features, and the most is {MAX_ZONES:,}. Merge them into one.")
    names = [_as_name(_properties(feature).get("name")) for feature in features]
    subjects = [f"Feature {quoted(name) if name else at}" for at, name in enumerate(names, start=1)]
    return shapely.union_all(_shapes(features, subjects))


def check_meet_box(shapes: Sequence[shapely.Geometry], box: Box, subject: str) -> None:
    """Refuses shapes of which none lies in the box. `subject` starts the sentence, and takes a singular verb."""
    boxes = shapely.multipolygons(
        [shapely.box(box.west + turn, box.south, box.east + turn, box.north) for turn in (0, -360)]
    )
    if shapely.intersects(boxes, shapes).any():
        return
    if shapely.intersects(boxes, shapely.transform(shapes, np.fliplr)).any():
        raise InputError(f"{subject} has its latitudes first. Swap the axes: GeoJSON has [longitude, latitude].")
    raise InputError(
        f"{subject} lies outside the data's area, which is latitudes {box.south:g} to {box.north:g} and longitudes "
        f"{box.west:g} to {box.east:g}. Give polygons in that area."
    )


def _features(given: Any) -> list[Mapping[str, Any]]:
    if isinstance(given, str | bytes):
        try:
            given = json.loads(given.removeprefix("\ufeff") if isinstance(given, str) else given)
        except (ValueError, RecursionError):
            raise InputError(f"This is not JSON. {_IN_DEGREES}") from None
    if isinstance(given, Mapping):
        is_bare = "coordinates" in given or "geometries" in given
        lone = {"geometry": given, "properties": {"name": given.get("name", "zone")}} if is_bare else given
        given = given.get("features", [lone] if "geometry" in lone else None)
    if not isinstance(given, list | tuple) or not all(isinstance(feature, Mapping) for feature in given):
        raise InputError(f"This is not a GeoJSON FeatureCollection, Feature or polygon. {_IN_DEGREES}")
    if not given:
        raise InputError("The GeoJSON has no features. Give at least one polygon.")
    return list(given)


def _properties(feature: Mapping[str, Any]) -> dict[str, Any]:
    """By their keys in lower case. A key that already is so wins."""
    found = feature.get("properties")
    own = sorted(found.items(), key=lambda pair: str(pair[0]).islower()) if isinstance(found, Mapping) else []
    return {key: feature[key] for key in ("id", "name") if key in feature} | {str(k).lower(): v for k, v in own}


def _as_name(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def _names(features: Sequence[Mapping[str, Any]]) -> list[str]:
    properties = [_properties(feature) for feature in features]

    def under(key: str) -> list[str]:
        return [_as_name(each.get(key)) for each in properties]

    names = under("name")
    if not any(names):
        keys = sorted(key for key in properties[0] if len(key) <= MAX_NAME)[:_MOST_NAME_KEYS]
        others = (under(key) for pattern in _NAME_KEYS for key in keys if re.fullmatch(pattern, key))
        names = next((each for each in others if all(each) and len(set(each)) == len(each)), names)
    first: dict[str, int] = {}
    for number, name in enumerate(names, start=1):
        if not name:
            keys = [*properties[number - 1]]
            has = f" Its properties are {listed(keys)}." if keys else ""
            raise InputError(f'Zone {number} has no name.{has} Give each feature a property "name".')
        if len(name) > MAX_NAME or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", name):
            raise InputError(f"Zone {quoted(name)} needs a name of at most {MAX_NAME} printable characters. Rename it.")
        if first.setdefault(name, number) != number:
            raise InputError(
                f"Zones {first[name]} and {number} are both named {quoted(name)}. "
                "Rename one, or merge them into one MultiPolygon."
            )
    return names


def _shapes(features: Sequence[Mapping[str, Any]], subjects: Sequence[str]) -> list[shapely.Geometry]:
    parts = [_parts(feature.get("geometry"), subject) for feature, subject in zip(features, subjects, strict=True)]
    sizes = [sum(map(len, chain.from_iterable(each))) for each in parts]
    if sum(sizes) > MAX_VERTICES:
        raise InputError(
            f"The polygons have {sum(sizes):,} vertices, and the most is {MAX_VERTICES:,}. "
            f"{subjects[sizes.index(max(sizes))]} has {max(sizes):,} of them. Simplify the polygons."
        )
    return [_shape(each, subject) for each, subject in zip(parts, subjects, strict=True)]


def _parts(geometry: Any, subject: str, is_member: bool = False) -> list[Any]:
    """Polygons, each a list of rings."""
    if not isinstance(geometry, Mapping):
        raise InputError(f"{subject} has no geometry. Give it a polygon, or remove it.")
    kind, coordinates = geometry.get("type"), geometry.get("coordinates")
    if kind == "GeometryCollection" and not is_member and _is_filled(geometry.get("geometries")):
        return [part for member in geometry["geometries"] for part in _parts(member, subject, is_member=True)]
    if kind not in ("Polygon", "MultiPolygon"):
        raise InputError(f"{subject} is a {printable(str(kind))}, which has no area. Give a Polygon or MultiPolygon.")
    parts: Any = [coordinates] if kind == "Polygon" else coordinates
    if not (_is_filled(parts) and all(_is_filled(part) and all(map(_is_filled, part)) for part in parts)):
        raise InputError(f"{subject} has empty or misshapen coordinates. {_IN_DEGREES}")
    return list(parts)


def _is_filled(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) > 0


def _shape(parts: Sequence[Any], subject: str) -> shapely.Geometry:
    rings = [[_ring(ring, subject) for ring in part] for part in parts]
    polygons = [shapely.Polygon(shell, holes) for shell, *holes in rings]
    shape = polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)
    if not shape.is_valid:
        cause, _, place = shapely.is_valid_reason(shape).rstrip("]").partition("[")
        raise InputError(
            f"{subject} is not a valid polygon: {cause.lower()} at {place.replace(' ', ', ')}. "
            "Repair it, as with Fix geometries in QGIS or make_valid in GeoPandas."
        )
    return shape


def _ring(positions: Sequence[Any], subject: str) -> np.ndarray:
    try:
        ring = np.array([(position[0], position[1]) for position in positions])
    except (TypeError, LookupError, ValueError):
        ring = np.empty(0)
    if ring.ndim != 2 or ring.dtype.kind not in "if" or not np.isfinite(ring).all():
        raise InputError(f"{subject} has a position that is not [longitude, latitude] in numbers. {_IN_DEGREES}")
    ring = ring.astype(float)
    if len(ring) - (ring[0] == ring[-1]).all() < 3:
        raise InputError(f"{subject} is not a valid polygon: a ring has under three corners. Repair or remove it.")
    across, up = np.abs(ring).max(axis=0)
    if across <= 90 < up <= 180:
        raise InputError(f"{subject} has its latitudes first. Swap the axes: GeoJSON has [longitude, latitude].")
    if across > 360 or up > 90:  # a polygon may run on past 180°
        x, y = ring[np.abs(ring).max(axis=1).argmax()]
        raise InputError(f"{subject} seems projected, since [{x:.0f}, {y:.0f}] is not in degrees. {_IN_DEGREES}")
    return ring
