"""Public places: a provider's table of them, and the location server, which is not trusted with positions."""

from pathlib import Path
from typing import Any, Protocol

import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.geo.earth import Bounds
from mechanisms.geo.places import Place, Places
from mechanisms.ingest.cells.text_table import name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.schema.model import Schema
from mechanisms.wording import listed

MAX_PLACES = 200_000
_NAMES = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "id": ("id", "place_id", "venue_id", "poi_id"),
    "name": ("name",),
    "category": ("category",),
}


def read_places(file: Path) -> Places:
    """Only the id, name, category and coordinates are read. Without an id column, places are numbered."""
    try:
        return Places(_read(file))
    except InputError as error:
        raise InputError(f"The table of places cannot be used. {error}", "places") from None


def _read(file: Path) -> list[Place]:
    table = open_table(file, None)
    header = {name_key(name): name for name in table.names}
    found = {role: header[name] for role, names in _NAMES.items() for name in reversed(names) if name in header}
    if not {"latitude", "longitude"} <= found.keys():
        raise InputError(f"It needs columns named latitude and longitude, and has {listed(table.names)}.")
    number = Schema.parse({"fields": [{"name": "degrees", "type": "number"}]})
    degrees, places = ColumnReader(number.fields[0], number), list[Place]()
    for batch in table.batches(list(found.values())):
        texts = dict(zip(found, batch.columns, strict=True))
        values = {role: column.to_pylist() for role, column in texts.items()}
        for role in ("latitude", "longitude"):
            # No coordinate reaches a thousand, so a comma is always a decimal mark.
            values[role] = degrees.read(pc.replace_substring(texts[role], ",", "."))[0].to_pylist()
        for line, *row in zip(batch.lines.to_pylist(), *values.values(), strict=True):
            given: dict[str, Any] = {"id": str(len(places) + 1), "name": "", "category": ""}
            place = Place(**given | dict(zip(values, row, strict=True)))
            if None in (place.latitude, place.longitude) or abs(place.latitude) > 90 or abs(place.longitude) > 180:
                where = f"{table.place} {line}"
                raise InputError(f"The place at {where} has no usable latitude and longitude. Correct it or remove it.")
            places.append(place)
        if len(places) > MAX_PLACES:
            raise InputError(f"It has more than the limit of {MAX_PLACES:,} places.")
    table.check_losses(0)  # a row that could not be split would be a place lost
    if not places:
        raise InputError("It has no rows below its header.")
    if len({place.id for place in places}) < len(places):
        raise InputError(f'Column "{found["id"]}" repeats an id. Give each place its own, or remove the column.')
    return places


class ServerUnavailable(Exception):
    """The location server gave no complete answer. The message is for users, and holds no coordinates."""


class LocationServer(Protocol):
    def fetch(self, bbox: Bounds) -> list[Place]:
        """Every place in the box, edges included, or `ServerUnavailable`."""


class TableServer:
    def __init__(self, places: Places) -> None:
        self._places = places

    def fetch(self, bbox: Bounds) -> list[Place]:
        return self._places.within(*bbox)
