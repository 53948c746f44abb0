"""Changing a cap, and what that would do, for whoever is about to set it or to consent to it."""

from copy import copy
from dataclasses import dataclass
from decimal import Decimal

from marketplace.accounts.models import User
from marketplace.ledger import allowances, caps
from marketplace.ledger.models import Allowance, CapRequest, Ledger
from marketplace.ledger.queries import BudgetSummary, summarise
from marketplace.orders.models import Order
from marketplace.orders.outgrown import outgrown, units_held
from marketplace.orders.services import reject_outgrown


@dataclass(frozen=True)
class CapChange:
    now: BudgetSummary
    after: BudgetSummary
    rejected: list[Order]
    """The waiting orders that would no longer fit. In `after`, their holds are freed."""
    is_below_spent: bool
    slowed: dict[Allowance, Decimal]
    """The lower ε of each plan for versions that would no longer fit."""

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
        return self.is_raise or (is_lower and bool(self.rejected or self.slowed or not self.after.orders_left))


def foresee(ledger: Ledger, epsilon_cap: Decimal) -> CapChange:
    changed = copy(ledger)
    changed.set_cap(epsilon_cap)
    rejected, slowed = outgrown(changed), allowances.shrunk(changed)
    changed.held_units -= units_held(rejected)
    if slowed:
        changed.set_paced_units(sum(each.later_versions * ledger.terms.cost(slowed[each]).units for each in slowed))
        changed.is_paced = False  # or the summary would go by the stored allowances
    return CapChange(summarise(ledger), summarise(changed), rejected, changed.cap_units < ledger.spent_units, slowed)


def change_cap(by: User, ledger: Ledger, epsilon_cap: object, reason: str = "") -> CapRequest | None:
    """Lower the cap now and reject what no longer fits, or ask the admins to raise it. Either withdraws a request."""
    request = caps.lower_or_ask(by, ledger, epsilon_cap, reason)
    reject_outgrown()  # outside the ledger's lock, since a worker locks an order first and its ledger second
    ledger.refresh_from_db()
    return request
