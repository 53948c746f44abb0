"""Sending jobs, and running each under a lease."""

import errno
import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from marketplace import storage
from marketplace.jobs import broker
from marketplace.jobs.models import Job
from mechanisms.errors import InputError

LEASE = timedelta(seconds=30)
HEARTBEAT = timedelta(seconds=5)
RESEND_AFTER = timedelta(seconds=20)
MAX_ATTEMPTS = 3
WAIT_FOR_ROOM = timedelta(days=1)
FAULT = "The server could not finish this. Try again, and tell the operator if it happens again."

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker took the job over, or the job was withdrawn."""


class Postponed(Exception):
    """The job waits for another node or job. It gives up its worker, and is sent again without using up an attempt."""


def enqueue(task: Job.Task, subject: UUID) -> None:
    job = Job.objects.create(task=task, subject=subject, sent_at=timezone.now())
    transaction.on_commit(lambda: _send(job))


def withdraw(subject: UUID) -> None:
    Job.objects.filter(subject=subject).delete()


def resend_stalled() -> None:
    """Send again what no worker holds: its message was lost, or its worker died."""
    for job in _unleased().filter(Q(sent_at=None) | Q(sent_at__lt=timezone.now() - RESEND_AFTER)):
        if not _send(job):
            return
        Job.objects.filter(pk=job.pk).update(sent_at=timezone.now())


def run(job_id: str, work: Callable[[Job], None], fail: Callable[[Job, str], None]) -> None:
    """Do a job, unless a worker holds it already. `work` and `fail` both end with `finishing`."""
    job = claim(job_id)
    if job is None:
        return
    cause = None
    with heartbeat(lambda: renew(job), HEARTBEAT), suppress(LeaseLost):
        if job.tries > MAX_ATTEMPTS:
            fail(job, FAULT)
            return
        try:
            work(job)
        except LeaseLost:
            raise
        except Postponed:
            pass
        except InputError as error:
            cause = str(error)
        except Exception as error:
            log_fault(f"{job.task} {job.subject}, attempt {job.attempt}", error)
            cause = None if _waits_for_room(job, error) else FAULT
        else:
            return
        # Outside the handlers, so that an error here does not drag that message into the log.
        if cause is not None and (cause != FAULT or job.tries == MAX_ATTEMPTS):
            fail(job, cause)
            return
    if cause is None:
        _held(job).update(leased_until=None, sent_at=timezone.now(), postponements=job.postponements + 1)
    else:
        _held(job).update(leased_until=None, sent_at=None)


def unclaimed(task: Job.Task) -> QuerySet[Job]:
    return _unleased().filter(task=task)


def log_fault(what: str, error: Exception) -> None:
    """An exception's message may quote a raw value, so only its type and place are logged."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


@transaction.atomic
def claim(job_id: str) -> Job | None:
    if _unleased().filter(pk=job_id).update(attempt=F("attempt") + 1, leased_until=timezone.now() + LEASE):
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
        _held(job).delete()
        yield


def renew(job: Job) -> bool:
    """The guard of a job: a worker that was taken over can no longer write."""
    return bool(_held(job).update(leased_until=timezone.now() + LEASE))


def _waits_for_room(job: Job, error: Exception) -> bool:
    """To give up over a full disk would waste a charge. An upload that alone fills it has cost nothing, and fails."""
    is_paid = job.task in (Job.Task.RELEASE, Job.Task.JOIN, Job.Task.ANSWER)
    ran_out = is_paid and isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return timezone.now() < job.created_at + WAIT_FOR_ROOM and (ran_out or not storage.is_writable())


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempt=job.attempt)


def _unleased() -> QuerySet[Job]:
    return Job.objects.filter(Q(leased_until=None) | Q(leased_until__lt=timezone.now()))


def _send(job: Job) -> bool:
    try:
        broker.send(job.task, str(job.pk))
    except Exception as error:
        log.warning("The broker did not take %s (%s). The sweeper will send it again.", job.task, type(error).__name__)
        return False
    return True


@contextmanager
def heartbeat(renew_lease: Callable[[], object], interval: timedelta) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(interval.total_seconds()):
            with suppress(DatabaseError):
                renew_lease()
            connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
