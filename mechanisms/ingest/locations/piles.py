"""Location records between their reading and their sorting: on disk, in piles that each hold a range of buckets.

A pile's file is a stream of batches of *entries*, in order of their buckets. An entry is what some of the rows held of
one person: the `records` to keep, how many rows were `read`, and the `marks` of those. Dropped rows leave their marks
too, so that shares can weigh each person the same. The records of an earlier version count as none read.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.tables.buckets import BUCKETS, buckets_of, edges
from mechanisms.ingest.workspace import Scratch, scratch_space

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Rows:
    people: pa.DictionaryArray
    values: dict[str, pa.Array]
    kept: np.ndarray
    """The places of the rows to keep."""
    marked: dict[int, np.ndarray] = field(default_factory=dict)
    """The places of the rows that have each mark."""
    are_new: bool = True


def pile_name(pile: int) -> str:
    return f"pile-{pile}"


def buckets_in(pile: int, piles: int) -> range:
    return range(*edges(range(BUCKETS), piles)[pile : pile + 2])


class Piles:
    """Writes a file for each pile that gets an entry. Thread-safe."""

    def __init__(self, folder: Path, count: int, scratch: Scratch, files: ExitStack) -> None:
        self._folder, self._count, self._scratch, self._files = folder, count, scratch, files
        self._writers: dict[int, pa.ipc.RecordBatchStreamWriter] = {}
        self._locks = [Lock() for _ in range(count)]

    def add(self, rows: Rows) -> int:
        """Gives the bytes of the records that are kept."""
        entries = entries_of(rows, buckets_of(rows.people.dictionary, self._scratch))
        cuts = np.searchsorted(np.asarray(entries["bucket"]), edges(range(BUCKETS), self._count))
        for pile, (start, stop) in enumerate(pairwise(cuts)):
            if start < stop:
                with self._locks[pile]:
                    self._writer(pile, entries.schema).write_batch(entries[start:stop])
        return int(entries["records"].values.nbytes + np.dot(_lengths(entries["person"]), sizes_of(entries)))

    def _writer(self, pile: int, layout: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
        if pile not in self._writers:
            file = self._files.enter_context(pa.OSFile(str(self._folder / pile_name(pile)), "wb"))
            self._writers[pile] = self._files.enter_context(pa.ipc.new_stream(file, layout))
        return self._writers[pile]


@contextmanager
def piling(folder: Path, count: int) -> Iterator[Piles]:
    with scratch_space() as scratch, ExitStack() as files:
        yield Piles(folder, count, scratch, files)


def entries_of(rows: Rows, buckets: np.ndarray) -> pa.RecordBatch:
    """`buckets` has one for each id in the dictionary."""
    people = np.asarray(rows.people.indices)
    counts = np.bincount(people, minlength=len(buckets))
    present = np.flatnonzero(counts)
    ids = present[np.argsort(buckets[present], kind="stable")]
    entry_of = np.empty(len(buckets), np.int64)
    entry_of[ids] = np.arange(len(ids))
    is_whole = len(rows.kept) == len(people)
    owners = entry_of[people if is_whole else people[rows.kept]]
    sizes = counts[ids] if is_whole else np.bincount(owners, minlength=len(ids))
    order = pa.array(_by_owner(owners, rows.kept))
    names = sorted(rows.values)
    records = pa.StructArray.from_arrays(
        [pc.take(rows.values[name], order, boundscheck=False) for name in names], names
    )
    marked = entry_of[people[np.concatenate([_NONE, *rows.marked.values()])]]
    marks = np.repeat(np.array([*rows.marked], np.int64), [len(places) for places in rows.marked.values()])
    return pa.record_batch(
        {
            "bucket": buckets[ids],
            "person": rows.people.dictionary.take(ids),
            "read": (counts[ids] * rows.are_new).astype(np.int32),
            "records": _lists(records, sizes),
            "marks": _lists(_by_owner(marked, marks).astype(np.uint8), np.bincount(marked, minlength=len(ids))),
        }
    )


def sizes_of(entries: pa.RecordBatch, column: str = "records") -> np.ndarray:
    return np.diff(np.asarray(entries[column].offsets))


def people_in(files: Iterable[Path]) -> int:
    """Of files that are of different piles."""
    return sum(len(pa.chunked_array(each["person"] for each in _mapped(file)).unique()) for file in files)


def shares_of(files: Iterable[Path], buckets: range, count: int) -> list[list[pa.RecordBatch]]:
    """The entries in one pile's files, for each of about so many partitions. They are still on disk."""
    bounds = np.array(edges(buckets, count), np.uint16)
    shares: list[list[pa.RecordBatch]] = [[] for _ in bounds[1:]]
    for entries in (batch for file in files for batch in _mapped(file)):
        cuts = np.searchsorted(np.asarray(entries["bucket"]), bounds).tolist()
        for share, (start, stop) in zip(shares, pairwise(cuts), strict=True):
            if start < stop:
                share.append(entries.slice(start, stop - start))
    return shares


def in_pieces(share: list[pa.RecordBatch], most_rows: int) -> Iterator[pa.RecordBatch]:
    """Whole, or in pieces of about so many rows, since one person may have any number."""
    held: list[pa.RecordBatch] = []
    rows = 0
    for entries in share:
        if rows > most_rows:
            yield pa.concat_batches(held)
            held, rows = [], 0
        held.append(entries)
        rows += len(entries["records"].flatten()) + len(entries["marks"].flatten())
    if held:
        yield pa.concat_batches(held)


def _mapped(file: Path) -> list[pa.RecordBatch]:
    with pa.memory_map(str(file)) as content:
        return list(pa.ipc.open_stream(content))


def _by_owner(owners: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Sorting the two as one number is several times faster than `argsort`."""
    packed = owners << 32
    packed |= numbers
    packed.sort()
    packed &= 2**32 - 1
    return packed


def _lists(values: pa.Array | np.ndarray, sizes: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.append(0, sizes.cumsum()).astype(np.int32), pa.array(values))


def _lengths(texts: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(texts), np.int64)
