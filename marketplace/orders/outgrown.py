"""Which waiting orders a ledger's cap has no room for, once it is lowered."""

from collections import defaultdict
from uuid import UUID

from marketplace.ledger.models import Ledger
from marketplace.orders.models import Order


def outgrown(ledger: Ledger) -> list[Order]:
    """Each order in turn stays if it still fits. The parts of one joint order stay or go together."""
    waiting = Order.objects.filter(budget_hold__ledger=ledger, status__in=Order.NOT_BEGUN)
    together: dict[UUID, list[Order]] = defaultdict(list)
    for order in sorted(waiting.select_related("budget_hold", "joint", "buyer", "dataset"), key=_turn):
        together[order.joint_id or order.pk].append(order)
    room, too_large = ledger.cap_units - ledger.spent_units, []
    for orders in together.values():
        if (units := units_held(orders)) <= room:
            room -= units
        else:
            too_large += orders
    return too_large


def units_held(orders: list[Order]) -> int:
    return sum(order.budget_hold.units for order in orders if order.budget_hold)


def _turn(order: Order) -> tuple[bool, bool, float]:
    """First a part whose other owners may already be charged, then the approved, and the oldest of each."""
    has_begun = order.joint is not None and order.joint.status == Order.Status.RUNNING
    return not has_begun, order.status != Order.Status.QUEUED, order.created_at.timestamp()
