"""What a new cap would do, for whoever is about to set it or to consent to it."""

from copy import copy
from dataclasses import dataclass
from decimal import Decimal

from marketplace.ledger.models import Entry, Ledger
from marketplace.ledger.queries import BudgetSummary, summarise


@dataclass(frozen=True)
class CapChange:
    now: BudgetSummary
    after: BudgetSummary
    orders_waiting: int
    orders_too_large: int
    """Waiting orders that would not fit even alone."""
    is_below_spent: bool
    is_below_held: bool
    """Not every waiting order would fit."""

    @property
    def is_raise(self) -> bool:
        return self.after.epsilon_cap > self.now.epsilon_cap

    @property
    def weakens_guarantee(self) -> bool:
        return self.after.highest_epsilon_cap > self.now.highest_epsilon_cap

    @property
    def needs_confirming(self) -> bool:
        """A raise is for good, and a cap that leaves no room ends the sales."""
        return self.is_raise or (self.after.epsilon_cap < self.now.epsilon_cap and not self.after.orders_left)


def foresee(ledger: Ledger, epsilon_cap: Decimal) -> CapChange:
    changed = copy(ledger)
    changed.set_cap(epsilon_cap)
    unspent = changed.cap_units - ledger.spent_units
    holds = list(ledger.entries.filter(kind=Entry.Kind.HOLD, settlement=None).values_list("units", flat=True))
    return CapChange(
        now=summarise(ledger),
        after=summarise(changed),
        orders_waiting=len(holds),
        orders_too_large=sum(units > unspent for units in holds),
        is_below_spent=unspent < 0,
        is_below_held=bool(holds) and sum(holds) > unspent,
    )
