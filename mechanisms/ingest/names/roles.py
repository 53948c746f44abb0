"""Telling which columns look like those of location records. This only ever advises the provider."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from zoneinfo import available_timezones

from mechanisms.ingest.names.hints import words
from mechanisms.ingest.names.trip_names import places_of
from mechanisms.schema.fields import Field

_NAMES = {
    "latitude": r"(.* )?(lat|latitude?|breitengrad)( .*)?",
    "longitude": r"(.* )?(lon|lng|long|longitude?|l(ä|ae)ngengrad)( .*)?",
    "mode": r"((transport|transportation|travel) )?mode",
    "tower": r"(.* )?(tower|cell|antenna|bts|site)( ?id)?",
}
_POINTS_ASKED = 200  # more find the commonest zone more surely, at one look-up each

Coordinates = Mapping[str, Sequence[float | None]]
"""The same rows of some columns."""


def suggest_mobility(fields: Sequence[Field], with_towers: bool, coordinates: Coordinates) -> dict[str, str] | None:
    """Of records, which take a time, and exactly one latitude and one longitude."""
    times = [field.name for field in fields if field.type == "datetime"]
    if not times or not (axes := axes_of(fields)):
        return None
    roles = {
        "mode": _the_one(fields, "mode", "string"),
        "tower": _the_one(fields, "tower", "string", "integer") if with_towers else None,
        "timezone": zone_of(fields, coordinates),
    }
    return {"time": times[0], **axes, **{role: name for role, name in roles.items() if name}}


def axes_of(fields: Sequence[Field]) -> dict[str, str] | None:
    latitude, longitude = (_the_one(fields, axis, "number") for axis in ("latitude", "longitude"))
    return {"latitude": latitude, "longitude": longitude} if latitude and longitude and latitude != longitude else None


def zone_of(fields: Sequence[Field], coordinates: Coordinates) -> str | None:
    """The time zone in which most of the points lie."""
    axes = places_of(fields) or axes_of(fields)
    if not axes or not coordinates.keys() >= set(axes.values()):
        return None
    pairs = zip(coordinates[axes["longitude"]], coordinates[axes["latitude"]], strict=True)
    points = [(x, y) for x, y in pairs if x is not None and y is not None and abs(y) <= 90 and (x or y)]
    if not points:
        return None
    import tzfpy  # its map takes time and memory that only location records need

    zones = Counter(tzfpy.get_tz(*point) for point in points[:: len(points) // _POINTS_ASKED + 1])
    zone = zones.most_common(1)[0][0]
    return zone if zone in available_timezones() else None


def _the_one(fields: Sequence[Field], role: str, *types: str) -> str | None:
    named = [field.name for field in fields if field.type in types and has_role(field.name, role)]
    return named[0] if len(named) == 1 else None


def is_axis(name: str) -> bool:
    return has_role(name, "latitude") or has_role(name, "longitude")


def has_role(name: str, role: str) -> bool:
    return bool(re.fullmatch(_NAMES[role], words(name)))
