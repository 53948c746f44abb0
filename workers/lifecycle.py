"""A worker's start and its orderly stop, which costs its jobs nothing."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any

import billiard
from celery.signals import celeryd_init, worker_ready, worker_shutdown

from marketplace.core.scratch import delete_abandoned_scratch
from marketplace.federation.peers import schedule
from marketplace.jobs import broker, presence
from marketplace.jobs.models import Worker
from workers import sweeper

_REQUESTS_TO_STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
_SECONDS_TO_DIE = 0.2  # a killed process keeps the lock on its temporary files until it is gone

log = logging.getLogger(__name__)


@celeryd_init.connect
def choose_name(sender: str, **_: Any) -> None:
    presence.choose_name(sender.partition("@")[0])


@worker_ready.connect
def start(sender: Any, **_: Any) -> None:
    pool, slots = Worker.Pool.MAP, 0
    if sender.app.conf.task_default_queue in sender.app.amqp.queues.consume_from:
        pool, slots = Worker.Pool.JOBS, sender.controller.concurrency - broker.SPARE_PROCESSES
        for request in _REQUESTS_TO_STOP:
            signal.signal(request, _stop_at_once)
    threading.Thread(target=sweeper.sweep_forever, args=(pool, slots), name="sweeper", daemon=True).start()
    threading.Thread(target=schedule.run_forever, args=(sweeper.PEER_CHORES,), name="peers", daemon=True).start()


@worker_shutdown.connect
def leave(**_: Any) -> None:
    presence.leave(presence.own_name())


def _stop_at_once(*_: object) -> None:
    """Celery would wait for the jobs, and whoever stops it would soon kill it, which looks like a crash."""
    for request in _REQUESTS_TO_STOP:
        signal.signal(request, signal.SIG_IGN)
    logging.getLogger("multiprocessing").disabled = True  # it would report the processes as lost
    try:
        leave()
        _kill_processes()
        time.sleep(_SECONDS_TO_DIE)
        delete_abandoned_scratch()
    except Exception:
        log.exception("The worker did not stop in order.")
    _kill_processes()  # the pool may have replaced some, and any call to it could wait on its threads
    os._exit(0)


def _kill_processes() -> None:
    for process in billiard.active_children():
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
