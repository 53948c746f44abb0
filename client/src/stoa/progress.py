"""Telling the user how a transfer or a wait is going."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from stoa.display import plain


@dataclass(frozen=True)
class Progress:
    task: str
    """Such as `Downloading data.csv`."""
    state: str = ""
    share: float | None = None
    """From 0 to 1, where it is known."""
    is_over: bool = False


Listener = Callable[[Progress], None]


class StatusLine:
    """One line on standard error that is written over. A log gets a line for each change of state instead."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, progress: Progress) -> None:
        is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        share = f"{progress.share:.0%}" if is_live and progress.share is not None else ""
        line = plain(f"{progress.task}: {progress.state} {share}".strip())
        if is_live and (line != self._shown or progress.is_over):
            print(f"\r{line:<{len(self._shown)}}", end="\n" * progress.is_over, file=sys.stderr, flush=True)
        elif line != self._shown:
            print(line, file=sys.stderr)
        self._shown = "" if progress.is_over else line
