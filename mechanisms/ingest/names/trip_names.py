"""What a column's name says about a trip: which end it is of, and what it holds there."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mechanisms.ingest.names import vocabulary
from mechanisms.ingest.names.hints import plain
from mechanisms.schema.fields import Field

Side = Literal["start", "end"]

_SIDES: dict[str, Side] = {**dict.fromkeys(vocabulary.STARTS, "start"), **dict.fromkeys(vocabulary.ENDS, "end")}
_TWO_WORDS = re.compile(r"\b(pick|drop|tap|check) (up|off|on|in|out)\b")
_STOPS = re.compile(r"^stop(?:ped)? ?(?=time|date|at\b|lat|lo?ng?)")  # elsewhere, a stop is a station
_LONGEST_FIRST = "|".join(sorted(_SIDES, key=len, reverse=True))
_AXES = {
    "latitude": "lat|latitude?|latitudine|breite|breitengrad",
    "longitude": "lon|lng|long|longitude?|longitudine|lae?nge|lae?ngengrad",
}
_STATION = "|".join(sorted(vocabulary.STATIONS))
_HELD = "|".join([*_AXES.values(), _STATION, "time|date|datetime|zeit|zeitpunkt|uhrzeit|datum|tijd|id"])
_GLUED = re.compile(rf"\b({_LONGEST_FIRST})s?({_HELD})\b")
_VEHICLE = re.compile(rf"\b({'|'.join(sorted(vocabulary.VEHICLES))})(id|nr|nummer)?\b")


class Sided(NamedTuple):
    side: Side | None
    rest: str
    """The name's other words."""


def sided(name: str) -> Sided:
    """As in "pickup_datetime", "STARTLAT", "latitud_destino" or "lon2"."""
    parts = _GLUED.sub(r"\1 \2", _TWO_WORDS.sub(r"\1\2", _STOPS.sub("end ", plain(name)))).split()
    sides = {_SIDES[part] for part in parts if part in _SIDES}
    if not sides and (number := re.fullmatch(r"\D+([12])", name)):
        sides = {"start" if number[1] == "1" else "end"}
    return Sided(sides.pop() if len(sides) == 1 else None, " ".join(part for part in parts if part not in _SIDES))


def axis_of(name: str) -> str | None:
    found = [axis for axis, spelt in _AXES.items() if re.search(rf"\b({spelt})\b", sided(name).rest)]
    return found[0] if len(found) == 1 else None


def places_of(fields: Sequence[Field]) -> dict[str, str] | None:
    """The four columns of degrees, by their keys in a schema. One end may go without saying, as in "lat, end_lat"."""
    found: dict[str, str] = {}
    for axis in _AXES:
        named = [field for field in fields if field.type in ("number", "integer") and axis_of(field.name) == axis]
        named.sort(key=lambda field: field.made_from is not None)  # a file may have a point beside its degrees
        first = {sided(field.name).side: field.name for field in reversed(named)}
        unsaid = first.get(None) if len(named) == 2 else None
        start, end = first.get("start", unsaid), first.get("end", unsaid)
        if not start or not end or start == end:
            return None
        found |= {axis: start, f"end{axis.title()}": end}
    return found


def stations_of(names: list[str]) -> dict[str, str] | None:
    """The two columns of stations, by their keys in a schema. An id is preferred to a name."""
    named = [name for name in names if names_a_station(name) and not axis_of(name)]
    named.sort(key=lambda name: vocabulary.KEY_WORDS.isdisjoint(sided(name).rest.split()))
    first = {sided(name).side: name for name in reversed(named)}
    return {"tower": first["start"], "endTower": first["end"]} if first.keys() >= {"start", "end"} else None


def names_a_station(name: str) -> bool:
    side, rest = sided(name)
    held = set(rest.split()) - vocabulary.KEY_WORDS - vocabulary.FILLERS
    return bool(held & vocabulary.STATIONS or (side and rest and not held))


def names_a_vehicle(name: str) -> bool:
    whose = set(plain(name).split())
    is_someones = whose & (vocabulary.PEOPLE | vocabulary.WORKERS | vocabulary.BELONGINGS)
    return bool(_VEHICLE.search(plain(name))) and not is_someones
