"""What can go wrong while a process waits at a step. `stoa serve` restarts its own children."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from uuid import UUID

import psutil
from celery import Celery

from tests.support.stacks import family_of, is_alive, kill
from tests.system.e2e.market import wait_for

OUTAGE_SECONDS = 2


def web(trial):
    kill(trial.stack.program("stoa-web"))


def worker(trial):
    """The one process at the step, as when memory runs out, or else its whole pool."""
    pool = trial.stack.program("--hostname=map" if trial.step.startswith("stoa.map") else "stoa-jobs")
    kill([trial.process] if trial.process in pool and trial.chance.random() < 0.5 else pool)


def node(trial):
    """All its processes at once, or `stoa serve` alone, whose children must not outlive it."""
    everything = family_of(trial.stack.node.process)
    kill(everything if trial.chance.random() < 0.5 else everything[:1])
    trial.go_on()
    wait_for(lambda: not any(map(is_alive, everything)), "the node's children to end", seconds=40)
    trial.restart = trial.stack.node.start


def broker(trial):
    """Every message is lost. The embedded broker is only a file, which is emptied."""
    if trial.stack.broker:
        _outage(trial, trial.stack.broker)
    else:
        with closing(sqlite3.connect(trial.stack.home / "broker.sqlite3", 60)) as file:
            trial.go_on()
            for _ in range(OUTAGE_SECONDS * 50):
                with file:
                    file.execute("DELETE FROM kombu_message")
                time.sleep(0.02)


def database(trial):
    _outage(trial, trial.stack.database)


def twice(trial):
    """Each waiting or running task is delivered two more times."""
    stack = trial.stack
    url = stack.environment.get("STOA_BROKER_URL", f"sqla+sqlite:///{stack.home}/broker.sqlite3")
    tasks = [("stoa.work", [], "celery") for _ in stack.rows("SELECT id FROM jobs_job")]
    tasks += [("stoa.map", [str(UUID(str(row)))], "map") for (row,) in stack.rows("SELECT id FROM jobs_maptask")]
    with Celery(broker=url, set_as_current=False) as sender:
        for task, arguments, queue in tasks * 2:
            sender.send_task(task, arguments, queue=queue)
    time.sleep(1)


def two_workers(trial):
    """The process freezes for longer than its lease, and wakes up after another has had the chance to take over."""
    trial.process.suspend()
    try:
        trial.wait_for_the_journey(trial.lease_seconds * 1.5)
    finally:
        with suppress(psutil.NoSuchProcess):  # the web server ends a process that is silent for long
            trial.process.resume()


def full_disk(trial):
    """It stays full for longer than a job's three attempts take."""
    filler = trial.stack.home / "filler"
    end = time.monotonic() + trial.lease_seconds * 0.7
    with filler.open("wb", buffering=0) as file:
        while time.monotonic() < end:
            with suppress(OSError):
                while True:
                    file.write(bytes(2**16))
            trial.go_on()
            time.sleep(0.05)
    filler.unlink()


def _outage(trial, server):
    server.kill()
    trial.go_on()
    time.sleep(OUTAGE_SECONDS)
    trial.restart = server.start


@contextmanager
def small_disk(folder):
    """Gives whether `folder` could be made a disk of its own, which takes root."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "stoa", folder]
    is_mounted = sys.platform == "linux" and os.geteuid() == 0 and not subprocess.run(mount).returncode
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


KILLS = {"embedded": (web, worker, node), "production": (web, worker, node, broker, database)}
MISHAPS = {"embedded": (broker, twice, two_workers, full_disk), "production": (twice, two_workers, full_disk)}
