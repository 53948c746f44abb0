from datetime import timedelta

from marketplace.billing.models import Transfer
from marketplace.ledger import spending
from marketplace.orders.endings import Status, call_off
from marketplace.orders.kinds.new import New
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order


@register
class Part(New):
    """One data set's share of a joint order. It is held and approved like a new one, and then answers steps."""

    name, title, is_usual = Order.Kind.PART, "Part of a joint release", False
    chosen_by, is_part = None, True
    why_no_cancelling = "This is a part of a joint order. Cancel that order."

    def hold_budget(self, order: Order) -> None:
        """Its steps depend on the other owners' answers, so it shares none."""
        ledger, limits = order.dataset.ledger, order.limits
        order.budget_hold = spending.hold_for_order(
            order.placed_by, ledger, order.buyer, order.epsilon, limits, order.memo
        )

    def start(self, order: Order) -> None:
        """The others have until their own deadline to be approved. A node that falls silent holds nothing for ever."""
        deadline = self.approval_deadline()
        order.expires_at = deadline and deadline + timedelta(hours=1)
        order.save(update_fields=["expires_at"])

    def abandon(self, order: Order, ending: Status, reason: str = "") -> None:
        call_off(order)

    def fail(self, order: Order) -> None:
        call_off(order)

    def money_ends(self, order: Order) -> list[str | None]:
        may_be_paid = order.status == Status.RUNNING and order.is_handed_over
        return [*super().money_ends(order), *[Transfer.Kind.PAYMENT] * may_be_paid]
