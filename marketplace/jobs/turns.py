"""Which job a worker starts next, and which one makes room.

A worker has `slots` for work of any length, and two more processes: one for short work and one for erasures. Nothing
estimates a job's length. It counts as short until it has kept others waiting, and then it goes back to wait for a slot.
"""

from collections import Counter
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from marketplace.jobs import services as jobs
from marketplace.jobs.leases import in_force
from marketplace.jobs.models import Job, Turn, Worker

SPARE_PROCESSES = 2
SHORT = timedelta(seconds=20)  # three times an ordinary order on a busy machine; others may wait this long for the room
_ERASURES = Q(task=Job.Task.ERASE)


def take(worker: str) -> Job | None:
    """Claim the job whose turn it is, if this worker has room for it."""
    while chosen := _first_in_turn(_open_to(worker, running := _running_on(worker))):
        with transaction.atomic():
            # The guard of a worker's room: a choice holds only if none of its processes has started a job since.
            if not Worker.objects.select_for_update().filter(name=worker).exists():
                return None
            if set(_running_on(worker)) <= set(running) and (job := jobs.claim(chosen.pk, worker, timezone.now())):
                turn = Turn(party=job.party, taken_at=timezone.now())
                Turn.objects.bulk_create(
                    [turn], update_conflicts=True, update_fields=["taken_at"], unique_fields=["party"]
                )
                return job
    return None


def has_work(worker: str) -> bool:
    """Whether a job is waiting that this worker has room for."""
    return _open_to(worker, _running_on(worker)).exists()


def _open_to(worker: str, running: list[Job]) -> QuerySet[Job]:
    if (room := Worker.objects.filter(name=worker).first()) is None:
        return Job.objects.none()
    others = [job for job in running if job.task != Job.Task.ERASE]
    erasing = len(running) - len(others)
    working = len(others) + max(erasing - 1, 0)
    if (working < room.slots or not erasing) and (erasures := jobs.due().filter(_ERASURES)).exists():
        return erasures
    if working > room.slots:
        return Job.objects.none()
    # Slow jobs are counted by themselves, or a stream of short ones would keep them out for ever.
    slow = [job for job in others if job.is_slow or (job.started_at and job.started_at < timezone.now() - SHORT)]
    return jobs.due().exclude(_ERASURES) if len(slow) < room.slots else _short_work()


def give_way(job: Job) -> bool:
    """Hand the job back, if it is the one that must make room. The party with most jobs here gives up its newest."""
    room = Worker.objects.filter(name=job.worker).first()
    running = [each for each in _running_on(job.worker) if each.task != Job.Task.ERASE]
    if room is None or len(running) <= room.slots:
        return False
    shares = Counter[UUID](each.party for each in running)
    # Among equals, a job that has already waited for its slot keeps it.
    if max(running, key=lambda each: (shares[each.party], shares[each.party] == 1 and not each.is_slow)) != job:
        return False
    assert running[0].started_at
    waiting, is_blocked = _first_in_turn(_short_work()), running[0].started_at < timezone.now() - SHORT
    if is_blocked and (waiting or shares[job.party] > room.slots):
        return jobs.hand_back(jobs.held(job), is_slow=True)
    is_unfair = waiting and running[0] == job and shares[job.party] > shares[waiting.party] + 1
    return bool(is_unfair) and jobs.hand_back(jobs.held(job))


def _short_work() -> QuerySet[Job]:
    return jobs.due().exclude(_ERASURES).filter(is_slow=False)


def _first_in_turn(waiting: QuerySet[Job]) -> Job | None:
    """First the parties with the fewest jobs running, and of those the one that has gone longest without a turn."""
    oldest = dict(waiting.order_by().values_list("party").annotate(Min("created_at")))
    if len(oldest) > 1:
        running = Counter(_running().values_list("party", flat=True))
        turns = dict(Turn.objects.filter(party__in=waiting.values("party")).values_list("party", "taken_at"))
        first = min(oldest, key=lambda party: (running[party], party in turns, turns.get(party, oldest[party])))
        return waiting.filter(party=first).first() or _first_in_turn(waiting)
    return waiting.first() if oldest else None


def _running_on(worker: str) -> list[Job]:
    """The newest first."""
    return list(_running().filter(worker=worker).order_by("-started_at"))


def _running() -> QuerySet[Job]:
    return Job.objects.filter(in_force(), started_at__isnull=False)
