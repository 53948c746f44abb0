"""The start and the stop of a worker of the map pool, whose processes are Celery's own."""

import os
import signal
from contextlib import suppress
from typing import Any

import billiard
from celery.signals import worker_ready, worker_shutdown

from marketplace.cli.startup import hasten
from marketplace.jobs import presence
from marketplace.jobs.models import Worker
from workers import sweeper

hasten()
presence.choose_name(Worker.Pool.MAP)  # Celery loads this module after its first signals


@worker_ready.connect
def start(**_: Any) -> None:
    signal.signal(signal.SIGQUIT, _stop_at_once)
    sweeper.start(Worker.Pool.MAP, slots=0)


@worker_shutdown.connect
def leave(**_: Any) -> None:
    presence.leave(presence.own_name())


def _stop_at_once(*_: object) -> None:
    """Celery takes seconds over it. A task that is cut short is sent again."""
    try:
        leave()
    finally:
        for process in billiard.active_children():
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        os._exit(0)
