"""What this node and a peer owe each other: one line an order, written once on each side."""

import hashlib
from collections.abc import Iterator
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet, Sum

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.billing.money import from_cents
from marketplace.core.errors import Conflict
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.messages import Total, Totals
from marketplace.federation.remote.models import Line, Settlement
from marketplace.orders.endings import pay_provider
from marketplace.orders.models import Order

STRAY = "it concerns a peer, but it was neither sent nor received."


def hand_over(order: Order) -> None:
    """Before a file or an answer leaves for a peer. From then on its price counts against the peer's credit."""
    if order.buyer.peer_id and not order.is_handed_over:
        live = Order.objects.filter(pk=order.pk, status__in=[Order.Status.RUNNING, Order.Status.DELIVERED])
        if not live.update(is_handed_over=True):
            raise Conflict("This order has ended, so nothing more is delivered for it.")


def collect(order: Order) -> None:
    """A peer has said that its buyer paid. The provider is paid, once, and the peer owes the price."""
    pay_provider(order)
    line = {"peer": order.received.peer, "debtor": Line.Debtor.PEER, "reference": order.received.remote_id}
    Line.objects.get_or_create(order=order, defaults=line | {"cents": order.price_cents})


def owe(order: Order) -> None:
    """This node owes the owner the price, once."""
    line = {"peer": order.dataset.provider.peer, "debtor": Line.Debtor.THIS_NODE, "reference": order.pk}
    Line.objects.get_or_create(order=order, defaults=line | {"cents": order.price_cents})


def is_owed(order: Order) -> bool:
    return Line.objects.filter(order=order).exists()


def problems(order: Order, parties: tuple[UUID, Line.Debtor, UUID], is_due: bool, may_be_due: bool) -> Iterator[str]:
    """An order's line, against the peer, the debtor and the reference that it should have."""
    line, expected = getattr(order, "line", None), (*parties, order.price_cents)
    if is_due and not line:
        yield "it is missing from the statement with its peer."
    elif line and not (may_be_due and (line.peer_id, line.debtor, line.reference, line.cents) == expected):
        yield "its line on the statement does not match it."


def lines(by: User, peer: Peer) -> QuerySet[Line]:
    require_admin(by)
    return peer.lines.select_related("order__dataset", "order__buyer")


def balance(peer: Peer) -> Decimal:
    """What the peer owes this node after every settlement. It is negative if this node owes the peer."""
    return from_cents(unsettled_cents(peer, Line.Debtor.PEER) - _cents(peer.lines.filter(debtor=Line.Debtor.THIS_NODE)))


def unsettled_cents(peer: Peer, debtor: Line.Debtor) -> int:
    """One side's lines, less what it has paid the other, and plus what the other has paid it."""
    paid, got = peer.settlements.filter(payer=debtor), peer.settlements.exclude(payer=debtor)
    return _cents(peer.lines.filter(debtor=debtor)) - _cents(paid) + _cents(got)


def _cents(rows: QuerySet[Line] | QuerySet[Settlement]) -> int:
    return int(rows.aggregate(total=Sum("cents", default=0))["total"])


def totals(peer: Peer) -> Totals:
    return Totals(owes=_total(peer, Line.Debtor.THIS_NODE), is_owed=_total(peer, Line.Debtor.PEER))


def _total(peer: Peer, debtor: Line.Debtor) -> Total:
    owed = sorted(peer.lines.filter(debtor=debtor).values_list("reference", "cents"))
    digest = hashlib.sha256("".join(f"{reference} {cents}\n" for reference, cents in owed).encode())
    return Total(lines=len(owed), cents=sum(cents for _, cents in owed), digest=digest.hexdigest())
