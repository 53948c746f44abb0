"""What a ledger stands at, and who may see it."""

from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, QuerySet

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import provided_by
from marketplace.ledger.models import CapRequest, Entry, Ledger
from marketplace.ledger.spending import Limits, largest_order


@dataclass(frozen=True)
class BudgetSummary:
    ledger: UUID
    currency: str
    delta: float
    epsilon_cap: Decimal
    highest_epsilon_cap: Decimal
    epsilon_spent: Decimal
    epsilon_remaining: Decimal
    share_used: float
    share_held: float
    share_reserved: float
    largest_order_epsilon: Decimal


def summarise(ledger: Ledger, limits: Limits | None = None, buyer: Organisation | None = None) -> BudgetSummary:
    spent = min(ledger.terms.epsilon_spent(ledger.spent_units), ledger.highest_epsilon_cap)
    return BudgetSummary(
        ledger=ledger.pk,
        currency=ledger.terms.currency.value,
        delta=ledger.delta,
        epsilon_cap=ledger.epsilon_cap,
        highest_epsilon_cap=ledger.highest_epsilon_cap,
        epsilon_spent=spent,
        epsilon_remaining=max(ledger.epsilon_cap - spent, Decimal(0)),
        share_used=min(1.0, ledger.spent_units / ledger.cap_units),
        share_held=min(1.0, ledger.held_units / ledger.cap_units),
        share_reserved=min(1.0, ledger.reserved_units / ledger.cap_units),
        largest_order_epsilon=largest_order(ledger, limits or Limits(ledger.epsilon_cap, Decimal(1)), buyer)[0],
    )


def own_ledgers(user: User) -> QuerySet[Ledger]:
    """The ledgers that an upload of `user` may share."""
    return Ledger.objects.filter(provided_by(user, "owner")).select_related("owner")


def visible_ledgers(user: User) -> QuerySet[Ledger]:
    """A ledger that has spent nothing holds only drafts, so it is its provider's alone."""
    own = provided_by(user, "owner")
    return Ledger.objects.filter(own | Q(spent_units__gt=0, owner__peer=None) if user.is_admin else own).select_related(
        "owner"
    )


def visible_entries(user: User) -> QuerySet[Entry]:
    entries = Entry.objects.filter(ledger__in=visible_ledgers(user))
    return entries.select_related("ledger", "buyer", "by", "consented_by")


def visible_cap_requests(user: User) -> QuerySet[CapRequest]:
    requests = CapRequest.objects.select_related("ledger__owner", "requested_by", "decided_by")
    return requests if user.is_admin else requests.filter(provided_by(user, "ledger__owner"))
