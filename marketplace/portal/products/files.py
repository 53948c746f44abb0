"""A release's files, read on behalf of the owner who is looking at its page."""

import csv
import io
import json
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow.parquet as pq
from django.core.files import File

from marketplace.accounts.models import User
from marketplace.orders import queries
from marketplace.orders.models import Release
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class OwnedFiles:
    release: Release
    user: User

    @property
    def schema(self) -> Schema:
        return self.release.schema

    def open(self, name: str) -> File:
        return queries.open_file(self.user, self.release, name)[1]

    def json(self, name: str) -> Any:
        with self.open(name) as content:
            return json.load(content)

    def rows(self, name: str, most: int) -> list[list[Any]]:
        """The header of a CSV or Parquet file, and then its first rows."""
        with self.open(name) as content:
            if name.endswith(".csv"):
                return list(islice(csv.reader(io.TextIOWrapper(content, "utf-8", newline="")), 1 + most))
            file = pq.ParquetFile(content)
            first = [row for batch in islice(file.iter_batches(most), 1) for row in batch.to_pylist()]
            return [file.schema_arrow.names, *(list(row.values()) for row in first)]
