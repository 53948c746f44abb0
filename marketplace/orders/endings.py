"""How an order ends, and what then becomes of its holds."""

from collections.abc import Sequence

from django.db import transaction

from marketplace.billing import services as billing
from marketplace.billing.models import Transfer
from marketplace.ledger import spending
from marketplace.ledger.models import Entry
from marketplace.orders import mail
from marketplace.orders.models import Order
from marketplace.orders.reuse import holding

Status = Order.Status
CAP_LOWERED = "The provider lowered the data set's cap, and this order no longer fits."
NOT_RECEIVED = "The buyer's node ended the order before its buyer got a release."
NO_ROOM_TO_PAY = (
    "This order was to share the charge of another that has not run, and it cannot take that charge over: "
    "your share of the budget has no room. Ask for a new quote."
)
RESTORED = "This node was restored from a backup that has lost this order's release. Place the order again."
WITHDRAWN = "The provider withdrew the data set."


def end(order: Order, before: Sequence[Status], ending: Status, **values: object) -> None:
    """Call it in a transaction, so that the status, the mail and the holds change together."""
    if order.stage_id:
        holding.lock_ledger(order)
    order.advance(before, ending, **values)
    mail.tell_buyer(order)
    free_holds(order)


def pay_provider(order: Order) -> None:
    if order.money_hold and not billing.is_settled(order.money_hold):
        billing.pay(order.money_hold, order.dataset.provider)


def end_of(hold: Entry | Transfer) -> str | None:
    return hold.settlement.kind if hasattr(hold, "settlement") else None


def free_holds(order: Order) -> None:
    """For an order that has ended with no release. A charge stays, and so does a payment."""
    if order.budget_hold and not spending.settlement_of(order.budget_hold):
        spending.free(order.budget_hold)
    if order.budget_hold and order.stage_id:
        holding.pass_on(order)
    if order.money_hold and not billing.is_settled(order.money_hold):
        (billing.refund if order.status == Status.FAILED else billing.free)(order.money_hold)


@transaction.atomic
def call_off(part: Order) -> None:
    """End a part of a joint order. If its answers went to a peer, its price stays held until that peer closes it."""
    part.lock()
    if not part.is_open:
        return
    if part.is_handed_over or (part.joint and part.joint.status == Status.DELIVERED):
        part.advance(Order.OPEN, Status.DELIVERED)
    else:
        end(part, Order.OPEN, Status.FAILED if part.status == Status.RUNNING else Status.CANCELLED)
