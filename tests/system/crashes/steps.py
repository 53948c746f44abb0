"""The folder through which a test and a node's processes talk about steps.

A step is the moment before a request or a task commits, stores or deletes a file, or sends a message. Steps are found
by running a journey, so a new one is covered without anyone naming it.
"""

import json
import os
import time
from collections import Counter
from contextlib import contextmanager, suppress

SLOW_ROWS = 777
# The faults that can be planted, each named by the words of the check that must catch it.
SECOND_CHARGE = "the listing was not charged once"
SECOND_DRAW = "noise was drawn twice"
CHARGED_AFRESH = "more than the difference was charged"
PLACED_TWICE = "ordered twice"


class Steps:
    def __init__(self, folder):
        self._trace, self._wanted, self._stopped = (folder / name for name in ("trace", "wanted", "stopped"))
        self._answers = folder / "answers"
        self._planted = folder / "planted-fault"
        self.slow_orders_end = folder / "slow-orders-end"

    def begin(self, stop_at=None, visit=1):
        self._trace.write_text("")
        draft = self._wanted.with_suffix(".draft")
        draft.write_text(json.dumps([stop_at, visit]))
        draft.replace(self._wanted)

    def reach(self, step):
        """In the node: wait here if this is the step that the test wants."""
        with self._trace.open("a") as trace:
            trace.write(f"{step}\n")
        with suppress(FileNotFoundError):
            wanted, visit = json.loads(self._wanted.read_text())
            if step == wanted and self.visits()[step] >= visit:
                self._wanted.unlink()
                self._stopped.write_text(str(os.getpid()))
                while self._stopped.exists():
                    time.sleep(0.02)

    def visits(self):
        return Counter(self._trace.read_text().splitlines())

    def stopped_process(self):
        with suppress(FileNotFoundError, ValueError):
            return int(self._stopped.read_text())

    def go_on(self):
        self._stopped.unlink(missing_ok=True)

    @contextmanager
    def planting(self, fault):
        self._planted.write_text(fault)
        try:
            yield
        finally:
            self._planted.unlink()
            self._answers.write_text("")

    def is_planted(self, fault):
        with suppress(FileNotFoundError):
            return self._planted.read_text() == fault

    def note_answer(self, charge, step, digest):
        with self._answers.open("a") as answers:
            answers.write(f"{charge}/{step} {digest}\n")

    def drawn_twice(self):
        """The steps of a charge at which products were given more than one noisy answer."""
        given = Counter(line.split()[0] for line in set(self._answers.read_text().splitlines()))
        return [step for step, answers in given.items() if answers > 1]
