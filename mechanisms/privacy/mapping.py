"""The curator's map step: exact answers, which are as secret as the rows."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import Schema
from mechanisms.data.store import Opener, open_partition
from mechanisms.privacy.queries import Query

T = TypeVar("T")
_MAX_THREADS = 4  # each holds a partition in memory
_MOST_KEPT = 2  # data of so few partitions stays decoded between steps


class Mapper(Protocol):
    schema: Schema

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Each query's answer, with every partition counted exactly once."""

    def key_counts(self, column: str) -> Counter[str]:
        """People by category, each person counted toward one of their own."""


class ThreadMapper:
    """Maps in this process."""

    def __init__(self, schema: Schema, openers: Sequence[Opener]) -> None:
        self.schema = schema
        self._openers = openers
        self._kept: dict[int, Partition] = {}

    @classmethod
    def over_files(cls, schema: Schema, partitions: Sequence[Path]) -> Self:
        return cls(schema, [partial(FileIO, path) for path in partitions])

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]:
        sums = [np.zeros(query.shape(self.schema), dtype=np.int64) for query in queries]
        for answers in self._map(lambda partition: [query.answer(partition) for query in queries]):
            for total, answer in zip(sums, answers, strict=True):
                total += answer.reshape(total.shape)  # NumPy refuses floats here
        return sums

    def key_counts(self, column: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for tally in self._map(lambda partition: partition.one_category_each(column).value_counts()):
            counts.update(dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True)))
        return counts

    def _map(self, work: Callable[[Partition], T]) -> Iterator[T]:
        with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
            yield from pool.map(lambda number: work(self._partition(number)), range(len(self._openers)))

    def _partition(self, number: int) -> Partition:
        partition = self._kept.get(number) or open_partition(self.schema, self._openers[number])
        if len(self._openers) <= _MOST_KEPT:
            self._kept[number] = partition
        return partition
