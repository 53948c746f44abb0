"""Telling which columns look like those of location records. This only ever advises the provider."""

import re
from collections.abc import Sequence

from mechanisms.data.identifiers import words
from mechanisms.data.schema import Field

_NAMES = {
    "latitude": r"(.* )?lat(itude)?( .*)?",
    "longitude": r"(.* )?(lon|lng|long|longitude)( .*)?",
    "mode": r"((transport|transportation|travel) )?mode",
    "tower": r"(.* )?(tower|cell|antenna|bts|site)( ?id)?",
}


def suggest_mobility(fields: Sequence[Field], with_towers: bool) -> dict[str, str] | None:
    """It takes a time, and exactly one latitude and one longitude: a table of trips has two of each."""
    times = [field.name for field in fields if field.type == "datetime"]
    types: dict[str, tuple[str, ...]] = {"latitude": ("number",), "longitude": ("number",), "mode": ("string",)}
    types |= {"tower": ("string", "integer")} if with_towers else {}
    roles = {}
    for role, allowed in types.items():
        named = [field.name for field in fields if field.type in allowed and has_role(field.name, role)]
        if len(named) == 1:
            roles[role] = named[0]
    if times and len({roles.get("latitude"), roles.get("longitude")} - {None}) == 2:
        return {"time": times[0], **roles}
    return None


def is_axis(name: str) -> bool:
    return has_role(name, "latitude") or has_role(name, "longitude")


def has_role(name: str, role: str) -> bool:
    return bool(re.fullmatch(_NAMES[role], words(name)))
