"""How an order ends, and what then becomes of its holds."""

from django.db import transaction

from marketplace.billing import services as billing
from marketplace.federation.remote import statements
from marketplace.ledger import spending
from marketplace.orders.models import Order, Release

Status = Order.Status
CAP_LOWERED = "The provider lowered the data set's cap, and this order no longer fits."
NOT_RECEIVED = "The buyer's node ended the order before its buyer got a release."
WITHDRAWN = "The provider withdrew the data set."


def deliver(order: Order, before: Order.Status, release: Release | None) -> None:
    order.advance([before], Status.DELIVERED, release=release)
    statements.earn(order)


def free_holds(order: Order) -> None:
    """For an order that has ended with no release. A charge stays, and so does a payment."""
    if order.budget_hold and not spending.settlement_of(order.budget_hold):
        spending.free(order.budget_hold)
    if order.money_hold and not billing.is_settled(order.money_hold):
        (billing.refund if order.status == Status.FAILED else billing.free)(order.money_hold)


@transaction.atomic
def call_off(part: Order) -> None:
    """End a part of a joint order. If its answers went to a peer, its price stays held until that peer closes it."""
    part.lock()
    if not part.is_open:
        return
    is_used = part.joint and part.joint.status == Status.DELIVERED
    if is_used or part.receipt or part.is_handed_over:
        ending = Status.DELIVERED
    else:
        ending = Status.FAILED if part.status == Status.RUNNING else Status.CANCELLED
    part.advance(Order.OPEN, ending)
    if ending != Status.DELIVERED:
        free_holds(part)
