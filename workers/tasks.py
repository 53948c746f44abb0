"""The two tasks. A message only says that jobs are waiting, or gives the id of a `MapTask`."""

import gc
from collections.abc import Callable

from django.db import close_old_connections

from marketplace.care import erasure
from marketplace.core.scratch import keep_temporary_files_in_reach
from marketplace.datasets import work as datasets
from marketplace.federation.joint import answering, coordinating
from marketplace.gateway import work as gateways
from marketplace.jobs import broker, presence, turns
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders import fidelity
from marketplace.orders import work as orders
from marketplace.subscriptions import placing
from workers import bell
from workers.app import app
from workers.giving_way import run_until_it_gives_way

WORK: dict[str, tuple[Callable[[Job], None], Callable[[Job, str], None]]] = {
    Job.Task.PROPOSE: (datasets.propose, datasets.fail_listing),
    Job.Task.PROFILE: (datasets.profile, datasets.fail_profile),
    Job.Task.LIST: (datasets.list_dataset, datasets.fail_listing),
    Job.Task.ADD_VERSION: (datasets.add_version, datasets.fail_version),
    Job.Task.ERASE: (erasure.erase, erasure.fail),
    Job.Task.RELEASE: (orders.fill, orders.fail),
    Job.Task.JOIN: (coordinating.coordinate, coordinating.fail),
    Job.Task.ANSWER: (answering.answer, answering.fail),
    Job.Task.COMPARE: (fidelity.compare, fidelity.fail),
    Job.Task.TRAIN: (gateways.train, gateways.fail),
}


@app.task(name=broker.WORK_TASK)
def wake() -> None:
    bell.ring()


@app.task(name=broker.MAP_TASK)
def map_partition(task_id: str) -> None:
    datasets.map_partition(task_id)


def work() -> None:
    """Do jobs for as long as one is waiting and this worker has room for it."""
    while True:
        keep_temporary_files_in_reach()
        close_old_connections()
        if not (job := turns.take(presence.own_name())):
            return
        call_another_process()
        run_until_it_gives_way(job, do)
        gc.collect(1)  # collections are rare, and the job's garbage may hold large arrays


def do(job: Job) -> None:
    jobs.attempt(job, *WORK[job.task])
    if job.task == Job.Task.ADD_VERSION:
        placing.place_due()


def call_another_process() -> None:
    """If this worker has room for a job that is waiting, whose message may have been lost or long since used."""
    if turns.has_work(presence.own_name()):
        bell.ring()
