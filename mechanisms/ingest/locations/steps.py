"""Ingest of location records in steps, each of which another worker can take and a later attempt can keep.

A step writes files into a folder of its own, and gives an account. It depends on the source alone.
"""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, Protocol, TypeVar

import pydantic

from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.locations.account import Account
from mechanisms.ingest.locations.piles import buckets_in
from mechanisms.ingest.locations.reading import RecordReader, pile_stored
from mechanisms.ingest.locations.sorting import sort_pile
from mechanisms.schema.model import Schema
from mechanisms.threads import worked_ahead

T = TypeVar("T")
THREADS = 2


class Step(pydantic.BaseModel):
    version: Literal[1] = 1
    """Of what steps write. It rises with any change to that, so that none is kept across such an upgrade."""
    work: Literal["read", "add stored", "sort"]
    rules: dict[str, Any]
    """The schema."""
    piles: int
    first: int
    """The first of the files or stored partitions to read, or the pile to sort."""
    count: int
    """How many of those to read, or the partitions to make."""
    inputs: list[str] = []
    """The files of the pile."""


class Done(pydantic.BaseModel):
    files: dict[str, str]
    """Where each is kept, by its name."""
    account: Account


@dataclass(frozen=True)
class Materials:
    source: Source
    towers: Path | None
    opened: Callable[[str], AbstractContextManager[Path]]
    """Gives a file that an earlier step made."""
    previous: Sequence[Path] = ()
    reader: RecordReader | None = None
    """Of the whole source, if it is open already."""

    def do(self, step: Step, into: Path, threads: int) -> Account:
        schema, wanted = Schema.parse(step.rules), slice(step.first, step.first + step.count)
        if step.work == "add stored":
            return pile_stored(self.previous[wanted], schema, step.piles, into, threads)
        if step.work == "read":
            part = replace(self.source, files=self.source.files[wanted])
            reader = self.reader if part == self.source else None
            return (reader or RecordReader(part, schema, self.towers)).read(step.piles, into, threads)
        with ExitStack() as stack:
            files = [stack.enter_context(self.opened(key)) for key in step.inputs]
            return sort_pile(files, buckets_in(step.first, step.piles), step.count, schema, into, threads)


class Crew(Protocol):
    """Who takes the steps, and where their files are kept."""

    def do(self, steps: Sequence[Step], materials: Materials, on_done: Callable[[int], None]) -> list[Done]:
        """`on_done` is told, on the caller's thread, how many are done. A step's inputs go once it is."""

    def opened(self, key: str) -> AbstractContextManager[Path]: ...

    def bring(self, key: str, path: Path) -> None: ...


@dataclass(frozen=True)
class Alone:
    """This process, which keeps nothing past its folder."""

    folder: Path

    def do(self, steps: Sequence[Step], materials: Materials, on_done: Callable[[int], None]) -> list[Done]:
        def take(step: Step, threads: int) -> Done:
            into = Path(mkdtemp(dir=self.folder))
            account = materials.do(step, into, threads)
            for key in step.inputs:
                Path(key).unlink()
            return Done(files={path.name: str(path) for path in into.iterdir()}, account=account)

        return side_by_side(take, steps, on_done)

    def opened(self, key: str) -> AbstractContextManager[Path]:
        return nullcontext(Path(key))

    def bring(self, key: str, path: Path) -> None:
        shutil.move(key, path)


def side_by_side(take: Callable[[Step, int], T], steps: Sequence[Step], on_done: Callable[[int], None]) -> list[T]:
    """A lone step has all the threads. Several have one each, so that one works while another waits for the disk."""
    if len(steps) == 1:
        return [take(steps[0], THREADS)]
    done = []
    for each in worked_ahead(lambda step: take(step, 1), steps, THREADS):
        done.append(each)
        on_done(len(done))
    return done
