"""How long each node waits for the other. No answer from an owner can put a buyer's deadline off for ever."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.messages import Standing, to_the_minute
from marketplace.federation.remote.models import Sent
from marketplace.jobs import services as jobs
from marketplace.orders.endings import Status, end
from marketplace.orders.models import Order

FOR_A_STAGE = timedelta(hours=24)
"""To confirm an order, to begin it, and to deliver it. It outlasts a night's outage and the slowest run."""
TO_CANCEL = timedelta(minutes=10)
CANCELLING = "The order will be cancelled within ten minutes, unless that node answers that it has begun."

_STILL_WANTED = TO_CANCEL / 2
"""Shorter than any wait at the buyer's node, so that an owner begins nothing that has been given up."""
_NOTED_EVERY = timedelta(minutes=1)


def set_for(order: Order, standing: Standing) -> None:
    """At the buyer's node, when the owner has confirmed the order's status."""
    if order.status == Status.AWAITING_APPROVAL:
        latest = to_the_minute(order.created_at + timedelta(days=settings.STOA_APPROVAL_DAYS))
        deadline = min(standing.expires_at or latest, latest)
    else:
        deadline = order.expires_at or to_the_minute(timezone.now() + FOR_A_STAGE)
    if deadline != order.expires_at:
        order.expires_at = deadline
        order.save(update_fields=["expires_at"])


def end_if_overdue(sent: Sent) -> None:
    """At the buyer's node. The buyer is refunded, and nothing is owed for what the owner makes later."""
    if not _ending(sent):
        return
    with transaction.atomic():
        sent.order.lock()
        if ending := _ending(sent):
            end(sent.order, Order.OPEN, ending[0], reason=ending[1])


def _ending(sent: Sent) -> tuple[Order.Status, str] | None:
    """A part ends with its joint order, which has deadlines of its own."""
    order, now = sent.order, timezone.now()
    if not order.is_open or order.joint_id:
        return None
    if sent.is_cancelling and sent.cancel_by and sent.cancel_by <= now:
        return Status.CANCELLED, ""
    if now < (order.expires_at or order.created_at + FOR_A_STAGE):
        return None
    if order.status != Status.AWAITING_APPROVAL:
        return Status.FAILED, f"{sent.peer} did not deliver it in time."
    return Status.EXPIRED, "" if order.expires_at else f"{sent.peer} did not answer in time."


def note_asked(order_id: UUID) -> None:
    """At the owner. Most messages only ask how an order stands, and then write nothing."""
    now = timezone.now()
    stale = Order.objects.filter(pk=order_id, status__in=Order.NOT_BEGUN, asked_at__lt=now - _NOTED_EVERY)
    if stale.exists():
        stale.update(asked_at=now)


def require_still_wanted(order: Order) -> None:
    """At the owner, before the charge: after an outage, the buyer's node may have refunded the order."""
    if order.asked_at and order.asked_at < timezone.now() - _STILL_WANTED:
        raise jobs.Postponed


def forsaken(peer: Peer) -> QuerySet[Order]:
    """At the owner: orders that wait for their run, and that the buyer's node no longer asks for."""
    waiting = Order.objects.filter(received__peer=peer, status=Status.QUEUED).exclude(kind=Order.Kind.PART)
    return waiting.filter(asked_at__lt=timezone.now() - FOR_A_STAGE)
