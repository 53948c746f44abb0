"""The sweeper. It runs on a thread of each worker, since as a task it could be lost, or wait behind long jobs."""

import logging
import threading
import time
from typing import Any

from celery.signals import worker_ready
from django.db import connection

from marketplace.datasets.work import delete_used_files
from marketplace.jobs import broker
from marketplace.jobs.mapreduce import delete_abandoned_partials
from marketplace.jobs.services import resend_stalled
from marketplace.orders.services import expire_overdue

INTERVAL_SECONDS = 5

log = logging.getLogger(__name__)


def sweep() -> None:
    for chore in (resend_stalled, expire_overdue, delete_used_files, delete_abandoned_partials, broker.prune):
        try:
            chore()
        except Exception:
            log.exception("The sweeper could not %s.", chore.__name__)


@worker_ready.connect
def start(**_: Any) -> None:
    threading.Thread(target=_sweep_forever, name="sweeper", daemon=True).start()


def _sweep_forever() -> None:
    while True:
        sweep()
        connection.close()
        time.sleep(INTERVAL_SECONDS)
