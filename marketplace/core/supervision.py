"""Keeping child processes running. They are forked, so the code is loaded once and its memory is shared.

A child copies all that its parent holds. So a parent only loads code and watches: it starts no thread, draws no noise,
and calls no server but the database, whose connections are closed before each fork.
"""

import ctypes
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from multiprocessing import connection, get_context
from multiprocessing.process import BaseProcess

from django.db import connections

REQUESTS_TO_STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
_TICK_SECONDS = 0.1
_PAUSE_SECONDS = 1  # so that a child that cannot start does not take a whole core
_SET_DEATH_SIGNAL, _SET_NAME = 1, 15  # from Linux's prctl.h

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Child:
    name: str
    """As `top` shows it, in at most 15 characters."""
    run: Callable[[], object]
    stop_signal: signal.Signals = signal.SIGKILL
    seconds_to_stop: float = 1
    runs_once: bool = False
    """It is not started again, and if it fails, so does its parent."""


def fork(child: Child) -> BaseProcess:
    parent = os.getpid()

    def run() -> None:
        end_with_parent()
        if os.getppid() != parent:
            return
        _prctl(_SET_NAME, child.name.encode())
        for request in REQUESTS_TO_STOP:
            signal.signal(request, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        child.run()

    connections.close_all()
    gc.freeze()  # a collection writes to each object that it visits, whose page is then no longer shared
    process = get_context("fork").Process(target=run, name=child.name)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, REQUESTS_TO_STOP)  # or the parent's handler could swallow one
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return process


def end_with_parent() -> None:
    """If that is killed outright, children that lived on would keep the port and the jobs from its next start."""
    _prctl(_SET_DEATH_SIGNAL, int(signal.SIGKILL))


def _prctl(option: int, value: int | bytes) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


class Supervisor:
    def __init__(self) -> None:
        self._running: dict[Child, BaseProcess] = {}
        self._due: dict[Child, float] = {}
        self._must_stop = False
        for request in REQUESTS_TO_STOP:
            signal.signal(request, self._note_request_to_stop)

    def start(self, *children: Child) -> None:
        for child in children:
            self._running[child] = fork(child)

    def watch(self, each_second: Callable[[], object] = lambda: None) -> None:
        """Until a signal asks this process to stop, start any child again that ends."""
        called_at = 0.0
        while not self._must_stop:
            for child, process in list(self._running.items()):
                if (status := process.exitcode) is not None and not self._must_stop:
                    self._follow_end(child, status)
            for child in [child for child, at in self._due.items() if at <= time.monotonic()]:
                del self._due[child]
                self.start(child)
            if time.monotonic() > called_at + 1:
                each_second()
                called_at = time.monotonic()
            time.sleep(_TICK_SECONDS)

    def stop(self, children: Iterable[Child] | None = None) -> None:
        """Those given, or all. One that outstays its time is killed."""
        chosen = list(self._running if children is None else children)
        ending = {child: self._running.pop(child) for child in chosen if child in self._running}
        asked_at = time.monotonic()
        for child, process in ending.items():
            if process.pid and process.is_alive():
                os.kill(process.pid, child.stop_signal)
        for child in sorted(ending, key=lambda child: child.seconds_to_stop):
            while ending[child].is_alive() and time.monotonic() < asked_at + child.seconds_to_stop:
                time.sleep(0.01)
            ending[child].kill()
        for process in ending.values():
            process.join()
            connection.wait([process.sentinel], _TICK_SECONDS)  # its own children hold this open until they are gone

    def _follow_end(self, child: Child, status: int) -> None:
        del self._running[child]
        if not child.runs_once:
            if status:
                log.warning("%s ended with status %d, and is restarting.", child.name, status)
            self._due[child] = time.monotonic() + (_PAUSE_SECONDS if status else 0)
        elif status:
            sys.exit(1)

    def _note_request_to_stop(self, *_: object) -> None:
        self._must_stop = True
