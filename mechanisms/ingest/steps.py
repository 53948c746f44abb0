"""A large ingest in steps, each of which another worker can take and a later attempt can keep.

A step writes files into a folder of its own, and gives an account. Both depend on the step and the source alone.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, Protocol, TypeVar

import pydantic

from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.workspace import hash_edition
from mechanisms.storage.layout import ROWS_A_PARTITION
from mechanisms.threads import worked_ahead

T = TypeVar("T")
BYTES_A_PART = 256 * ROWS_A_PARTITION  # some seconds of work, which a crash loses; smaller parts make more files
_THREADS = 2


class Step(pydantic.BaseModel):
    version: Literal[1] = 1
    """Of what steps write. It rises with any change to that, so that none is kept across such an upgrade."""
    hashed_by: str = pydantic.Field(default_factory=hash_edition)
    """Steps that hashed ids differently would put one person in two partitions."""
    work: Literal["read", "add stored", "sort"]
    rules: dict[str, Any]
    """The schema."""
    first: int
    """The first of the files or stored partitions to read, or the pile to sort."""
    count: int
    """How many of those to read, or the partitions to make."""
    piles: int = 0
    inputs: list[str] = []
    """The files of the pile."""

    def part_of(self, source: Source) -> Source:
        return replace(source, files=source.files[self.first : self.first + self.count])


class Done(pydantic.BaseModel):
    files: dict[str, str]
    """Where each is kept, by its name."""
    account: dict[str, Any]


Opener = Callable[[str], AbstractContextManager[Path]]
"""Gives a file that an earlier step made."""
Work = Callable[[Step, Path, int], pydantic.BaseModel]
"""Takes a step, into a folder and on so many threads."""


class Crew(Protocol):
    """Who takes the steps, and where their files are kept."""

    def do(self, steps: Sequence[Step], work: Work, on_done: Callable[[int], None]) -> list[Done]:
        """`on_done` is told, on the caller's thread, how many are done. A step's inputs go once it is."""

    def opened(self, key: str) -> AbstractContextManager[Path]: ...

    def bring(self, key: str, path: Path) -> None: ...


@dataclass(frozen=True)
class Alone:
    """This process, which keeps nothing past its folder."""

    folder: Path

    def do(self, steps: Sequence[Step], work: Work, on_done: Callable[[int], None]) -> list[Done]:
        def take(step: Step, threads: int) -> Done:
            into = Path(mkdtemp(dir=self.folder))
            account = work(step, into, threads).model_dump(mode="json")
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
        return [take(steps[0], _THREADS)]
    done = []
    for each in worked_ahead(lambda step: take(step, 1), steps, _THREADS):
        done.append(each)
        on_done(len(done))
    return done


def parts_of(sizes: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Of files with these sizes: the first of each part, and how many it has."""
    first = count = held = 0
    for size in sizes:
        if count and held + size > BYTES_A_PART:
            yield first, count
            first, count, held = first + count, 0, 0
        count, held = count + 1, held + size
    if count:
        yield first, count


def parts_in(size: int) -> int:
    return max(-(-size // BYTES_A_PART), 1)
