"""Reading from a server that is not trusted: only at the address given, and only so many bytes."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

import httpx

DIRECT: dict[str, Any] = {"follow_redirects": False, "trust_env": False, "headers": {"Accept-Encoding": "identity"}}
"""Settings of an httpx client. Answers are read uncompressed, so that a limit on bytes bounds memory too."""


@dataclass
class Allowance:
    """The bytes that one answer, or several together, may still have."""

    left: int
    refusal: Exception

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        return map(self._take, response.iter_raw())

    async def async_chunks(self, response: httpx.Response) -> AsyncIterator[bytes]:
        async for chunk in response.aiter_raw():
            yield self._take(chunk)

    def _take(self, chunk: bytes) -> bytes:
        self.left -= len(chunk)
        if self.left < 0:
            raise self.refusal
        return chunk
