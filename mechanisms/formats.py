"""The version of the formats in which Stoa stores files. A file that states none is of the first."""

import json
from typing import Any

from mechanisms.errors import InputError

VERSION = 1


class NewerFormat(InputError):
    pass


def check(version: object, name: str) -> None:
    if version not in range(1, VERSION + 1):
        raise NewerFormat(f"{name} is in format {version}, and this Stoa reads up to format {VERSION}. Upgrade Stoa.")


def parse(content: bytes, name: str) -> dict[str, Any]:
    """A JSON file with its version under `format`."""
    read: dict[str, Any] = json.loads(content)
    if isinstance(read, dict):
        check(read.get("format", 1), name)
    return read
