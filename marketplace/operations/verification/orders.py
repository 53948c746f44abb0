"""An order's status, against its holds and its line on a peer's statement."""

from collections.abc import Iterator

from marketplace.billing.models import Transfer
from marketplace.federation.remote.models import Line
from marketplace.ledger.models import Entry
from marketplace.orders.models import Order


def order_problems(order: Order) -> Iterator[str]:
    budget_ends: dict[str, list[str | None]] = {
        Order.Status.AWAITING_APPROVAL: [None],
        Order.Status.QUEUED: [None],
        Order.Status.RUNNING: [Entry.Kind.CHARGE],
        Order.Status.DELIVERED: [Entry.Kind.CHARGE],
        Order.Status.FAILED: [Entry.Kind.CHARGE, Entry.Kind.FREE],
    }
    money_ends = {Order.Status.DELIVERED.value: Transfer.Kind.PAYMENT, Order.Status.FAILED.value: Transfer.Kind.REFUND}
    if order.budget_hold and _end_of(order.budget_hold) not in budget_ends.get(order.status, [Entry.Kind.FREE]):
        yield f"its budget hold does not match its status, {order.status}."
    money_end = None if order.is_open else money_ends.get(order.status, Transfer.Kind.FREE)
    is_part = order.kind == Order.Kind.PART
    is_earned_early = is_part and order.status == Order.Status.RUNNING and _is_paid(order)
    if hasattr(order, "received") and order.status == Order.Status.DELIVERED and not hasattr(order, "line"):
        money_end = None  # until its node closes it
    if order.money_hold and _end_of(order.money_hold) != money_end and not is_earned_early:
        yield f"its money hold does not match its status, {order.status}."
    spends_here = order.kind in (Order.Kind.NEW, Order.Kind.PART) and not hasattr(order, "sent")
    if spends_here != (order.budget_hold is not None):
        yield "its budget hold does not match where it is filled."
    held = order.money_hold.cents if order.money_hold else 0
    if order.kind == Order.Kind.JOINT:
        held += sum(part.price_cents for part in order.parts.all())
    if order.price_cents != held:
        yield "its money hold does not match its price."
    if (order.status == Order.Status.DELIVERED and not is_part) != (order.release_id is not None):
        yield f"its release does not match its status, {order.status}."


def debt_problems(order: Order) -> Iterator[str]:
    sent, received, line = (getattr(order, name, None) for name in ("sent", "received", "line"))
    is_delivered = order.status == Order.Status.DELIVERED
    if received:
        expected = (received.peer_id, Line.Debtor.PEER, received.remote_id, order.price_cents)
        must_have_line = _is_paid(order)
        may_have_line = (
            is_delivered or must_have_line or (not order.price_cents and order.status == Order.Status.RUNNING)
        )
    elif sent:
        expected = (sent.peer_id, Line.Debtor.THIS_NODE, order.pk, order.price_cents)
        must_have_line = is_delivered
        may_have_line = is_delivered or order.kind == Order.Kind.PART or order.status == Order.Status.FAILED
    else:
        if line or order.buyer.peer_id:
            yield "it concerns a peer, but it was neither sent nor received."
        return
    if must_have_line and not line:
        yield "it is missing from the statement with its peer."
    elif line and not (may_have_line and (line.peer_id, line.debtor, line.reference, line.cents) == expected):
        yield "its line on the statement does not match it."


def _is_paid(order: Order) -> bool:
    return order.money_hold is not None and _end_of(order.money_hold) == Transfer.Kind.PAYMENT


def _end_of(hold: Entry | Transfer) -> str | None:
    return hold.settlement.kind if hasattr(hold, "settlement") else None
