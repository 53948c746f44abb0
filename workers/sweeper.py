"""The sweeper. It runs on a thread of each worker, since as a task it could be lost, or wait behind long jobs."""

import logging
import threading
import time
from contextlib import suppress

from django.db import Error, connection

from marketplace.accounts.outbox import send_due_mail
from marketplace.care.availability import reject_orders_of_withdrawn
from marketplace.care.erasure_dates import erase_due
from marketplace.core.scratch import delete_abandoned_scratch
from marketplace.datasets.work import delete_used_files
from marketplace.federation.joint.owner import close_abandoned
from marketplace.federation.joint.services import follow_all
from marketplace.federation.peers import schedule
from marketplace.federation.peers.harvest import harvest_if_due
from marketplace.federation.peers.inbound import forget_old_nonces
from marketplace.federation.remote.home import follow_orders
from marketplace.federation.remote.offers import follow_offers
from marketplace.federation.remote.owner import expire_forsaken, reject_revoked
from marketplace.jobs import broker, deaths, presence
from marketplace.jobs.mapreduce import delete_abandoned_partials
from marketplace.jobs.models import Worker
from marketplace.jobs.tentative import delete_abandoned_files
from marketplace.operations.stops import reject_stopped
from marketplace.orders.attachments import delete_unused_attachments
from marketplace.orders.services import expire_overdue, reject_outgrown, reject_unfounded
from marketplace.subscriptions.placing import place_due, place_due_at
from marketplace.subscriptions.services import end_those_of_withdrawn
from workers.tasks import call_another_process

INTERVAL_SECONDS = 5
PEER_CHORES: list[schedule.Chore] = [
    harvest_if_due,
    follow_offers,
    follow_orders,
    reject_revoked,
    expire_forsaken,
    place_due_at,
]
"""They call other nodes, so they have a thread of their own."""

log = logging.getLogger(__name__)


def sweep() -> None:
    deletions = (
        erase_due,
        delete_used_files,
        delete_abandoned_files,
        delete_abandoned_partials,
        delete_abandoned_scratch,
        delete_unused_attachments,
        broker.prune,
        forget_old_nonces,
    )
    endings = (expire_overdue, reject_stopped, reject_outgrown, reject_orders_of_withdrawn, close_abandoned)
    for chore in (*endings, reject_unfounded, end_those_of_withdrawn, follow_all, place_due, *deletions, send_due_mail):
        try:
            chore()
        except Exception:
            log.exception("The sweeper could not %s.", chore.__name__)


def start(pool: Worker.Pool, slots: int) -> None:
    threading.Thread(target=_sweep_forever, args=(pool, slots), name="sweeper", daemon=True).start()
    threading.Thread(target=schedule.run_forever, args=(PEER_CHORES,), name="peers", daemon=True).start()


def _sweep_forever(pool: Worker.Pool, slots: int) -> None:
    while True:
        with suppress(Error):  # the chores log a database that is down
            presence.beat(presence.own_name(), pool, slots)
            if pool == Worker.Pool.JOBS:
                deaths.free_jobs_of_the_dead()
                call_another_process()
        sweep()
        connection.close()
        time.sleep(INTERVAL_SECONDS)
