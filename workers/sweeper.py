"""The sweeper. It runs on a thread of each worker, since as a task it could be lost, or wait behind long jobs."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import Any

from celery.signals import worker_ready, worker_shutdown
from django.db import Error, connection

from marketplace.datasets.availability import reject_orders_of_withdrawn
from marketplace.datasets.work import delete_used_files
from marketplace.federation.inbound import forget_old_nonces
from marketplace.jobs import broker, presence
from marketplace.jobs.mapreduce import delete_abandoned_partials
from marketplace.jobs.models import Worker
from marketplace.jobs.services import resend_stalled
from marketplace.jobs.tentative import delete_abandoned_files
from marketplace.joint.owner import close_abandoned
from marketplace.joint.services import follow_all
from marketplace.orders.services import expire_overdue
from marketplace.oversight.stops import reject_stopped
from marketplace.scratch import delete_abandoned_scratch

INTERVAL_SECONDS = 5

log = logging.getLogger(__name__)


def sweep() -> None:
    deletions = (
        delete_used_files,
        delete_abandoned_files,
        delete_abandoned_partials,
        delete_abandoned_scratch,
        broker.prune,
        forget_old_nonces,
    )
    endings = (expire_overdue, reject_stopped, reject_orders_of_withdrawn, close_abandoned)
    for chore in (resend_stalled, *endings, follow_all, *deletions):
        try:
            chore()
        except Exception:
            log.exception("The sweeper could not %s.", chore.__name__)


@worker_ready.connect
def start(sender: Any, **_: Any) -> None:
    takes_jobs = sender.app.conf.task_default_queue in sender.app.amqp.queues.consume_from
    worker = (_name_of(sender), Worker.Pool.JOBS if takes_jobs else Worker.Pool.MAP)
    threading.Thread(target=_sweep_forever, args=worker, name="sweeper", daemon=True).start()


@worker_shutdown.connect
def leave(sender: Any, **_: Any) -> None:
    presence.leave(_name_of(sender))


def _name_of(worker: Any) -> str:
    return f"{worker.hostname}, process {os.getpid()}"


def _sweep_forever(name: str, pool: Worker.Pool) -> None:
    while True:
        with suppress(Error):  # the chores log a database that is down
            presence.beat(name, pool)
        sweep()
        connection.close()
        time.sleep(INTERVAL_SECONDS)
