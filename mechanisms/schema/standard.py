"""A Frictionless Table Schema, as the standard allows or as Stoa publishes it, put in the keys of `schema.Schema`.

What has the wrong shape is passed on as it is, for the model to refuse.
"""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from mechanisms.wording import quoted

# Keys of the standard that change neither how a row is read nor what is public.
UNUSED_KEYS = frozenset(
    {"$schema", "primaryKey", "foreignKeys", "uniqueKeys", "fieldsMatch", "example", "rdfType", "floatNumber"}
    | {"unique", "pattern", "minLength", "maxLength", "jsonSchema"}
)
_READ_AS = {"any": "string", "year": "integer"}
_UNSOLD = {
    "object": "Put each of its parts in a column of its own",
    "array": "Put each of its items in a column or a row of its own",
    "list": "Put each of its items in a column or a row of its own",
    "geojson": "Give each point as a latitude and a longitude",
    "duration": "Give it as a number, such as seconds or days",
}
_TIMES = ("date", "datetime", "time", "yearmonth")
_PREFIXED = re.compile(r"\w+:|x-")
_LIKENESS = 0.8  # takes "privcy" and "fromat" for slips, and leaves "unit" and "source" to their owners


def without_custom_keys(given: Mapping[str, Any], own: Collection[str], others: Collection[str]) -> dict[str, Any]:
    """The standard lets anyone add properties. One that looks like a slip is refused, and not ignored.

    A misspelt "privacy" would silently protect rows in place of people. `others` are keys that belong elsewhere.
    """
    kept = {key: value for key, value in given.items() if key in own}
    for key in sorted(given.keys() - kept.keys() - UNUSED_KEYS):
        names = {_plain(name): name for name in own if "_" not in name}
        if _plain(key) in map(_plain, others):
            raise ValueError(f"{quoted(key)} has no meaning here. Move it to the part of the schema that takes it")
        if not _PREFIXED.match(key) and (near := get_close_matches(_plain(key), names, 1, _LIKENESS)):
            raise ValueError(f'{quoted(key)} is not a known name. Write "{names[near[0]]}", or remove it')
        if isinstance(given[key], Mapping) and "person" in map(_plain, given[key]):
            raise ValueError(f'{quoted(key)} is not a known name. The person is named under "privacy"')
    return kept


def schema_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    keys = _with_plain_missing_values(given)
    if "otherValue" in keys and isinstance(keys.get("missingValues"), list):
        keys["missingValues"] = [text for text in keys["missingValues"] if text != keys["otherValue"]]
    if isinstance(keys.get("fields"), list | tuple):
        keys["fields"] = [each for field in keys["fields"] for each in _point_as_degrees(field)]
    return keys


def field_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    keys = _with_plain_missing_values(given)
    kind, constraints = keys.get("type", "string"), keys.get("constraints", {})
    if not isinstance(kind, str) or not isinstance(constraints, Mapping):
        return keys
    if kind in _UNSOLD:
        raise ValueError(
            f"Column {quoted(str(keys.get('name')))} has the type {kind}, of which Stoa makes no release. "
            f"{_UNSOLD[kind]}, or leave the field out of the schema"
        )
    keys["type"], keys["constraints"] = _READ_AS.get(kind, kind), dict(constraints)
    _take_categories(keys)
    _take_published_keys(keys)
    if kind == "boolean":
        keys["constraints"].pop("enum", None)
    elif kind in _TIMES and keys["constraints"].get("enum"):  # a few named days are categories, spelt as in the file
        domain = {key: value for key, value in keys["constraints"].items() if key in ("enum", "required")}
        keys |= {"type": "string", "format": "default", "constraints": domain}
    return keys


def _plain(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


def _values(entries: list[Any]) -> list[Any]:
    return [entry.get("value") if isinstance(entry, Mapping) else entry for entry in entries]


def _with_plain_missing_values(given: Mapping[str, Any]) -> dict[str, Any]:
    entries = given.get("missingValues")
    return {**given, "missingValues": _values(entries)} if isinstance(entries, list) else dict(given)


def _point_as_degrees(field: Any) -> list[Any]:
    if not isinstance(field, Mapping) or field.get("type") != "geopoint":
        return [field]
    name = field.get("name")
    return [
        {"name": f"{name} {axis}", "type": "number", "madeFrom": {axis: name}} for axis in ("latitude", "longitude")
    ]


def _take_categories(keys: dict[str, Any]) -> None:
    entries = keys.pop("categories", None)
    if entries is None:
        return
    if not isinstance(entries, list | tuple):
        raise ValueError('categories needs a list, such as ["a", "b"] or [{"value": 1, "label": "Yes"}]')
    keys["constraints"].setdefault("enum", _values(list(entries)))
    labelled = (entry for entry in entries if isinstance(entry, Mapping) and entry.get("label"))
    keys["categoryLabels"] = [(entry.get("value"), entry["label"]) for entry in labelled]


def _take_published_keys(keys: dict[str, Any]) -> None:
    """The way back from `publishing.as_written`."""
    constraints = keys["constraints"]
    if "usualRange" in keys:
        usual = keys.pop("usualRange")
        if not isinstance(usual, list | tuple) or len(usual) != 2:
            raise ValueError("usualRange needs a minimum and a maximum, such as [0, 100]")
        constraints["minimum"], constraints["maximum"] = usual
    if "neverBlank" in keys:
        constraints["required"] = keys.pop("neverBlank")
    escaped = keys.pop("escapedCategories", None)
    if isinstance(escaped, list) and isinstance(constraints.get("enum"), list):
        constraints["enum"] = [name for name in constraints["enum"] if name not in escaped]
