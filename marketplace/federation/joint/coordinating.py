"""What a worker does with a joint order: confirm every part, then ask, then publish once."""

from datetime import timedelta

from django.utils import timezone

from marketplace.core.errors import Refusal
from marketplace.federation.joint import asking, services
from marketplace.federation.joint.models import PendingStep
from marketplace.federation.peers.refusals import PeerRefusesUs, PeerUnreachable
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders import work
from marketplace.orders.endings import Status
from marketplace.orders.models import Order
from mechanisms.errors import InputError
from mechanisms.joint.curator import BadAnswerError
from mechanisms.joint.schemas import join_key

LONGEST_RUN = timedelta(hours=6)


class _CalledOff(Exception):
    """A part cannot go ahead, and nothing has been read."""

    def __init__(self, ending: Order.Status, part: Order, cause: str) -> None:
        self.ending, self.reason = ending, services.about(part.dataset, cause)


def coordinate(job: Job) -> None:
    order = Order.objects.get(pk=job.subject)
    parts = services.parts_of(order)
    try:
        if order.status == Status.QUEUED:
            _begin(job, order, parts)
        if order.status == Status.RUNNING:
            work.publish(job, order)
            return
    except jobs.Postponed:
        # The deadline is for an owner that does not answer. This node's own stops and queues fail nothing.
        if not order.is_overdue or PendingStep.objects.filter(part__in=parts).exists():
            raise
    except _CalledOff as stop:
        _stop(job, stop.ending, stop.reason)
        return
    except (Refusal, BadAnswerError) as error:
        jobs.log_fault(f"{job.task} {job.subject}", error)
    _stop(job, Status.FAILED)


def fail(job: Job, cause: str) -> None:
    """The cause may depend on the data, so it is not kept."""
    _stop(job, Status.FAILED)


def _begin(job: Job, order: Order, parts: list[Order]) -> None:
    """Approval may be days old, so every owner says once more that it is ready before any is charged."""
    key = join_key(order.version.schema, order.dataset.ledger.terms)

    def confirm(part: Order) -> object:
        try:
            return asking.confirm(part, key)
        except (Refusal, InputError) as refusal:
            if isinstance(refusal, PeerRefusesUs) or not isinstance(refusal, PeerUnreachable):
                raise _CalledOff(Status.REJECTED, part, str(refusal)) from None
            if job.created_at < timezone.now() - services.LONGEST_SILENCE_BEFORE_READS:
                raise _CalledOff(Status.EXPIRED, part, "Its node did not answer in time.") from None
            raise

    asking.from_each(job, parts, confirm)
    with jobs.holding(job):
        order.advance([Status.QUEUED], Status.RUNNING)
        order.expires_at = timezone.now() + LONGEST_RUN
        order.save(update_fields=["expires_at"])


def _stop(job: Job, ending: Order.Status, reason: str = "") -> None:
    with jobs.finishing(job):
        order = Order.objects.get(pk=job.subject)
        order.lock()
        if order.is_open:
            services.end(order, ending, reason)
