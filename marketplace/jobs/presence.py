"""Which workers are alive. Each one's sweeper says so every few seconds."""

import os
import socket
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from marketplace.jobs import broker
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job, Worker
from mechanisms.lbs import pytorch

FORGOTTEN_AFTER = timedelta(hours=1)
_VARIABLE = "STOA_WORKER_NAME"  # a worker's processes share it


def choose_name(pool: str) -> None:
    """Containers can share a host name and a process id, and so can one machine before and after a restart."""
    os.environ[_VARIABLE] = f"{pool}@{socket.gethostname()}, process {os.getpid()} ({uuid4().hex[:6]})"


def own_name() -> str:
    return os.environ[_VARIABLE]


def beat(name: str, pool: Worker.Pool, slots: int = 0) -> None:
    now = timezone.now()
    facts = {"pool": pool, "slots": slots, "can_train": pytorch.is_installed(), "seen_at": now}
    Worker.objects.update_or_create(name=name, defaults=facts)
    Worker.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()


def leave(name: str) -> None:
    """After an orderly stop, its jobs can start elsewhere at once, and have used no attempt."""
    Worker.objects.filter(name=name).delete()
    jobs.hand_back(Job.objects.filter(worker=name))


def alive_by_pool() -> dict[str, int]:
    """For each pool that this node needs."""
    alive = [worker.pool for worker in Worker.objects.all() if worker.is_alive]
    needed = Worker.Pool.values if broker.is_redis() else [Worker.Pool.JOBS.value]
    return {pool: alive.count(pool) for pool in needed}


def can_train() -> bool:
    """The workers may be on other machines. While none is alive, this machine stands for them."""
    alive = [worker for worker in Worker.objects.filter(pool=Worker.Pool.JOBS) if worker.is_alive]
    return any(worker.can_train for worker in alive) if alive else pytorch.is_installed()
