"""The curator's map step: exact answers, which are as secret as the rows."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from io import BytesIO, FileIO
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from mechanisms.privacy.during import During, rows_during
from mechanisms.privacy.keys import Keys
from mechanisms.privacy.queries import Query
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period
from mechanisms.storage.partition import Partition, checksums
from mechanisms.storage.store import Opener, open_partition

T = TypeVar("T")
_MAX_THREADS = 4  # each holds a partition in memory
_ALWAYS_KEPT, _BYTES_KEPT = 2, 600 * 2**20  # so few partitions stay decoded between steps, and more if they fit


class Mapper(Protocol):
    schema: Schema

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Each query's answer, with every partition counted exactly once."""

    def key_counts(self, keys: Keys) -> Counter[str]:
        """People by key, each person counted toward one of their own. Keys of one person are left out."""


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
        return _added(self.schema, queries, self.each(lambda partition: [query.answer(partition) for query in queries]))

    def key_counts(self, keys: Keys) -> Counter[str]:
        shared = _repeated(self.each(lambda partition: _marks(partition, keys)))
        return _merged(self.each(lambda partition: _tally(partition, keys, shared)))

    def each(self, work: Callable[[Partition], T]) -> Iterator[T]:
        with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
            yield from pool.map(partial(self._run, work), range(len(self._openers)))

    def _run(self, work: Callable[[Partition], T], number: int) -> T:
        reopen = partial(open_partition, self.schema, self._openers[number])
        partition = self._kept.pop(number, None) or reopen()
        result, room = work(partition), _BYTES_KEPT / len(self._openers)
        is_small = len(self._openers) <= _ALWAYS_KEPT
        if not is_small and partition.nbytes > room:
            partition.forget()
        if is_small or partition.nbytes <= room:
            self._kept[number] = partition
        elif partition.digest_bytes <= room:
            self._kept[number] = partition.set_aside(reopen)
        return result


class RemoteMapper:
    """Maps elsewhere. `gather` has `answer_request` run on each partition, and gives each one's answer exactly once."""

    def __init__(self, schema: Schema, partitions: Sequence[str], gather: Callable[[bytes], Iterable[bytes]]) -> None:
        self.schema = schema
        self._partitions = list(partitions)
        self._gather = gather

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]:
        partials = self._ask(queries=[query.to_json() for query in queries])
        return _added(self.schema, queries, (np.load(BytesIO(each), allow_pickle=False).values() for each in partials))

    def key_counts(self, keys: Keys) -> Counter[str]:
        shared = _repeated(np.frombuffer(marks, np.uint64) for marks in self._ask(keys=asdict(keys)))
        return _merged(map(json.loads, self._ask(keys=asdict(keys), shared=shared.tolist())))

    def _ask(self, **question: Any) -> Iterable[bytes]:
        request = {"schema": self.schema.to_dict(), "partitions": self._partitions, **question}
        return self._gather(json.dumps(request).encode())


class PeriodMapper:
    """Another mapper's rows in one period, as a data set of their own."""

    def __init__(self, whole: Mapper, period: Period) -> None:
        self.schema = period.narrowed(whole.schema)
        self._whole, self._period = whole, period

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return self._whole.sums([During(self._period, query) for query in queries])

    def key_counts(self, keys: Keys) -> Counter[str]:
        raise TypeError("Only a listing finds categories, and it does so for all the rows.")

    def each(self, work: Callable[[Partition], T]) -> Iterator[T]:
        """For the provider's own report, which is mapped in this process."""
        assert isinstance(self._whole, ThreadMapper)
        return self._whole.each(lambda partition: work(rows_during(partition, self._period)))


def answer_request(request: bytes, number: int, opener_of: Callable[[str], Opener]) -> bytes:
    """One partition's exact answer to a `RemoteMapper`."""
    asked = json.loads(request)
    partition = open_partition(Schema.parse(asked["schema"]), opener_of(asked["partitions"][number]))
    if "shared" in asked:
        return json.dumps(_tally(partition, Keys(**asked["keys"]), np.array(asked["shared"], np.uint64))).encode()
    if "keys" in asked:
        return _marks(partition, Keys(**asked["keys"])).tobytes()
    file = BytesIO()
    np.savez(file, *(Query.from_json(query).answer(partition) for query in asked["queries"]), allow_pickle=False)
    return file.getvalue()


def _added(schema: Schema, queries: Sequence[Query], partials: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
    sums = [np.zeros(query.shape(schema), dtype=np.int64) for query in queries]
    for answers in partials:
        for total, answer in zip(sums, answers, strict=True):
            total += answer.reshape(total.shape)  # NumPy refuses floats here
    return sums


def _marks(partition: Partition, keys: Keys) -> np.ndarray:
    """A checksum of each person's key. Only those that repeat are fetched, so free text never fills memory."""
    chosen = keys.one_each(partition)
    return np.asarray(checksums(chosen.dictionary)[np.asarray(chosen.indices)])


def _repeated(marks: Iterable[np.ndarray]) -> np.ndarray:
    distinct, people = np.unique(np.concatenate([np.empty(0, np.uint64), *marks]), return_counts=True)
    return np.asarray(distinct[people > 1])


def _tally(partition: Partition, keys: Keys, shared: np.ndarray) -> dict[str, int]:
    chosen = keys.one_each(partition)
    people = np.bincount(chosen.indices, minlength=len(chosen.dictionary))
    wanted = np.flatnonzero(np.isin(checksums(chosen.dictionary), shared))
    return dict(zip(chosen.dictionary.take(wanted).to_pylist(), people[wanted].tolist(), strict=True))


def _merged(tallies: Iterable[dict[str, int]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for tally in tallies:
        counts.update(tally)
    return Counter({key: people for key, people in counts.items() if people > 1})
