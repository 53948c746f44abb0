"""Which waiting orders a ledger's cap has no room for, once it is lowered."""

from collections import defaultdict
from uuid import UUID

from marketplace.ledger.models import Ledger
from marketplace.orders.models import Order, Stage


def outgrown(ledger: Ledger) -> list[Order]:
    """Each order in turn stays if it still fits. The parts of one joint order stay or go together.

    A stage that several orders rest on counts for the first of them that stays, whichever holds it now.
    """
    waiting = Order.objects.filter(Order.MAY_READ_ROWS, dataset__ledger=ledger, status__in=Order.NOT_BEGUN)
    together: dict[UUID, list[Order]] = defaultdict(list)
    for order in sorted(waiting.select_related("budget_hold", "stage", "joint", "buyer", "dataset"), key=_turn):
        together[order.joint_id or order.pk].append(order)
    room, too_large = ledger.cap_units - ledger.spent_units, []
    counted: set[UUID] = set()
    for orders in together.values():
        needed = {key: units for order in orders for key, units in unpaid(order).items() if key not in counted}
        if not needed or sum(needed.values()) <= room:
            room -= sum(needed.values())
            counted.update(needed)
        else:
            too_large += orders
    return too_large


def unpaid(order: Order) -> dict[UUID, int]:
    """The units that a waiting order would be charged if it ran now, by stage."""
    if order.stage:
        return {stage.pk: stage.units for stage in order.run if stage.status == Stage.Status.HELD}
    return {order.pk: order.budget_hold.units} if order.budget_hold else {}


def units_held(orders: list[Order]) -> int:
    return sum(order.budget_hold.units for order in orders if order.budget_hold)


def _turn(order: Order) -> tuple[bool, bool, float]:
    """First a part whose other owners may already be charged, then the approved, and the oldest of each."""
    has_begun = order.joint is not None and order.joint.status == Order.Status.RUNNING
    return not has_begun, order.status != Order.Status.QUEUED, order.created_at.timestamp()
