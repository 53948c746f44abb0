"""What a new cap would do, for whoever is about to set it or to consent to it."""

from copy import copy
from dataclasses import dataclass
from decimal import Decimal

from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import BudgetSummary, summarise
from marketplace.orders.models import Order
from marketplace.orders.outgrown import outgrown, units_held


@dataclass(frozen=True)
class CapChange:
    now: BudgetSummary
    after: BudgetSummary
    rejected: list[Order]
    """The waiting orders that would no longer fit. In `after`, their holds are freed."""
    is_below_spent: bool

    @property
    def is_raise(self) -> bool:
        return self.after.epsilon_cap > self.now.epsilon_cap

    @property
    def weakens_guarantee(self) -> bool:
        return self.after.highest_epsilon_cap > self.now.highest_epsilon_cap

    @property
    def needs_confirming(self) -> bool:
        """A raise is for good, and so is a rejection. A cap that leaves no room ends the sales."""
        is_lower = self.after.epsilon_cap < self.now.epsilon_cap
        return self.is_raise or (is_lower and bool(self.rejected or not self.after.orders_left))


def foresee(ledger: Ledger, epsilon_cap: Decimal) -> CapChange:
    changed = copy(ledger)
    changed.set_cap(epsilon_cap)
    rejected = outgrown(changed)
    changed.held_units -= units_held(rejected)
    return CapChange(summarise(ledger), summarise(changed), rejected, changed.cap_units < ledger.spent_units)
