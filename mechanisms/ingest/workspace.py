"""Room for work on raw rows: a private DuckDB database, which leaves nothing behind, and a few threads."""

import errno
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb

from mechanisms.errors import InputError
from mechanisms.threads import THREADS, worked_ahead

T = TypeVar("T")
MEMORY_LIMIT = "1GB"
_MEMORY_AT_REST = "200MB"
_SIGNS_OF_NO_MEMORY = ("Out of Memory Error", "failed to pin block", "could not allocate block")
_TOO_LARGE = (
    "The file's rows are too large to be read in the memory that Stoa allows for it. "
    "Leave the columns with the longest text out of the schema, or shorten their values."
)


@dataclass(frozen=True)
class Scratch:
    db: duckdb.DuckDBPyConnection

    def row(self, query: str, *parameters: object) -> tuple[Any, ...]:
        return self.rows(query, *parameters)[0]

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def append(self, table: str, rows: Any) -> None:
        """Add Arrow rows to a table."""
        self.db.from_arrow(rows).insert_into(table)

    def pack(self) -> None:
        """Compress what was added, so that far more of it fits in memory."""
        self.db.execute("CHECKPOINT")

    def free_memory(self) -> None:
        """Move most of the tables to disk, for work that goes on outside DuckDB."""
        with suppress(duckdb.OutOfMemoryException):
            self.db.execute(f"SET memory_limit = '{_MEMORY_AT_REST}'")
        self.db.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    with _in_plain_words(), TemporaryDirectory(prefix="stoa-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": MEMORY_LIMIT,
            "threads": 2,  # each one needs its own share of the memory
            "temp_directory": folder,
            "preserve_insertion_order": False,
            "checkpoint_threshold": "1TB",  # only `pack` may make one, since it renumbers rows after a delete
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false")
            db.execute("ATTACH ':memory:' AS packed (COMPRESS); USE packed")
            yield Scratch(db)


@contextmanager
def _in_plain_words() -> Iterator[None]:
    """DuckDB's messages advise settings that no user has. While it streams, they come as Arrow's `OSError`."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        if any(sign in str(error) for sign in (os.strerror(errno.ENOSPC), "max_temp_directory_size")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        if isinstance(error, duckdb.OutOfMemoryException) or any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
            raise InputError(_TOO_LARGE, "file") from None
        raise


def in_threads(work: Callable[[T], None], items: Iterable[T], threads: int = THREADS) -> None:
    deque(worked_ahead(work, items, threads), maxlen=0)
