"""An option whose value is a whole file, such as a planner's zones. Records state it by its digest and a few words."""

import gzip
import hashlib
import io
import json
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mechanisms.errors import InputError

MAX_BYTES = 32 * 2**20
TOO_LARGE = f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB. Simplify it, or leave some of it out."
DIGEST = "[0-9a-f]{64}"
_MOST_BRACKETS = 2_000_000  # each takes about 100 bytes once it is parsed
_WAY_OUT = "If it holds polygons, export them as GeoJSON."
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Attached:
    content: bytes

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def digest_in(value: Any) -> str | None:
    """If the value stands for a file."""
    is_short = isinstance(value, dict) and value.keys() <= {"sha256", "summary"}
    return (
        digest if is_short and isinstance(digest := value.get("sha256"), str) and re.fullmatch(DIGEST, digest) else None
    )


def read_json(content: bytes) -> Any:
    """Plain or in gzip. Raises `InputError`, which names no field."""
    try:
        if content.startswith(_GZIP) and len(content) <= MAX_BYTES:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("The file has a damaged gzip. Unpack it, or download it again.") from None
    if is_too_large(content):
        raise InputError(TOO_LARGE)
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"The file is not JSON. {error.msg.removesuffix(' at')} at {place}. {_WAY_OUT}") from None
    except (ValueError, RecursionError):
        raise InputError(f"The file is not JSON text. Save it as JSON, in UTF-8. {_WAY_OUT}") from None


def is_too_large(content: bytes) -> bool:
    return len(content) > MAX_BYTES or content.count(b"[") + content.count(b"{") > _MOST_BRACKETS
