"""Every fault at every step of each way to a release, on both stacks: python -m benchmarks.crashes

Each journey also runs once with a planted fault, which the checks must catch.
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import threading
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.stacks import STACKS
from tests.system.crashes.faults import KILLS, MISHAPS, full_disk
from tests.system.crashes.purchases import JOURNEYS
from tests.system.crashes.trials import running_rig

TRIES = 3
NODES = {"embedded": 3, "production": 6}
"""At once, since most of a trial is waiting for a lease. Together they take about 14 GB."""
interrupted = threading.Event()


class Run:
    """One stack's trials, which its nodes take from one list."""

    def __init__(self, name, seed, only, journeys, most):
        self.name, self.seed, self.journeys, self.most = name, seed, journeys, most
        self.faults = [fault for fault in KILLS[name] + MISHAPS[name] if not only or fault.__name__ in only]
        self.outcomes, self.unreached, self.broken = defaultdict(list), [], []
        self._waiting, self._lock = None, threading.Lock()

    def work(self):
        """After a trial that breaks a rule, a new node takes over, and the old one's logs are kept."""
        while self._waiting != [] and not interrupted.is_set():
            folder = Path(tempfile.mkdtemp(prefix=f"stoa-crashes-{self.name}-"))
            try:
                with running_rig(folder, self.name) as rig:
                    while not interrupted.is_set() and (trial := self._next(rig)):
                        self._try(rig, *trial)
                    assert not (problems := rig.stack.problems()), problems
            except Exception:
                self.broken.append(folder)
                print(f"{traceback.format_exc()}The logs are in {folder}", file=sys.stderr)
                if self._waiting is None:
                    raise
            else:
                shutil.rmtree(folder)

    def rows(self):
        for fault in filter(self.outcomes.get, self.faults):
            seconds = [each.seconds for each in self.outcomes[fault]]
            delivered = sum(each.status == "delivered" for each in self.outcomes[fault])
            times = f"{statistics.median(seconds):.0f} | {max(seconds):.0f}"
            yield f"| {self.name} | {fault.__name__} | {delivered} | {len(seconds) - delivered} | {times} |"

    def _next(self, rig):
        with self._lock:
            if self._waiting is None:
                chance = random.Random(self.seed)
                faults = [fault for fault in self.faults if fault is not full_disk or rig.can_fill_disk]
                waiting = []
                for journey in self.journeys:
                    steps = sorted(rig.visits(JOURNEYS[journey]))
                    trials = [(journey, fault, step, chance.random()) for fault in faults for step in steps]
                    waiting += chance.sample(trials, min(self.most or len(trials), len(trials)))
                    waiting.append((journey, None, "its twin", 0))
                    print(f"{self.name}, {journey}: {len(steps)} steps", flush=True)
                chance.shuffle(waiting)
                self._waiting = waiting
            return self._waiting and self._waiting.pop()

    def _try(self, rig, journey, fault, step, seed):
        kind = JOURNEYS[journey]
        if not fault:
            assert rig.catches_the_twin_of(kind), f"the planted fault of {journey} was missed"
            return
        outcome = "broke a rule"
        try:
            outcome = next(filter(None, (rig.run(fault, step, seed, kind) for _ in range(TRIES))), None)
        finally:
            print(
                self.name,
                journey,
                fault.__name__,
                step,
                outcome or "not reached",
                sep=", ",
                file=sys.stderr,
                flush=True,
            )
        if outcome:
            self.outcomes[fault].append(outcome)
            assert outcome.seconds <= 60, "the order took over a minute"
        else:
            self.unreached.append(step)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", nargs="+", choices=STACKS, default=STACKS)
    parser.add_argument("--faults", nargs="+", help="all by default")
    parser.add_argument("--journeys", nargs="+", choices=JOURNEYS, default=list(JOURNEYS))
    parser.add_argument("--most", type=int, help="tries only a seeded sample of so many, for each journey and stack")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    runs = [Run(name, given.seed, given.faults, given.journeys, given.most) for name in given.stacks]
    with ThreadPoolExecutor(sum(NODES.values())) as nodes:
        try:
            list(nodes.map(Run.work, [run for run in runs for _ in range(NODES[run.name])]))
        finally:
            interrupted.set()
    print("| Stack | Fault | Delivered | Refunded | Median seconds | Most |\n" + "|---" * 6 + "|")
    print(*(row for run in runs for row in run.rows()), sep="\n")
    kills = sum(len(run.outcomes[fault]) for run in runs for fault in KILLS[run.name])
    broken, unreached = sum(len(run.broken) for run in runs), sum(len(run.unreached) for run in runs)
    print(f"{kills} kills. {broken} trials broke a rule, and {unreached} missed their step.")
    sys.exit(bool(broken or unreached))


if __name__ == "__main__":
    main()
