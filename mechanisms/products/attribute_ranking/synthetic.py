"""Reads a synthetic table into attribute-by-label tables."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mechanisms.errors import InputError
from mechanisms.ingest.buyer_rows import RowReader
from mechanisms.products.attribute_ranking.gains import by_class, label_tables
from mechanisms.products.synthetic_table import released
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition


def read_tables(file: Path, schema: Schema, label: str) -> list[np.ndarray]:
    """Of a buyer's own file, in any format."""
    # In a synthetic table, "other" is a category like the rest.
    fields = (field.constrained(enum=field.categories) if field.constraints.enum else field for field in schema.fields)
    reader = RowReader(
        file, schema.model_copy(update={"fields": tuple(fields)}), [field.name for field in schema.columns]
    )
    tables = _summed(reader.batches(), schema, label)
    if misfits := reader.notes():
        raise InputError(
            f"{file.name} has values that the release's schema does not allow. {misfits[0]} "
            "Give a synthetic table of the same data set.",
            "file",
        )
    return tables


def released_tables(release: Path, schema: Schema, label: str) -> list[np.ndarray]:
    """A release may pass the limits on a file, its lines and its values, so it is not read as one."""
    with released.opened(release / "data.parquet", schema) as file:
        parts = (released.as_partition(rows, schema) for rows in released.batches(file, schema.columns))
        return _summed(parts, schema, label)


def _summed(parts: Iterable[Partition], schema: Schema, label: str) -> list[np.ndarray]:
    queries = label_tables(schema, label)
    sums = [np.zeros(query.shape(schema)).ravel() for query in queries]
    for rows in parts:
        sums = [counts + query.answer(rows) for counts, query in zip(sums, queries, strict=True)]
    return [by_class(query, schema, counts) for query, counts in zip(queries, sums, strict=True)]
