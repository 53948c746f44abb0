"""A table's rows while it is ingested: on disk, grouped by person, and worked on a partition at a time.

They have the column `line`, and one for each field, named by position (c0, c1, ...), so that no user's text is ever
part of a query. Text may be a dictionary. Any other column holds small codes, and a batch leaves it out if all are 0.
"""

import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic
from numpy.typing import NDArray

from mechanisms.ingest.cells.many_texts import decoded
from mechanisms.ingest.cells.pieces import total_bytes
from mechanisms.ingest.tables.buckets import BUCKETS, buckets_of, edges, partitions_for
from mechanisms.ingest.workspace import Scratch, scratch_space
from mechanisms.schema.model import Schema
from mechanisms.threads import cached_unshared, worked_ahead

T = TypeVar("T")
_BYTES_A_RUN = 32 * 2**20  # more makes fewer slices of each partition, and holds more rows in memory
_ROWS_AN_ENTRY = 32  # of a dictionary, at least; each partition goes through all its entries, however few rows it takes


def sql_name(schema: Schema, name: str) -> str:
    return f"c{[field.name for field in schema.fields].index(name)}"


def sql_names(schema: Schema) -> list[str]:
    return [f"c{position}" for position in range(len(schema.fields))]


@dataclass(frozen=True)
class _Run:
    """A file of rows in order of their people's buckets, so that a partition is a slice of it."""

    path: Path
    starts: np.ndarray
    size: int

    def rows(self) -> pa.RecordBatch:
        with pa.memory_map(str(self.path)) as file:
            return pa.ipc.open_file(file).get_batch(0)


class SavedRun(pydantic.BaseModel):
    name: str
    starts: list[int]
    size: int


class Share:
    """The rows of one partition. Each person's stand in the order in which they were added."""

    def __init__(self, runs: list[_Run], buckets: range, person: str | None, memo: Path) -> None:
        stretches = ((run, slice(run.starts[buckets.start], run.starts[buckets.stop])) for run in runs)
        self._stretches = [(run, rows) for run, rows in stretches if rows.stop > rows.start]
        self._person, self._saved_people, self._saved_kept = person, memo, memo.with_suffix(".kept")
        self.rows = sum(int(rows.stop - rows.start) for _, rows in self._stretches)
        self._kept = np.fromfile(self._saved_kept, bool) if self._saved_kept.exists() else None
        if self._kept is not None:
            self.rows = int(self._kept.sum())

    def slices(self) -> Iterator[pa.RecordBatch]:
        """Each maps its whole run, which counts as memory until it is let go."""
        whole = (run.rows()[rows] for run, rows in self._stretches)
        return whole if self._kept is None else filtered(whole, self._kept)

    def columns(self, names: Sequence[str]) -> Iterator[pa.Array]:
        parts: dict[str, list[pa.Array]] = {name: [] for name in names}
        for each in self.slices():
            for name in names:
                parts[name].append(_copied(_column_of(each, name)))
        return (_joined(parts.pop(name)) for name in names)

    @cached_unshared
    def people(self) -> NDArray[np.int32]:
        """Each row's person, as a number from 0 that sorts as the ids do. It is saved for later passes."""
        if not self._person:
            return np.arange(self.rows, dtype=np.int32)
        if self._saved_people.exists():
            return np.fromfile(self._saved_people, np.int32)
        ids = _joined([each[self._person].dictionary_encode() for each in self.slices()])
        ranks = np.asarray(pc.rank(ids.dictionary)).astype(np.int32) - 1
        people = ranks[np.asarray(ids.indices)]
        self._saved_people.write_bytes(people.tobytes())
        return people

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Later passes leave out the others. Every person must keep a row."""
        self._saved_people.write_bytes(self.people[kept].tobytes())
        self._saved_kept.write_bytes(kept.tobytes())


class StagedRows:
    def __init__(self, schema: Schema, scratch: Scratch, folder: Path) -> None:
        self.schema, self.scratch, self._folder = schema, scratch, folder
        self._person = sql_name(schema, schema.person) if schema.person else None
        self._runs: list[_Run] = []
        self._edition = 0

    def __len__(self) -> int:
        """All that were added, whatever the shares `keep`."""
        return sum(int(run.starts[-1]) for run in self._runs)

    @property
    def size(self) -> int:
        """In bytes, with all text spelt out."""
        return sum(run.size for run in self._runs)

    def add(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._runs += worked_ahead(self._grouped, _gathered(batches), threads=1)
        self._edition += 1

    def hand_over(self, into: Path) -> list[SavedRun]:
        """Move the files, for `take_over` in another process."""
        return [
            SavedRun(name=Path(shutil.move(run.path, into)).name, starts=run.starts.tolist(), size=run.size)
            for run in self._runs
        ]

    def take_over(self, saved: SavedRun, bring: Callable[[Path], None]) -> None:
        bring(path := self._folder / secrets.token_hex())
        self._runs.append(_Run(path, np.array(saved.starts), saved.size))
        self._edition += 1

    def batches(self) -> Iterator[pa.RecordBatch]:
        """In the order of the file, if each row is a person."""
        return (run.rows() for run in self._runs)

    def delete(self, unwanted: NDArray[np.bool_]) -> None:
        """By a mask over the rows of `batches`."""
        ends = np.cumsum([run.starts[-1] for run in self._runs])
        for at, kept in enumerate(np.split(~unwanted, ends[:-1])):
            if not kept.all():
                run = self._runs[at]
                self._runs[at] = self._saved(run.rows().filter(kept), np.append(0, kept.cumsum())[run.starts])
                run.path.unlink()
        self._edition += 1

    def each_share(self, work: Callable[[Share], T]) -> Iterator[T]:
        """On threads, and in order. Some are empty where people are few, and those are passed over."""
        ends = pairwise(edges(range(BUCKETS), partitions_for(len(self), self.size)))
        shares = (
            Share(self._runs, range(start, stop), self._person, self._folder / f"{self._edition}-{start}")
            for start, stop in ends
        )
        return worked_ahead(work, (share for share in shares if share.rows))

    def count(self) -> tuple[int, int]:
        """The rows and the people."""
        if not self._person:
            return len(self), len(self)
        counts = list(self.each_share(lambda share: (share.rows, int(share.people.max()) + 1)))
        return sum(rows for rows, _ in counts), sum(people for _, people in counts)

    def _grouped(self, batches: list[pa.RecordBatch]) -> _Run:
        names = dict.fromkeys(name for batch in batches for name in batch.column_names)
        columns = {name: _joined([_column_of(batch, name) for batch in batches]) for name in names}
        rows = pa.record_batch({name: self._as_saved(name, column) for name, column in columns.items()})
        batches.clear()
        if not self._person:  # each partition then takes a stretch of every run
            return self._saved(rows, -(-np.arange(BUCKETS + 1) * len(rows) // BUCKETS))
        buckets = buckets_of(rows[self._person], self.scratch)
        starts = np.append(0, np.bincount(buckets, minlength=BUCKETS).cumsum())
        return self._saved(rows.take(np.argsort(buckets, kind="stable")), starts)

    def _as_saved(self, name: str, column: pa.Array) -> pa.Array:
        is_coded = pa.types.is_dictionary(column.type) and name != self._person
        return column if is_coded and len(column.dictionary) * _ROWS_AN_ENTRY <= len(column) else decoded(column)

    def _saved(self, rows: pa.RecordBatch, starts: np.ndarray) -> _Run:
        path = self._folder / secrets.token_hex()
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, rows.schema) as writer:
            writer.write_batch(rows)
        return _Run(path, starts, total_bytes(rows.select(sql_names(self.schema)).columns))


@contextmanager
def staged_rows(schema: Schema) -> Iterator[StagedRows]:
    with scratch_space() as scratch, TemporaryDirectory(prefix="stoa-") as folder:
        yield StagedRows(schema, scratch, Path(folder))


def filtered(batches: Iterable[pa.RecordBatch], mask: np.ndarray) -> Iterator[pa.RecordBatch]:
    """By one mask over them all. None is empty."""
    for batch in batches:
        own, mask = np.split(mask, [len(batch)])
        if own.any():
            yield batch.filter(own)


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        held.append(batch)
        size += total_bytes(batch.columns)
        if size >= _BYTES_A_RUN:
            yield held
            held, size = [], 0
    if held:
        yield held


def _column_of(batch: pa.RecordBatch, name: str) -> pa.Array:
    return batch[name] if batch.schema.get_field_index(name) >= 0 else pa.array(np.zeros(len(batch), np.int8))


def _copied(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(_copied(column.indices), _copied(column.dictionary), safe=False)
    return pa.concat_arrays([column])


def _joined(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) > 1:
        parts = list(map(decoded, parts))
    return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
