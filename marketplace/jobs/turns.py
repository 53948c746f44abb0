"""Which job a worker starts next, and which one makes room.

A worker has `slots` for work of any length, and two more processes: one for short work and one for erasures. Nothing
estimates a job's length. It counts as short until it has kept others waiting, and then it goes back to wait for a slot.
"""

from collections import Counter
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from marketplace.jobs import services as jobs
from marketplace.jobs.leases import in_force
from marketplace.jobs.models import Job, Turn, Worker

SPARE_PROCESSES = 2
SHORT = timedelta(seconds=20)  # three times an ordinary order on a busy machine; others may wait this long for the room
_ERASURES = Q(task=Job.Task.ERASE)


def take(worker: str) -> Job | None:
    """Claim the job whose turn it is, if this worker has room for it."""
    while has_work(worker):
        with transaction.atomic():
            # The guard of a worker's room: its processes choose one at a time.
            if not Worker.objects.select_for_update().filter(name=worker).exists():
                return None
            if (chosen := next_for(worker)) and (job := jobs.claim(chosen.pk, worker, timezone.now())):
                Turn.objects.update_or_create(party=job.party, defaults={"taken_at": timezone.now()})
                return job
    return None


def has_work(worker: str) -> bool:
    """Whether a job is waiting that this worker has room for."""
    return _open_to(worker).exists()


def next_for(worker: str) -> Job | None:
    return _in_turn(_open_to(worker)).first()


def _open_to(worker: str) -> QuerySet[Job]:
    room = Worker.objects.filter(name=worker).first()
    if room is None or not jobs.due().exists():
        return Job.objects.none()
    running = _running().filter(worker=worker)
    erasing, working = running.filter(_ERASURES).count(), running.exclude(_ERASURES).count()
    working += max(erasing - 1, 0)
    if (working < room.slots or not erasing) and (erasures := jobs.due().filter(_ERASURES)).exists():
        return erasures
    if working > room.slots:
        return Job.objects.none()
    # Slow jobs are counted by themselves, or a stream of short ones would keep them out for ever.
    slow = running.exclude(_ERASURES).filter(Q(is_slow=True) | Q(started_at__lt=timezone.now() - SHORT))
    return jobs.due().exclude(_ERASURES) if slow.count() < room.slots else _short_work()


def give_way(job: Job) -> bool:
    """Hand the job back, if it is the one that must make room. The party with most jobs here gives up its newest."""
    room = Worker.objects.filter(name=job.worker).first()
    running = list(_running().filter(worker=job.worker).exclude(_ERASURES).order_by("-started_at"))
    if room is None or len(running) <= room.slots:
        return False
    shares = Counter[UUID](each.party for each in running)
    # Among equals, a job that has already waited for its slot keeps it.
    if max(running, key=lambda each: (shares[each.party], shares[each.party] == 1 and not each.is_slow)) != job:
        return False
    assert running[0].started_at
    waiting, is_blocked = _in_turn(_short_work()).first(), running[0].started_at < timezone.now() - SHORT
    if is_blocked and (waiting or shares[job.party] > room.slots):
        return jobs.hand_back(jobs.held(job), is_slow=True)
    is_unfair = waiting and running[0] == job and shares[job.party] > shares[waiting.party] + 1
    return bool(is_unfair) and jobs.hand_back(jobs.held(job))


def _short_work() -> QuerySet[Job]:
    return jobs.due().exclude(_ERASURES).filter(is_slow=False)


def _in_turn(waiting: QuerySet[Job]) -> QuerySet[Job]:
    """First the parties with the fewest jobs running, and of those the one that has gone longest without a turn."""
    running = _running().filter(party=OuterRef("party")).order_by().values("party").annotate(jobs=Count("pk"))
    last_turn = Turn.objects.filter(party=OuterRef("party")).values("taken_at")
    return waiting.order_by(
        Coalesce(Subquery(running.values("jobs")), 0), Subquery(last_turn).asc(nulls_first=True), "created_at"
    )


def _running() -> QuerySet[Job]:
    return Job.objects.filter(in_force(), started_at__isnull=False)
