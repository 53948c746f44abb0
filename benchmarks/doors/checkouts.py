"""A checkout of Stoa whose programs are timed with this interpreter, and the table that compares checkouts."""

import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import measured


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @property
    def python_path(self):
        return f"{self.folder}:{self.folder / 'client/src'}"

    def run(self, *command):
        return measured(["env", f"PYTHONPATH={self.python_path}", *command])

    def python(self, code, *arguments):
        return self.run(sys.executable, "-P", "-c", code, *arguments)


def floor(code, *arguments):
    """The least of two runs, since the first may have to compile or to fetch its library."""
    return min((measured([sys.executable, "-c", code, *arguments]) for _ in range(2)), key=lambda cost: cost.seconds)


class Table:
    """Markdown, printed a line at a time. The first checkout must do everything, and the others may lack some of it."""

    def __init__(self, title, labels, checkouts):
        self._checkouts = checkouts
        others = [f"{each.folder.name}: {what}" for each in checkouts[1:] for what in ("s", "CPU s", "MB")]
        heads = [*labels, "Seconds", "CPU s", "Peak MB", "Floor, s", "Floor, MB", "Times the floor", *others]
        print(f"\n### {title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|", flush=True)

    def add(self, labels, least, measure):
        own = measure(self._checkouts[0])
        ratio = own.seconds / least.seconds
        cells = [*labels, *_cells(own), f"{least.seconds:.2f}", f"{least.megabytes:.0f}", f"{ratio:.1f}"]
        for checkout in self._checkouts[1:]:
            try:
                cells += _cells(measure(checkout))
            except RuntimeError as refusal:
                print(f"{checkout.folder.name}: {str(refusal).strip().splitlines()[-1]}", file=sys.stderr)
                cells += ["–"] * 3
        print(f"| {' | '.join(cells)} |", flush=True)


def _cells(cost):
    return [f"{cost.seconds:.2f}", f"{cost.cpu_seconds:.2f}", f"{cost.megabytes:,.0f}"]
