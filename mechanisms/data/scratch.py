"""A private DuckDB database for work on raw rows, which leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

MEMORY_LIMIT = "1GB"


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


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="stoa-") as folder:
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
