"""The record of noisy answers, which lets a retry replay them in place of drawing again."""

from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Entry:
    request: str
    """A SHA-256 hex digest of what was asked, and with what budget."""
    answer: Any
    """The noisy answer, as JSON values."""


class Journal(Protocol):
    """The journal of one charge."""

    def read(self, step: int) -> Entry | None: ...

    def write(self, step: int, entry: Entry) -> Entry:
        """Store `entry` durably unless the step has one already, and return the one that stands."""


@dataclass
class MemoryJournal:
    entries: dict[int, Entry] = field(default_factory=dict)

    def read(self, step: int) -> Entry | None:
        return self.entries.get(step)

    def write(self, step: int, entry: Entry) -> Entry:
        return self.entries.setdefault(step, entry)


class OutdatedError(Exception):
    """Today's Stoa asks other questions than those that an earlier order's journal answered."""


@dataclass(frozen=True)
class Replay:
    """An earlier order's journal, to which nothing can be added."""

    journal: Journal

    def read(self, step: int) -> Entry:
        if entry := self.journal.read(step):
            return entry
        raise OutdatedError

    def write(self, step: int, entry: Entry) -> Entry:
        raise OutdatedError
