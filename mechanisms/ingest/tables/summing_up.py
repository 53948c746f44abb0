"""Exact sums of each stored column, for the provider alone. No person is in two partitions, so counts of people add."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.ingest.likeness.marks import stored_people
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.model import Schema, is_text
from mechanisms.threads import worked_ahead

HANDFUL = 10  # no suggestion rests on fewer people
_TEXTS = ["position", "value", "people"]


@dataclass
class ColumnSums:
    values: int = 0
    people: int = 0
    lows: list[float] = field(default_factory=list)
    """Of numbers: each person's least, for the handful of people who have the least, in order."""
    highs: list[float] = field(default_factory=list)

    def add(self, other: "ColumnSums") -> None:
        self.values, self.people = self.values + other.values, self.people + other.people
        self.lows = sorted(self.lows + other.lows)[:HANDFUL]
        self.highs = sorted(self.highs + other.highs, reverse=True)[:HANDFUL]

    @property
    def shared_range(self) -> tuple[float, float] | None:
        """The values that a handful of people reach, from below and from above. They cross where people are few."""
        is_shared = len(self.lows) == HANDFUL and self.lows[-1] <= self.highs[-1]
        return (self.lows[-1], self.highs[-1]) if is_shared else None


def sum_up(partitions: Sequence[Path], schema: Schema, scratch: Scratch) -> list[ColumnSums]:
    """One for each field. The view `texts` then has the `people` of each `value`, by the `position` of its field."""
    scratch.db.execute("""
        CREATE TABLE parts (position BIGINT, value VARCHAR, people BIGINT);
        CREATE VIEW texts AS SELECT position, value, sum(people)::BIGINT AS people FROM parts GROUP BY ALL
    """)
    totals = [ColumnSums() for _ in schema.fields]
    for sums, texts in worked_ahead(lambda partition: _of_partition(partition, schema), partitions):
        for total, each in zip(totals, sums, strict=True):
            total.add(each)
        if texts:
            scratch.append("parts", pa.concat_tables(texts))
    return totals


def _of_partition(partition: Path, schema: Schema) -> tuple[list[ColumnSums], list[pa.Table]]:
    with pq.ParquetFile(partition, read_dictionary=[f.name for f in schema.fields if is_text(f, schema)]) as file:
        stored = file.read(use_threads=False)
    people, sums, texts = stored_people(partition, schema), [], []
    for position, each in enumerate(schema.fields):
        column, person = stored[each.name].combine_chunks(), people
        if column.null_count:
            column, person = column.drop_null(), person[np.asarray(column.is_valid())]
        found = ColumnSums(len(column), int(np.count_nonzero(np.bincount(person))))
        if not is_text(each, schema):
            found.lows = _least(np.asarray(column), person).tolist()
            found.highs = (-_least(-np.asarray(column), person)).tolist()
        elif each.name != schema.person and len(column):
            texts.append(_people_by_text(column, person, position))
        sums.append(found)
    return sums, texts


def _least(numbers: np.ndarray, person: np.ndarray) -> np.ndarray:
    own = np.full(max(person.max(initial=0) + 1, HANDFUL), np.inf)
    np.minimum.at(own, person, numbers)
    least = np.partition(own, HANDFUL - 1)[:HANDFUL]
    return np.asarray(least[least < np.inf])


def _people_by_text(column: pa.DictionaryArray, person: np.ndarray, position: int) -> pa.Table:
    pairs = np.sort(np.asarray(column.indices, np.int64) << 32 | person)
    people = np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32)
    used = np.flatnonzero(people)
    return pa.table([np.full(len(used), position), column.dictionary.take(used), people[used]], _TEXTS)
