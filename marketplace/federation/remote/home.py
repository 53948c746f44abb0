"""The buyer's side of an order that a peer fills. This node alone says whether its buyer got it, and so owes for it."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from marketplace.core.errors import Conflict, Refusal
from marketplace.federation.peers import schedule
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerUnreachable
from marketplace.federation.remote import asking, copies, deadlines, statements
from marketplace.federation.remote.messages import Delivery, Standing
from marketplace.federation.remote.models import Sent
from marketplace.orders.endings import Status, end
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order
from mechanisms.errors import InputError

LONGEST_PAUSE = timedelta(seconds=10)

log = logging.getLogger(__name__)


def send(sent: Sent) -> None:
    """A first try, so that the buyer sees the owner's word at once. `follow_orders` makes up for any failure."""
    with suppress(Refusal, InputError):
        _book(sent, asking.to_fill(sent))


def cancel(sent: Sent) -> None:
    """The wish is kept first, so that it takes effect even if the owner never answers."""
    order = sent.order
    if order.status in Order.NOT_BEGUN:
        Sent.objects.filter(pk=sent.pk, cancel_by=None).update(cancel_by=timezone.now() + deadlines.TO_CANCEL)
        try:
            _book(sent, asking.to_cancel(sent))
        except PeerUnreachable as error:
            raise PeerUnreachable(f"{error} {deadlines.CANCELLING}") from None
        if order.status == Status.CANCELLED:
            return
    raise Conflict(f"This order's status is {order.status}, so it cannot become cancelled.")


@schedule.when(lambda peer: (_open_orders(peer) if peer.revoked_at else _due(peer)).exists())
def follow_orders(peer: Peer) -> None:
    """Open orders come first, since a buyer waits for each."""
    if peer.revoked_at:
        _refund_all(peer)
        return
    try:
        for sent in filter(_take_turn, _due(peer).filter(order__status__in=Order.OPEN)):
            _follow(sent)
    finally:
        for sent in filter(_take_turn, _due(peer).exclude(order__status__in=Order.OPEN)):
            _close(sent)


def _due(peer: Peer) -> QuerySet[Sent]:
    return Sent.objects.filter(peer=peer, ask_at__lte=timezone.now()).order_by("ask_at")


def _take_turn(sent: Sent) -> bool:
    """An order whose turn fails has gone to the back, so it cannot hold up the others."""
    now = timezone.now()
    pause = min((now - sent.created_at) / 20, LONGEST_PAUSE)
    return bool(Sent.objects.filter(pk=sent.pk, ask_at=sent.ask_at).update(ask_at=now + pause))


def _open_orders(peer: Peer) -> QuerySet[Order]:
    return Order.objects.filter(sent__peer=peer, status__in=Order.OPEN)


def _follow(sent: Sent) -> None:
    """The owner is asked before any deadline counts, since it may be this node that was down."""
    try:
        standing = asking.to_cancel(sent) if sent.is_cancelling else asking.to_fill(sent)
        _book(sent, standing)
        if standing.delivery and _awaits_files(sent.order, standing):
            _collect(sent, standing.delivery)
    finally:
        deadlines.end_if_overdue(sent)


def _close(sent: Sent) -> None:
    """Tell the owner how the order ended here, until it has ended there too."""
    is_paid = statements.is_owed(sent.order)
    standing = asking.to_close(sent, is_paid)
    if standing.status not in Order.OPEN:
        Sent.objects.filter(pk=sent.pk).update(ask_at=None)
        if standing.is_owed != is_paid:
            log.warning("The statement at %s differs from this node's on order %s.", sent.peer, sent.order_id)


@transaction.atomic
def _book(sent: Sent, standing: Standing) -> None:
    """Answers may arrive out of turn, so an order only moves forward. It runs here until its files are here."""
    order = sent.order
    order.lock()
    if not order.is_open:
        return
    status = Status.RUNNING if standing.status == Status.DELIVERED else standing.status
    if status not in Order.OPEN:
        end(order, Order.OPEN, status, reason=standing.reason)
        Sent.objects.filter(pk=sent.pk).update(ask_at=None)
        return
    if Order.OPEN.index(status) > Order.OPEN.index(order.status):
        order.advance(Order.OPEN, status)
    if status == order.status:
        deadlines.set_for(order, standing)


def _awaits_files(order: Order, standing: Standing) -> bool:
    return standing.status == Status.DELIVERED and order.is_open and not order.joint_id


def _collect(sent: Sent, delivery: Delivery) -> None:
    """Publish, pay and record the debt in one transaction, once every file is here and checked."""
    order = sent.order
    with copies.fetched(sent, delivery) as publish, transaction.atomic():
        order.lock()
        if order.is_open:
            kind_of(order).deliver(order, publish())
            Sent.objects.filter(pk=sent.pk).update(ask_at=timezone.now())


def _refund_all(peer: Peer) -> None:
    """Nothing more is fetched from a revoked peer, so none of its open orders can be delivered."""
    for order in _open_orders(peer):
        with suppress(Conflict), transaction.atomic():
            end(order, Order.OPEN, Status.FAILED, reason=f"This node's admin revoked {peer}.")
