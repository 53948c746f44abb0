"""Room for work on raw rows: a private DuckDB database, which leaves nothing behind."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from mechanisms.errors import InputError

MEMORY_LIMIT = "1GB"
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


def hash_edition() -> str:
    """DuckDB's `hash` may change with any of its releases."""
    return duckdb.__version__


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
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false")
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
