"""Queueing jobs, and running each under a lease."""

import errno
import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from marketplace.accounts.models import Organisation
from marketplace.core import storage
from marketplace.core.prepared import prepared
from marketplace.jobs import broker, deaths
from marketplace.jobs.leases import Lease, in_force
from marketplace.jobs.models import Job
from mechanisms.errors import InputError

LEASE = Lease(timedelta(seconds=30), timedelta(seconds=5))  # longer bears more pauses, and delays a takeover
POSTPONED_FOR = timedelta(seconds=20)
RETRY_AFTER = timedelta(seconds=2)
MAX_ATTEMPTS = 3
WAIT_FOR_THE_NODE = timedelta(days=1)
_LONG_QUEUE = 16  # jobs; fewer saves more messages, and leaves more idle machines to hear of them from their sweeper
FAULT = "The server could not finish this. Try again, and tell the operator if it happens again."

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker took the job over, or the job was withdrawn."""


class Postponed(Exception):
    """The job waits for another node or job. It gives up its worker, and starts again without using up an attempt."""

    def __init__(self, pause: timedelta | None = None) -> None:
        self.pause = pause


class Interrupted(BaseException):
    """The job has been handed back, to make room for others."""


def enqueue(task: Job.Task, subject: UUID, organisation: Organisation) -> None:
    """All the buyers of a peer have one share, since it can name as many as it likes."""
    Job.objects.create(task=task, subject=subject, party=organisation.peer_id or organisation.pk)
    transaction.on_commit(partial(_announce, task))


def _announce(task: Job.Task) -> None:
    """Behind a long queue, a message would only cost time: the workers are busy, and go on until none is left."""
    if task == Job.Task.ERASE or not _never_begun()[_LONG_QUEUE : _LONG_QUEUE + 1]:
        call_workers()


@prepared
def _never_begun() -> QuerySet[Job, Any]:
    return Job.objects.filter(attempt=0, due_at=None).order_by().values_list("attempt")


def withdraw(subject: UUID) -> None:
    Job.objects.filter(subject=subject).delete()


def wake(subjects: QuerySet[Any, Any]) -> None:
    """What these postponed jobs were waiting for has happened."""
    if unleased().filter(subject__in=subjects, due_at__isnull=False).update(due_at=None):
        call_workers()


def call_workers() -> None:
    try:
        broker.send(broker.WORK_TASK)
    except Exception as error:
        log.warning(
            "The broker did not take a message (%s). Workers will find the job within seconds.", type(error).__name__
        )


def attempt(job: Job, work: Callable[[Job], None], fail: Callable[[Job, str], None]) -> None:
    """Do a job that was claimed. `work` and `fail` both end with `finishing`."""
    cause, pause = None, POSTPONED_FOR
    with deaths.showing_life(job), LEASE.keeping(held(job)), suppress(LeaseLost):
        if job.tries > MAX_ATTEMPTS:
            fail(job, FAULT)
            return
        try:
            work(job)
        except LeaseLost:
            raise
        except Interrupted:
            hand_back(held(job))  # it may run inside the job that gave way
            raise
        except Postponed as postponed:
            pause = postponed.pause or pause
        except InputError as error:
            cause = str(error)
        except Exception as error:
            log_fault(f"{job.task} {job.subject}, attempt {job.attempt}", error)
            cause = None if _is_the_nodes_fault(job, error) else FAULT
        else:
            return
        # Outside the handlers, so that an error here does not drag that message into the log.
        if cause is not None and (cause != FAULT or job.tries == MAX_ATTEMPTS):
            fail(job, cause)
            return
    if cause is None:
        hand_back(held(job), due_at=timezone.now() + pause)
    else:
        held(job).update(leased_until=None, due_at=timezone.now() + RETRY_AFTER)


def hand_back(running: QuerySet[Job], **changes: object) -> bool:
    """End attempts without counting them. Their workers can write no more."""
    leased = running.filter(leased_until__isnull=False)
    return bool(leased.update(leased_until=None, postponements=F("postponements") + 1, **changes))


def due() -> QuerySet[Job]:
    return unleased().filter(Q(due_at=None) | Q(due_at__lte=timezone.now()))


def log_fault(what: str, error: Exception) -> None:
    """An exception's message may quote a raw value, so only its type and place are logged."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


@transaction.atomic
def claim(job_id: UUID, worker: str = "", started_at: datetime | None = None) -> Job | None:
    lease = {"leased_until": LEASE.end(), "worker": worker, "started_at": started_at}
    if unleased().filter(pk=job_id).update(attempt=F("attempt") + 1, **lease):
        return Job.objects.get(pk=job_id)
    return None


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """A transaction that only the job's latest worker can make."""
    with transaction.atomic():
        if not renew(job):
            raise LeaseLost
        yield


@contextmanager
def finishing(job: Job) -> Iterator[None]:
    """The one transaction that records a job's outcome."""
    with holding(job):
        held(job).delete()
        yield


def renew(job: Job) -> bool:
    """The guard of a job: a worker that was taken over can no longer write."""
    return LEASE.renew(held(job))


def held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, leased_until__isnull=False)


def unleased() -> QuerySet[Job]:
    return Job.objects.exclude(in_force())


def _is_the_nodes_fault(job: Job, error: Exception) -> bool:
    """To give up over a full disk would waste a charge. An upload that alone fills it has cost nothing, and fails."""
    if timezone.now() > job.created_at + WAIT_FOR_THE_NODE:
        return False
    if isinstance(error, OperationalError | InterfaceError):
        _wait_for_the_database()
        return True
    is_paid = job.task in (Job.Task.RELEASE, Job.Task.JOIN, Job.Task.ANSWER)
    ran_out = is_paid and isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return ran_out or not storage.is_writable()


def _wait_for_the_database() -> None:
    """Only it can record that the attempt does not count, and no job can run without it."""
    while True:
        with suppress(OperationalError, InterfaceError):
            Job.objects.exists()
            return
        connection.close()
        time.sleep(1)
