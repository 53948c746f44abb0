"""How the threads of the gateway's process use the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

from marketplace.jobs.services import log_fault


def repeat(what: str, work: Callable[[], None], seconds: float) -> None:
    def forever() -> None:
        while True:
            attempt(what, work)
            time.sleep(seconds)

    threading.Thread(target=forever, name=what, daemon=True).start()


def attempt(what: str, work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        log_fault(what, error)
        connection.close()  # it may be what broke


@contextmanager
def brief_connection() -> Iterator[None]:
    """For a request's thread. There may be hundreds, which is more connections than a database allows."""
    try:
        yield
    finally:
        if not connection.in_atomic_block:
            connection.close()
