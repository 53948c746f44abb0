"""The buyer's choices, and the zones that they come to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import pydantic
import shapely
from shapely.geometry import shape

from mechanisms.geo.frame import Box
from mechanisms.geo.polygons import MAX_VERTICES, MAX_ZONES, named_polygons
from mechanisms.products.zone_counts.hexagons import MAX_HEXAGONS, RESOLUTIONS, across, finest_with
from mechanisms.products.zone_counts.hours import labels, read_starts
from mechanisms.products.zone_counts.packing import pack_polygons
from mechanisms.releases.contract import FileChoice, Hint, Options
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, printable

_USUAL_HOURS = "0,7,10,16,19"
_NAMED = 3
_ZONES = f"Give GeoJSON polygons, or an H3 resolution from 0 to {RESOLUTIONS[-1]}"


def _read_zones(given: Any) -> Any:
    """A resolution, or the polygons with nothing but their names."""
    if isinstance(given, str) and not given.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        number = re.fullmatch(r"(?:h3[:= ]?)?(\d{1,2})", given.strip().lower())
        if not number:
            raise ValueError(f"{_ZONES}. On the command line, name a file as zones=@FILE")
        given = int(number[1])
    if isinstance(given, int | float) and given not in RESOLUTIONS:
        raise ValueError(_ZONES)
    if given is None or isinstance(given, int | float):
        return given
    features = [feature(each, name=name) for name, each in named_polygons(given).items()]
    return {"type": "FeatureCollection", "features": features}


def feature(polygon: shapely.Geometry, **properties: Any) -> dict[str, Any]:
    """Wound as RFC 7946 asks."""
    parts = [
        [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)]
        for part in shapely.get_parts(shapely.orient_polygons(polygon))
    ]
    kind, coordinates = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


@dataclass(frozen=True)
class Polygons:
    shapes: dict[str, shapely.Geometry]
    """In the buyer's order."""

    @cached_property
    def names(self) -> list[str]:
        """By their number as zones, which is smallest first, so that one inside another keeps its own records."""
        return sorted(self.shapes, key=lambda name: (float(f"{self.shapes[name].area:.6g}"), name))

    @cached_property
    def packed(self) -> str:
        return pack_polygons([self.shapes[name] for name in self.names])


class ZoneOptions(Options):
    attachable = ("zones",)
    error_unit = "people"

    zones: Annotated[int | dict[str, Any] | None, pydantic.BeforeValidator(_read_zones)] = pydantic.Field(
        None,
        title="Zones",
        description=f"GeoJSON polygons that each have a name, or an H3 resolution. There may be {MAX_ZONES:,} "
        f"polygons, with {MAX_VERTICES:,} vertices in all. By default, hexagons as fine as the data can bear.",
    )
    hours: Annotated[
        list[str],
        pydantic.BeforeValidator(
            lambda given: labels(read_starts(given)), json_schema_input_type=list[str | float] | str
        ),
    ] = pydantic.Field(
        labels(read_starts(_USUAL_HOURS)),
        title="Hours",
        description="Bands of the local day, such as 7-10,16-19, or the hours at which they start. The time between "
        "two bands becomes a band too.",
    )

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        box = Box.of(schema)
        offered = RESOLUTIONS[finest_with(box, 1) : finest_with(box, MAX_HEXAGONS) + 1]
        file = FileChoice(
            "Or your own zones",
            f"A GeoJSON file of up to {MAX_ZONES:,} polygons, each with a name. Other buyers can use them too.",
            {str(each): f"Hexagons {across(each)} across (H3 resolution {each})" for each in offered},
            "Hexagons as fine as the data can bear",
        )
        return {"zones": Hint(file=file, description="The areas to count by."), "hours": Hint(placeholder=_USUAL_HOURS)}

    @classmethod
    def entry_in_words(cls, option: str, entry: str) -> str:
        return f"hexagons of H3 resolution {entry}" if option == "zones" else entry

    def file_in_words(self, option: str) -> str:
        assert isinstance(self.zones, dict)
        names = [printable(each["properties"]["name"], 30) for each in self.zones["features"]]
        *first, last = names if len(names) <= _NAMED + 1 else [*names[:_NAMED], f"{len(names) - _NAMED:,} more"]
        return f"{counted(len(names), 'zone')}: {', '.join(first)}{' and ' * bool(first)}{last}"

    @property
    def starts(self) -> tuple[int, ...]:
        return read_starts(self.hours)

    @cached_property
    def polygons(self) -> Polygons | None:
        if not isinstance(self.zones, dict):
            return None
        return Polygons({each["properties"]["name"]: shape(each["geometry"]) for each in self.zones["features"]})

    def topic(self, schema: Schema) -> Self:
        if not isinstance(self.zones, dict):
            return self
        features = sorted(self.zones["features"], key=lambda each: each["properties"]["name"])
        return self.model_copy(update={"zones": self.zones | {"features": features}})
