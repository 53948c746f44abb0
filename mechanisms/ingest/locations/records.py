"""Ingest of location records: read a part at a time onto piles of people, and then sorted a pile at a time."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mechanisms.ingest.cells.source import File, Progress, Source, as_source, unwatched
from mechanisms.ingest.locations.account import Account, added
from mechanisms.ingest.locations.judging import judge
from mechanisms.ingest.locations.piles import buckets_in, pile_name
from mechanisms.ingest.locations.reading import RecordReader, pile_stored
from mechanisms.ingest.locations.sorting import sort_pile
from mechanisms.ingest.steps import Alone, Crew, Done, Opener, Step, parts_in, parts_of
from mechanisms.ingest.tables.buckets import partitions_for
from mechanisms.ingest.tables.staging import Staged
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import partition_name

_MOST_PILES = 64  # each is an open file; more would free the disk in finer steps
_READING = 0.6  # of the time


class Locations:
    """One reading of a file or folder. Making it checks the headers, and reads the towers."""

    def __init__(self, source: File, schema: Schema, towers: Path | None, is_later: bool = False) -> None:
        given = as_source(source)
        self._schema, self._towers, self._is_later, self._progress = schema, towers, is_later, given.progress
        self._parts = list(parts_of(file.size for file in given.files)) or [(0, 1)]
        is_lone = len(self._parts) == 1
        self._source = replace(given, progress=self._between(0, _READING) if is_lone else unwatched)
        self._reader = RecordReader(self._source, schema, towers)
        self.table = self._reader.table
        self.kept = 0, 0
        """The rows and the people that were stored."""

    def store(self, into: Path, previous: Sequence[Path] = (), crew: Crew | None = None) -> tuple[list[Path], Staged]:
        """Write partitions into a folder. A refusal writes none."""
        with TemporaryDirectory(prefix="stoa-") as folder:
            if crew is None or self._piles(previous) == 1:  # too little work to be worth keeping
                crew = Alone(Path(folder))
            account, made = self._work(crew, previous)
            staged = judge(account, self._reader, self._schema, self._is_later)
            self.kept = account.counts["kept"], account.counts["people"]
            paths = [into / partition_name(number) for number in range(len(made))]
            for key, path in zip(made, paths, strict=True):
                crew.bring(key, path)
        return paths, staged

    def _work(self, crew: Crew, previous: Sequence[Path]) -> tuple[Account, list[str]]:
        """Gives the partitions in order of their buckets."""
        stored = [path.stat().st_size for path in previous]
        piles = self._piles(previous)
        common: dict[str, Any] = {"rules": self._schema.to_dict(), "piles": piles}

        def work(step: Step, into: Path, threads: int) -> Account:
            if step.work == "add stored":
                return pile_stored(previous[step.first : step.first + step.count], self._schema, piles, into, threads)
            if step.work == "read" and len(self._parts) == 1:  # it is open already, which may have taken long
                return self._reader.read(piles, into, threads)
            return take_step(step, self._source, self._towers, crew.opened, into, threads)

        def do(steps: list[Step], start: float, end: float) -> list[Done]:
            return crew.do(steps, work, lambda done: self._between(start, end)(done / len(steps)))

        reads = [Step(work="read", first=first, count=count, **common) for first, count in self._parts]
        adds = [Step(work="add stored", first=first, count=count, **common) for first, count in parts_of(stored)]
        piled = do(reads, 0, _READING) + do(adds, _READING, _READING)
        counts = added(Account(**each.account) for each in piled).counts
        count = math.ceil(partitions_for(counts["piled"], counts["bytes"]) / piles)
        inputs = [[each.files[name] for each in piled if name in each.files] for name in map(pile_name, range(piles))]
        sorts = [Step(work="sort", first=at, count=count, inputs=keys, **common) for at, keys in enumerate(inputs)]
        made = do(sorts, _READING, 1)
        self._progress(1)
        partitions = [each.files[name] for each in made for name in sorted(each.files)]
        return added(Account(**each.account) for each in piled + made), partitions

    def _piles(self, previous: Sequence[Path]) -> int:
        size = self._source.size + sum(path.stat().st_size for path in previous)
        return min(parts_in(size), _MOST_PILES)

    def _between(self, start: float, end: float) -> Progress:
        return lambda share: self._progress(start + share * (end - start))


def take_step(step: Step, source: Source, towers: Path | None, opened: Opener, into: Path, threads: int) -> Account:
    """One that needs nothing of the worker that planned it."""
    schema = Schema.parse(step.rules)
    if step.work == "read":
        return RecordReader(step.part_of(source), schema, towers).read(step.piles, into, threads)
    with ExitStack() as stack:
        files = [stack.enter_context(opened(key)) for key in step.inputs]
        return sort_pile(files, buckets_in(step.first, step.piles), step.count, schema, into, threads)
