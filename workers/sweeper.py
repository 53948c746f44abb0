"""The sweeper. It runs on a thread of each worker, since as a task it could be lost, or wait behind long jobs."""

import logging
import tempfile
import threading
import time
from typing import Any

from celery.signals import task_prerun, worker_ready
from django.db import connection

from marketplace.datasets.work import delete_used_files
from marketplace.federation.inbound import forget_old_nonces
from marketplace.jobs import broker
from marketplace.jobs.mapreduce import delete_abandoned_partials
from marketplace.jobs.services import resend_stalled
from marketplace.joint.owner import close_abandoned
from marketplace.joint.services import follow_all
from marketplace.orders.services import expire_overdue
from marketplace.storage import delete_abandoned_scratch, process_folder

INTERVAL_SECONDS = 5

log = logging.getLogger(__name__)


def sweep() -> None:
    deletions = (
        delete_used_files,
        delete_abandoned_partials,
        delete_abandoned_scratch,
        broker.prune,
        forget_old_nonces,
    )
    for chore in (resend_stalled, expire_overdue, close_abandoned, follow_all, *deletions):
        try:
            chore()
        except Exception:
            log.exception("The sweeper could not %s.", chore.__name__)


@task_prerun.connect
def keep_temporary_files_in_reach(**_: Any) -> None:
    """Ingest spills raw rows to temporary folders, which must be where the sweeper looks."""
    tempfile.tempdir = process_folder()


@worker_ready.connect
def start(**_: Any) -> None:
    threading.Thread(target=_sweep_forever, name="sweeper", daemon=True).start()


def _sweep_forever() -> None:
    while True:
        sweep()
        connection.close()
        time.sleep(INTERVAL_SECONDS)
