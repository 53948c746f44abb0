"""How a worker wakes its job processes: a pipe that they all inherit."""

import os
import select
import time
from contextlib import suppress

_listening, _ringing = os.pipe()
os.set_blocking(_listening, False)
os.set_blocking(_ringing, False)


def ring() -> None:
    with suppress(BlockingIOError):  # it is ringing already
        os.write(_ringing, b"!")


def answer(within: float | None = None, hesitation: float = 0) -> bool:
    """Whether it rang within that many seconds. One process answers all the rings so far, and the others wait on."""
    end = None if within is None else time.monotonic() + within
    while select.select([_listening], [], [], None if end is None else max(end - time.monotonic(), 0))[0]:
        time.sleep(hesitation)
        with suppress(BlockingIOError):
            return bool(os.read(_listening, 2**16))
    return False
