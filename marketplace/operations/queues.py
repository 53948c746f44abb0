"""The work that an admin may see: orders. Uploads, reports and training are their provider's alone."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min
from django.db.models.functions import TruncMinute

from marketplace.jobs.leases import in_force
from marketplace.jobs.models import Job
from marketplace.orders.kinds.registry import KINDS
from marketplace.orders.models import Order

LATEST_FAILURES = 30
_QUEUES = {
    Job.Task.RELEASE: "Releases",
    Job.Task.JOIN: "Joint releases",
    Job.Task.ANSWER: "Steps of joint releases",
}


@dataclass(frozen=True)
class Queue:
    task: str
    title: str
    waiting: int
    running: int
    waiting_since: datetime | None


@dataclass(frozen=True)
class Failures:
    kind: str
    ordered_at: datetime
    """Not when they failed, which would tell how long they ran."""
    count: int


def queues() -> list[Queue]:
    held = in_force()
    totals = {
        "waiting": Count("pk", filter=~held),
        "running": Count("pk", filter=held),
        "waiting_since": Min("created_at", filter=~held),
    }
    return [
        Queue(task.value, title, **Job.objects.filter(task=task).aggregate(**totals)) for task, title in _QUEUES.items()
    ]


def failures() -> list[Failures]:
    failed = Order.objects.filter(status=Order.Status.FAILED).annotate(minute=TruncMinute("created_at"))
    counted = failed.values_list("kind", "minute").annotate(Count("pk")).order_by("-minute", "kind")
    return [Failures(KINDS[kind].title, minute, count) for kind, minute, count in counted[:LATEST_FAILURES]]
