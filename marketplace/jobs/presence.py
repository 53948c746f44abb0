"""Which workers are alive. Each one's sweeper says so every few seconds."""

from datetime import timedelta

from django.utils import timezone

from marketplace.jobs import broker
from marketplace.jobs.models import Worker

FORGOTTEN_AFTER = timedelta(hours=1)


def beat(name: str, pool: Worker.Pool) -> None:
    now = timezone.now()
    Worker.objects.update_or_create(name=name, defaults={"pool": pool, "seen_at": now})
    Worker.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()


def leave(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def alive_by_pool() -> dict[str, int]:
    """For each pool that this node needs."""
    alive = [worker.pool for worker in Worker.objects.all() if worker.is_alive]
    needed = Worker.Pool.values if broker.is_redis() else [Worker.Pool.JOBS.value]
    return {pool: alive.count(pool) for pool in needed}
