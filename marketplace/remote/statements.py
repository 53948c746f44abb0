"""What this node and a peer owe each other: one line an order, written once on each side."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet

from marketplace.billing import services as billing
from marketplace.billing.money import from_cents
from marketplace.errors import Conflict
from marketplace.federation.models import Peer
from marketplace.orders.models import Order
from marketplace.remote.models import Line, Received


@dataclass(frozen=True)
class Total:
    """One debtor's lines. The digest is the same on both nodes exactly when the lines are."""

    lines: int
    cents: int
    digest: str

    @property
    def amount(self) -> Decimal:
        return from_cents(self.cents)


@transaction.atomic
def earn(order: Order) -> None:
    """Pay the provider, once. If a peer placed the order, it now owes the price. Refuses an order that was ended."""
    order.lock()
    if not order.is_open and order.status != Order.Status.DELIVERED:
        raise Conflict(f"This order's status is {order.status}, so nothing more is delivered for it.")
    if order.money_hold and not billing.is_settled(order.money_hold):
        billing.pay(order.money_hold, order.dataset.provider)
    if received := Received.objects.filter(order=order).first():
        line = {"peer": received.peer, "debtor": Line.Debtor.PEER, "reference": received.remote_id}
        Line.objects.get_or_create(order=order, defaults=line | {"cents": order.price_cents})


def owe(order: Order) -> None:
    """This node owes the owner the price, once, whether or not its buyer ends up paying."""
    line = {"peer": order.dataset.peer, "debtor": Line.Debtor.THIS_NODE, "reference": order.pk}
    Line.objects.get_or_create(order=order, defaults=line | {"cents": order.price_cents})


def is_owed(order: Order) -> bool:
    return Line.objects.filter(order=order).exists()


def lines(peer: Peer) -> QuerySet[Line]:
    return peer.lines.select_related("order__dataset", "order__buyer")


def total(peer: Peer, debtor: Line.Debtor) -> Total:
    owed = sorted(peer.lines.filter(debtor=debtor).values_list("reference", "cents"))
    digest = hashlib.sha256("".join(f"{reference} {cents}\n" for reference, cents in owed).encode())
    return Total(len(owed), sum(cents for _, cents in owed), digest.hexdigest())
