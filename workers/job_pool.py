"""A worker of the jobs pool: one process takes Celery's messages and sweeps, and the others run jobs.

Celery's own pool would either load the code again in each process, or fork from one whose threads may hold locks.
"""

import logging
import os
import signal
import socket
from functools import partial

from celery.signals import celeryd_after_setup
from django.db import connection

from marketplace.core.scratch import delete_abandoned_scratch
from marketplace.core.supervision import REQUESTS_TO_STOP, Child, Supervisor
from marketplace.jobs import presence, turns
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Worker
from mechanisms.products.registry import load_products
from workers import bell, sweeper, tasks
from workers.app import app

IDLE_SECONDS = 30
"""A process that has worked ends after this long without a job, and a fresh one takes its place. Only that returns all
of its memory. Longer would keep that memory, and spare more orders the half second that numba takes to load."""
_HESITATION_SECONDS = 0.01  # lets a process that is already warm take the job
_NICENESS = 10  # someone waits for each request, so it gets the cores first; more would starve jobs on a busy node

log = logging.getLogger(__name__)


def run(slots: int) -> None:
    """An orderly stop does not wait for the jobs, and costs them no attempt."""
    presence.choose_name(Worker.Pool.JOBS)
    load_products()
    supervisor, listener = Supervisor(), Child("stoa-listener", partial(_listen, slots))
    try:
        supervisor.start(listener, *(Child("stoa-job", _take_jobs) for _ in range(slots + turns.SPARE_PROCESSES)))
        supervisor.watch()
    finally:
        supervisor.stop([listener])  # or it could say again that this worker is alive
        try:
            presence.leave(presence.own_name())
        except Exception:
            log.exception("The worker could not hand back its jobs.")
        supervisor.stop()
        delete_abandoned_scratch()


def _listen(slots: int) -> None:
    celeryd_after_setup.connect(lambda **_: sweeper.start(Worker.Pool.JOBS, slots), weak=False)
    options = {"pool_cls": "solo", "concurrency": 1, "prefetch_multiplier": 0}  # a message takes no time
    worker = app.Worker(hostname=f"jobs@{socket.gethostname()}", loglevel="WARNING", quiet=True, **options)
    worker.start()


def _take_jobs() -> None:
    for request in REQUESTS_TO_STOP:  # Ctrl+C reaches every process, and the jobs must be handed back first
        signal.signal(request, signal.SIG_IGN)
    os.nice(_NICENESS)
    is_called = bell.answer(hesitation=_HESITATION_SECONDS)
    while is_called:
        try:
            tasks.work()
        except Exception as error:
            jobs.log_fault("Taking jobs", error)
            connection.close()
        is_called = bell.answer(within=IDLE_SECONDS)
    connection.close()
