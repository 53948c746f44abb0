"""The buyer's side of an order that a peer fills. Its price stays held until the owner's final word."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from marketplace.errors import Conflict, Refusal
from marketplace.federation import schedule
from marketplace.federation.models import Peer
from marketplace.orders.endings import Status, deliver, free_holds
from marketplace.orders.models import Order
from marketplace.remote import asking, copies, statements
from marketplace.remote.messages import Delivery, Standing
from marketplace.remote.models import Sent
from mechanisms.errors import InputError

LONGEST_PAUSE = timedelta(seconds=10)


def send(sent: Sent) -> None:
    """A first try, so that the buyer sees the owner's word at once. `follow_orders` makes up for any failure."""
    with suppress(Refusal, InputError):
        _book(sent, asking.to_fill(sent))


def cancel(sent: Sent) -> None:
    if sent.order.is_open:
        _book(sent, asking.to_cancel(sent))
        if sent.order.status == Status.CANCELLED:
            return
    raise Conflict(f"This order's status is {sent.order.status}, so it cannot become cancelled.")


@schedule.when(lambda peer: (_open_orders(peer) if peer.revoked_at else _due(peer)).exists())
def follow_orders(peer: Peer) -> None:
    """An order whose turn fails goes to the back, so it cannot hold up the others."""
    if peer.revoked_at:
        _refund_all(peer)
        return
    for sent in _due(peer):
        now = timezone.now()
        pause = min((now - sent.created_at) / 20, LONGEST_PAUSE)
        if Sent.objects.filter(pk=sent.pk, ask_at=sent.ask_at).update(ask_at=now + pause):
            _follow(sent)


def _due(peer: Peer) -> QuerySet[Sent]:
    return Sent.objects.filter(peer=peer, ask_at__lte=timezone.now()).order_by("ask_at")


def _open_orders(peer: Peer) -> QuerySet[Order]:
    return Order.objects.filter(sent__peer=peer, status__in=Order.OPEN)


def _follow(sent: Sent) -> None:
    """An order that has ended here without the owner's word is called off there."""
    standing = asking.to_fill(sent) if sent.order.is_open else asking.to_cancel(sent)
    _book(sent, standing)
    if standing.delivery and _awaits_files(sent.order, standing):
        _collect(sent, standing.delivery)


@transaction.atomic
def _book(sent: Sent, standing: Standing) -> None:
    order = sent.order
    order.lock()
    if order.is_open:
        _move(order, standing)
    if _awaits_files(order, standing):
        return
    # A part's answers, or a delivery that came too late for the buyer: the debt stands whoever pays it.
    if standing.is_owed and _may_have_earned(order, standing):
        statements.owe(order)
    if standing.status not in Order.OPEN:
        Sent.objects.filter(pk=sent.pk).update(ask_at=None)


def _may_have_earned(order: Order, standing: Standing) -> bool:
    """No owner is asked a step before the joint order runs, whatever it claims."""
    if order.kind == Order.Kind.PART:
        ran = (Status.RUNNING, Status.DELIVERED, Status.FAILED)
        return Order.objects.filter(parts=order, status__in=ran).exists()
    return standing.status == Status.DELIVERED


def _move(order: Order, standing: Standing) -> None:
    """Answers may arrive out of turn, so an order only moves forward. It runs here until its files are here."""
    status = Status.RUNNING if standing.status == Status.DELIVERED else standing.status
    if status not in Order.OPEN:
        order.advance(Order.OPEN, status, reason=standing.reason)
        free_holds(order)
    elif Order.OPEN.index(status) > Order.OPEN.index(order.status):
        order.advance(Order.OPEN, status)
    elif status == order.status == Status.AWAITING_APPROVAL and order.expires_at != standing.expires_at:
        order.expires_at = standing.expires_at
        order.save(update_fields=["expires_at"])


def _awaits_files(order: Order, standing: Standing) -> bool:
    return standing.status == Status.DELIVERED and order.is_open and order.kind != Order.Kind.PART


def _collect(sent: Sent, delivery: Delivery) -> None:
    """Publish, pay and record the debt in one transaction, once every file is here and checked."""
    order = sent.order
    with copies.fetched(sent, delivery) as publish, transaction.atomic():
        order.lock()
        if order.is_open:
            deliver(order, Status.RUNNING, publish())
            statements.owe(order)
            Sent.objects.filter(pk=sent.pk).update(ask_at=None)


def _refund_all(peer: Peer) -> None:
    """Nothing more is fetched from a revoked peer, so none of its open orders can be delivered."""
    for order in _open_orders(peer):
        with suppress(Conflict), transaction.atomic():
            order.advance(Order.OPEN, Status.FAILED, reason=f"This node's admin revoked {peer}.")
            free_holds(order)
