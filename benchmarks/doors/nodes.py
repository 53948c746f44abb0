"""A checkout's `stoa serve`, and what its processes use while a call is under way."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from benchmarks.processes import STOA, Cost
from tests.support.stacks import ACCOUNTS, family_of
from tests.system.e2e.market import Market, environment, free_port, started, wait_for

_MIGRATE = "from marketplace.cli.node import set_up_django; set_up_django()"
_SECONDS_BETWEEN_LOOKS = 0.2


class Node:
    def __init__(self, market, process):
        self.market, self._process = market, psutil.Process(process.pid)

    def cost_of(self, work):
        """`work` gives the cost of a caller that is a process of its own, whose CPU time then counts too."""
        is_done, sizes = threading.Event(), []

        def watch():
            while not is_done.wait(_SECONDS_BETWEEN_LOOKS):
                sizes.append(self._total(_bytes_of))

        (watcher := threading.Thread(target=watch)).start()
        start, before = time.perf_counter(), self._total(_cpu_seconds_of)
        try:
            caller = work()
            seconds, used = time.perf_counter() - start, self._total(_cpu_seconds_of) - before
        finally:
            is_done.set()
            watcher.join()
        peak = max([*sizes, self._total(_bytes_of)])
        return Cost(seconds, used + (caller.cpu_seconds if caller else 0), peak / 2**20)

    def _total(self, measure):
        total = 0
        for process in family_of(self._process):
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total


def _cpu_seconds_of(process):
    return sum(process.cpu_times()[:4])  # with that of children that have ended


def _bytes_of(process):
    """Pages that processes share count once, where the system can tell."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss)


@contextmanager
def running_node(checkout, folder):
    folder.mkdir()
    place = {"cwd": folder, "env": environment(folder / "home", PYTHONPATH=checkout.python_path)}
    passwords, tokens = json.loads(subprocess.check_output([sys.executable, "-c", _MIGRATE + ACCOUNTS], **place))
    market = Market(folder / "home", f"http://127.0.0.1:{(port := free_port())}", tokens, passwords)

    def answers():
        assert process.poll() is None, (folder / "node.log").read_text()
        with suppress(httpx.TransportError):
            return market.call("buyer", "GET", "me/")

    with started([STOA, "serve", "--port", str(port)], folder / "node.log", **place) as process:
        wait_for(answers, "the node")
        yield Node(market, process)
