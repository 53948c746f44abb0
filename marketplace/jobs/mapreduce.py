"""One round of a job's map step, or of the steps of its ingest, spread over the map workers.

A `MapTask` row stands for each partition. The request and the exact partial answers lie in private storage. A row names
a partial only once it is whole, and only the first, so the reducer reads exactly one from each partition.
"""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import islice
from uuid import UUID, uuid4

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from marketplace.core import storage
from marketplace.jobs import broker
from marketplace.jobs import services as jobs
from marketplace.jobs.leases import Lease, in_force
from marketplace.jobs.models import Job, MapTask
from marketplace.ledger.models import Entry

LEASE = Lease(timedelta(seconds=4), timedelta(seconds=1))  # short, since a round waits for it and a repeat is harmless
MAX_TRIES = 5
RESEND_SECONDS = 3
STAND_IN_SECONDS = 60
_POLL_SECONDS = (0.005, 0.25)
_ROOT = "partials"
_STEPS_QUEUED = 4  # each takes seconds, and orders wait behind them; fewer may leave a worker idle
Answer = Callable[[bytes, int], bytes]
TakeStep = Callable[[Job, bytes, int], bytes]

log = logging.getLogger(__name__)


class RoundFailed(Exception):
    """A partition keeps failing."""


def gather(job: Job, charge: Entry, request: bytes, partitions: int, answer: Answer) -> Iterator[bytes]:
    """Each partition's answer to `request`, in order."""
    with _round(job, charge, request, partitions) as tasks:
        _wait(job, tasks, lambda task_id: run(task_id, answer=answer))
        keys = dict(tasks.values_list("partition", "partial"))
        if len(keys) != partitions:
            raise jobs.LeaseLost
        for number in range(partitions):
            yield storage.read(keys[number])


def share(job: Job, request: bytes, steps: int, take: TakeStep, on_done: Callable[[int], None]) -> None:
    """Have the steps of an ingest taken. They answer no query, so they need no charge."""
    with _round(job, None, request, steps) as tasks:
        _wait(job, tasks, lambda task_id: run(task_id, take=take), _STEPS_QUEUED, lambda left: on_done(steps - left))


def run(task_id: str, answer: Answer | None = None, take: TakeStep | None = None) -> None:
    """Do one task, unless it is done, a mapper holds it, its job has ended, or it is a query that no charge covers."""
    task = MapTask.objects.filter(Q(charge__kind=Entry.Kind.CHARGE) | Q(charge=None), pk=task_id).first()
    if not (task and (job := Job.objects.filter(in_force(), pk=task.job, attempt=task.attempt).first())):
        return
    work = answer if task.charge_id else take and functools.partial(take, job)
    if not (work and claim(task)):
        return
    try:
        with LEASE.keeping(MapTask.objects.filter(pk=task.pk)):
            partial = work(storage.read(f"{task.folder}/request.json"), task.partition)
            key = default_storage.save(f"{task.folder}/{task.partition}-{uuid4()}", ContentFile(partial))
    except Exception as error:
        jobs.log_fault(f"{broker.MAP_TASK} {task.pk}", error)
    else:
        if not accept(task, key):
            default_storage.delete(key)


def claim(task: MapTask) -> bool:
    free = MapTask.objects.filter(~in_force(), pk=task.pk, partial="")
    return bool(free.update(tries=F("tries") + 1, leased_until=LEASE.end()))


def accept(task: MapTask, key: str) -> bool:
    """The guard of the sensitivity: a partition has one partial, however often its message is delivered."""
    return bool(MapTask.objects.filter(pk=task.pk, partial="").update(partial=key))


def delete_abandoned_partials() -> None:
    """What a crash leaves. Rounds are listed before jobs, so that one which begins meanwhile is safe."""
    rounds = set(MapTask.objects.values_list("job", "attempt"))
    folders = storage.folders_in(_ROOT)
    live = list(Job.objects.filter(in_force(grace=jobs.LEASE.length)))
    for job, attempt in rounds - {(job.pk, job.attempt) for job in live}:
        MapTask.objects.filter(job=job, attempt=attempt).delete()
    for name in set(folders) - {_attempt_name(job.subject, job.attempt) for job in live}:
        _discard(f"{_ROOT}/{name}")


@contextmanager
def _round(job: Job, charge: Entry | None, request: bytes, count: int) -> Iterator[QuerySet[MapTask]]:
    folder = f"{_ROOT}/{_attempt_name(job.subject, job.attempt)}/{uuid4()}"
    tasks = MapTask.objects.filter(folder=folder)
    try:
        default_storage.save(f"{folder}/request.json", ContentFile(request))
        MapTask.objects.bulk_create(
            MapTask(job=job.pk, attempt=job.attempt, charge=charge, folder=folder, partition=number)
            for number in range(count)
        )
        yield tasks
    finally:
        tasks.delete()
        _discard(folder)


def _wait(
    job: Job,
    tasks: QuerySet[MapTask],
    stand_in: Callable[[str], None],
    most_queued: int | None = None,
    on_left: Callable[[int], None] = lambda left: None,
) -> None:
    sent: dict[UUID, tuple[float, int]] = {}  # when, and after how many tries
    began = progressed = time.monotonic()
    left = 0
    while missing := list(tasks.filter(partial="").order_by("partition").values_list("pk", "tries", "leased_until")):
        now = time.monotonic()
        if len(missing) != left:
            left, progressed = len(missing), now
            on_left(left)
        if not Job.objects.filter(pk=job.pk, attempt=job.attempt).exists():
            raise jobs.LeaseLost
        unheld = {pk: tries for pk, tries, until in missing if until is None or until < timezone.now()}
        if any(tries >= MAX_TRIES for tries in unheld.values()):
            raise RoundFailed
        _send_due(dict(islice(unheld.items(), most_queued)), sent)
        if unheld and now - progressed > STAND_IN_SECONDS:
            # Failing here would waste the charge, and tell the buyer that the data passed one partition.
            log.warning("No map worker answers, so this worker maps. Run: stoa worker --pool map")
            for pk in unheld:
                stand_in(str(pk))
        time.sleep(_pause(now - began, len(sent.keys() - {pk for pk, _, _ in missing}), left))


def _pause(elapsed: float, done: int, left: int) -> float:
    """A look takes CPU time from the mappers, and a late one leaves them idle. So looks quicken toward the end."""
    pause = elapsed * left / done / 4 if done else elapsed / 8
    return min(max(pause, _POLL_SECONDS[0]), _POLL_SECONDS[1])


def _send_due(unheld: dict[UUID, int], sent: dict[UUID, tuple[float, int]]) -> None:
    """A task whose mapper died goes at once. One that nobody took may only be waiting, unless the queue is empty."""
    now = time.monotonic()
    due = [pk for pk, tries in unheld.items() if pk not in sent or tries > sent[pk][1]]
    waited = [pk for pk in unheld if pk not in due and now - sent[pk][0] > RESEND_SECONDS]
    try:
        if waited and broker.map_queue_is_empty():
            due += waited
        for pk in due:
            broker.send(broker.MAP_TASK, str(pk))
            sent[pk] = now, unheld[pk]
    except Exception as error:
        log.warning("The broker did not take a map task (%s). It will be sent again.", type(error).__name__)
        time.sleep(RESEND_SECONDS)


def _attempt_name(subject: UUID, attempt: int) -> str:
    return f"{subject}-{attempt}"


def _discard(folder: str) -> None:
    with suppress(OSError):  # a late mapper may still be writing; the sweeper comes back
        storage.delete_folder(folder)
