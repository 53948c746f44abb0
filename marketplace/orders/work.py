"""What a worker does with an order: charge, then read, then publish once."""

from pathlib import Path
from uuid import uuid5

from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.orders.endings import Status, end
from marketplace.orders.files import stored
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order, Release
from mechanisms.releases.manifest import Manifest, read_manifest


def fill(job: Job) -> None:
    if (queued := Order.whole(job.subject)).status == Status.QUEUED:
        kind_of(queued).prepare(queued)
    with jobs.holding(job):
        order = Order.whole(job.subject)
        if order.status == Status.QUEUED:
            kind_of(order).begin(order)
        if order.status != Status.RUNNING:
            jobs.withdraw(order.pk)
            return
    publish(job, order)


def fill_if_small_copy(order: Order) -> None:
    """In the buyer's own request, under the job's lease, so that a worker takes over after a crash. It reads no row."""
    if order.status == Status.QUEUED and kind_of(order).is_small_copy(order):
        for waiting in jobs.due().filter(subject=order.pk):
            if job := jobs.claim(waiting.pk):
                jobs.attempt(job, fill, fail)
        order.refresh_from_db()


def publish(job: Job, order: Order) -> None:
    """Make a running order's release, and deliver it in the transaction that finishes the job."""
    kind = kind_of(order)
    release = Release(
        id=uuid5(order.pk, "release"),  # the same on every attempt
        origin=kind.origin,
        charge=spending.settlement_of(order.budget_hold) if order.budget_hold else None,
        stage=order.stage,
        source=order.source,
        **order.recipe,
    )
    release.dataset, release.version = order.dataset, order.version

    def write(out: Path) -> Manifest:
        kind.make(job, order, release, out)
        return read_manifest(out)

    with stored(release, f"releases/{order.pk}/{job.folder}", write) as published, jobs.finishing(job):
        kind.deliver(order, published())


def fail(job: Job, cause: str) -> None:
    """The money goes back, and a charge stays. The cause may depend on the data, so it is not kept."""
    with jobs.finishing(job):
        order = Order.objects.get(pk=job.subject)
        if order.is_open:
            end(order, [Status.QUEUED, Status.RUNNING], Status.FAILED)
