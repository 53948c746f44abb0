"""What a provider's decision on a waiting order does to the budget."""

from dataclasses import dataclass
from uuid import UUID

from marketplace.orders.models import Order, Stage
from marketplace.orders.outgrown import unpaid
from marketplace.orders.reuse.holding import waiting_on


@dataclass(frozen=True)
class Stake:
    """As shares of today's cap. What other orders hold, or is held back, is not left."""

    share: float
    left_if_approved: float
    left_if_rejected: float
    is_shared: bool
    """Whether other waiting orders rest on some of it."""


def stake_of(order: Order) -> Stake | None:
    """With what it would take over from the holds of others. None if it spends nothing."""
    ledger, needed = order.dataset.ledger, unpaid(order)
    units, shared = sum(needed.values()), sum(each for stage, each in needed.items() if _has_others(stage, order))
    if not units:
        return None
    taken_by_others = ledger.spent_units + ledger.held_units + ledger.reserved_units - (units - shared)
    left_if_rejected = max(0, 1 - taken_by_others / ledger.cap_units)
    return Stake(units / ledger.cap_units, ledger.share_left, left_if_rejected, bool(shared))


def _has_others(stage: UUID, order: Order) -> bool:
    return waiting_on(Stage.objects.filter(pk=stage)).exclude(pk=order.pk).exists()
