"""What this node and a peer owe each other: one line an order, written once on each side."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.errors import Conflict, Refusal
from marketplace.federation import client
from marketplace.federation.models import Peer
from marketplace.orders.models import Order
from marketplace.remote.messages import StatementWanted, Total, Totals
from marketplace.remote.models import Line, Received
from mechanisms.errors import InputError


@dataclass(frozen=True)
class Statement:
    peer: Peer
    ours: Totals
    theirs: Totals | None
    error: str = ""
    """Why the peer's copy could not be read."""

    @property
    def matches(self) -> bool | None:
        if self.theirs is None:
            return None
        return (self.ours.owes, self.ours.is_owed) == (self.theirs.is_owed, self.theirs.owes)

    @property
    def balance(self) -> Decimal:
        """What the peer owes this node, less what this node owes it."""
        return self.ours.is_owed.amount - self.ours.owes.amount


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


def lines(by: User, peer: Peer) -> QuerySet[Line]:
    require_admin(by)
    return peer.lines.select_related("order__dataset", "order__buyer")


def compared(by: User, peer: Peer) -> Statement:
    """This node's statement beside the peer's copy, which is asked for now."""
    require_admin(by)
    try:
        theirs = client.call(peer, "statement", StatementWanted(), Totals)
    except (Refusal, InputError) as error:
        return Statement(peer, totals(peer), None, str(error))
    return Statement(peer, totals(peer), theirs)


def totals(peer: Peer) -> Totals:
    return Totals(owes=_total(peer, Line.Debtor.THIS_NODE), is_owed=_total(peer, Line.Debtor.PEER))


def _total(peer: Peer, debtor: Line.Debtor) -> Total:
    owed = sorted(peer.lines.filter(debtor=debtor).values_list("reference", "cents"))
    digest = hashlib.sha256("".join(f"{reference} {cents}\n" for reference, cents in owed).encode())
    return Total(lines=len(owed), cents=sum(cents for _, cents in owed), digest=digest.hexdigest())
