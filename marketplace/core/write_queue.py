"""Taking turns at SQLite's one write lock.

SQLite itself makes a writer sleep ever longer between tries, up to 100 ms, so under load the newest writer wins and the
oldest waits for seconds. Here the threads of a process stand in line, and the first tries every millisecond.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
_PAUSE_SECONDS = 0.001  # longer leaves the lock unused between writers, and shorter costs CPU while one has it
_first_in_line = threading.Lock()


def queue_writes(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, parameters: Any, many: bool, context: dict[str, Any]) -> Any:
    database = context["connection"].connection
    if database.in_transaction or many or not sql.startswith(_WRITES):
        return execute(sql, parameters, many, context)
    (patience_ms,) = database.execute("PRAGMA busy_timeout").fetchone()
    deadline = time.monotonic() + patience_ms / 1000
    with ExitStack() as stack:
        if _first_in_line.acquire(timeout=patience_ms / 1000):
            stack.callback(_first_in_line.release)
        stack.callback(database.execute, f"PRAGMA busy_timeout = {patience_ms}")
        database.execute("PRAGMA busy_timeout = 0")
        while True:
            try:
                return execute(sql, parameters, many, context)
            except OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
            time.sleep(_PAUSE_SECONDS)


def _is_busy(error: OperationalError) -> bool:
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _start_a_new_line() -> None:
    """The thread that was first in it is not forked."""
    global _first_in_line
    _first_in_line = threading.Lock()


os.register_at_fork(after_in_child=_start_a_new_line)
