"""One fault at one step of a journey, on a running node."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

from tests.support.machine import CHECKOUT
from tests.support.stacks import running_stack
from tests.system.crashes.faults import node, small_disk, worker
from tests.system.crashes.journey import ROWS, Journey, leftovers
from tests.system.crashes.steps import SECOND_DRAW, Steps
from tests.system.e2e.market import wait_for

_SURE_VISITS = 2
_ONE_RESTART = threading.Lock()
"""Whole nodes that start at once would time each other's use of the cores, and not their own recovery."""


@dataclass
class Outcome:
    status: str
    seconds: float
    """From the end of the fault, or the start of the restart, to the end of the order."""


class Rig:
    def __init__(self, stack, steps, lease_seconds, can_fill_disk):
        self.stack, self.steps, self.lease_seconds, self.can_fill_disk = stack, steps, lease_seconds, can_fill_disk
        self._visits = {}
        steps.begin()

    def visits(self, kind):
        """How often a journey passes each step, from one that meets no fault."""
        if kind not in self._visits:
            self._visits[kind] = self._run_calmly(kind)
        return self._visits[kind]

    def catches_the_twin_of(self, kind):
        """Whether the checks find the journey's planted fault. A second draw needs a crash after the first."""
        step = next(step for step in self.visits(kind) if step.startswith("stoa.release: store in orders"))
        with self.steps.planting(kind.plant):
            try:
                self.run(worker, step, kind=kind) if kind.plant == SECOND_DRAW else self._run_calmly(kind)
            except AssertionError as caught:
                if kind.plant not in str(caught):
                    raise
                return True
        return False

    def run(self, fault, step, seed=0, kind=Journey):
        """None if the journey did not pass the step, as when the sweeper was quicker to do it."""
        trial, visits = Trial(self, step, random.Random(seed)), self.visits(kind)[step]
        journey = self._prepared(kind)
        self.steps.begin(step, trial.chance.randint(1, min(visits or 1, _SURE_VISITS)))
        with ThreadPoolExecutor(1) as client, ExitStack() as turn:
            if fault is node:
                turn.enter_context(_ONE_RESTART)
            trial.journey = client.submit(lambda: (journey.run(), time.monotonic())[1])
            wait_for(lambda: self.steps.stopped_process() or (trial.journey.done() and not leftovers(self.stack)), step)
            if not (stopped := self.steps.stopped_process()):
                trial.journey.result()
                return None
            trial.process = psutil.Process(stopped)
            try:
                fault(trial)
            finally:
                trial.go_on()
            mended_at = time.monotonic()
            trial.restart()
            turn.close()
            seconds = trial.journey.result() - mended_at
        self._check(journey)
        return Outcome(journey.order["status"], max(seconds, 0))

    def _prepared(self, kind):
        self.steps.begin()
        journey = kind(self.stack)
        self._wait_until_tidy()
        return journey

    def _run_calmly(self, kind):
        journey = self._prepared(kind)
        self.steps.begin()
        journey.run()
        self._check(journey)
        return self.steps.visits()

    def _check(self, journey):
        self._wait_until_tidy()
        journey.check()
        assert not self.steps.drawn_twice(), SECOND_DRAW

    def _wait_until_tidy(self):
        try:
            wait_for(lambda: not leftovers(self.stack), "a tidy node", seconds=4 * self.lease_seconds + 30)
        except AssertionError:
            raise AssertionError(f"left over: {leftovers(self.stack)}") from None


class Trial:
    def __init__(self, rig, step, chance):
        self.stack, self.lease_seconds, self.step, self.chance = rig.stack, rig.lease_seconds, step, chance
        self._steps = rig.steps
        self.restart = lambda: None

    def go_on(self):
        """Let the process that waits at the step continue, if it lives."""
        self._steps.go_on()

    def wait_for_the_journey(self, seconds):
        wait([self.journey], seconds)


@contextmanager
def running_rig(folder, name, haste=False):
    """With `haste`, leases last 4 seconds in place of 30."""
    settings = {
        "DJANGO_SETTINGS_MODULE": "tests.system.crashes.settings",
        "PYTHONPATH": str(CHECKOUT),
        "STOA_TEST_STEPS": str(folder),
        "STOA_TEST_HASTE": "1" * haste,
        "STOA_ROWS_A_PARTITION": str(ROWS // 2),
    }
    with small_disk(folder / "home") as is_small, running_stack(folder, name, **settings) as stack:
        yield Rig(stack, Steps(folder), 4 if haste else 30, is_small)
