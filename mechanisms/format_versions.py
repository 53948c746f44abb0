"""Each kind of stored file has a version of its own, so that a change to one leaves the others readable."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mechanisms.errors import InputError


class NewerFormat(InputError):
    pass


@dataclass(frozen=True)
class Format:
    version: int
    """The one that is written. It and all before it are read, and a file that states none is of the first."""

    def check(self, stated: object, name: str) -> None:
        if stated not in range(1, self.version + 1):
            raise NewerFormat(
                f"{name} is in format {stated}, and this Stoa reads up to format {self.version}. Upgrade Stoa."
            )

    def parse(self, content: bytes, name: str, each_object: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """A JSON file with its version under `format`."""
        read: dict[str, Any] = json.loads(content, object_hook=each_object)
        if isinstance(read, dict):
            self.check(read.get("format", 1), name)
        return read


def save_in_parts(path: Path, head: Mapping[str, Any], key: str, parts: Iterable[Any]) -> None:
    """A JSON object that ends with the list `key`, of which only one part is in memory at a time."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with path.open("w", encoding="utf-8") as file:
        file.write(encode({**head, key: []}).removesuffix("]}"))
        file.writelines("," * bool(at) + encode(part) for at, part in enumerate(parts))
        file.write("]}")
