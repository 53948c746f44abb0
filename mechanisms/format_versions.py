"""The version of the formats in which Stoa stores files. A file that states none is of the first."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mechanisms.errors import InputError

VERSION = 1


class NewerFormat(InputError):
    pass


def check(version: object, name: str) -> None:
    if version not in range(1, VERSION + 1):
        raise NewerFormat(f"{name} is in format {version}, and this Stoa reads up to format {VERSION}. Upgrade Stoa.")


def parse(content: bytes, name: str, each_object: Callable[[dict[str, Any]], Any] | None = None) -> dict[str, Any]:
    """A JSON file with its version under `format`."""
    read: dict[str, Any] = json.loads(content, object_hook=each_object)
    if isinstance(read, dict):
        check(read.get("format", 1), name)
    return read


def save_in_parts(path: Path, head: Mapping[str, Any], key: str, parts: Iterable[Any]) -> None:
    """A JSON object that ends with the list `key`, of which only one part is in memory at a time."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with path.open("w", encoding="utf-8") as file:
        file.write(encode({**head, key: []}).removesuffix("]}"))
        file.writelines("," * bool(at) + encode(part) for at, part in enumerate(parts))
        file.write("]}")
