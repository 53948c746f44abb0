"""What a ledger stands at, and who may see it."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from typing import Literal
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import provided_by
from marketplace.core.errors import Limit
from marketplace.ledger import allowances
from marketplace.ledger.models import CapRequest, Entry, Ledger
from marketplace.ledger.spending import Limits, largest_order
from mechanisms.privacy.budget import MIN_EPSILON

Stop = Literal["paused", "withdrawn", "frozen", "provider_suspended", "buyer_suspended"]

_USUAL_ORDER = Decimal(1)
_STOPS: dict[str, str] = {
    "paused": "the data set is paused",
    "withdrawn": "the data set is withdrawn",
    "frozen": "the data set is frozen",
    "provider_suspended": "the provider is suspended",
    "buyer_suspended": "your organisation is suspended",
}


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
    share_paced: float
    share_left: float
    orders_left: int
    """So many orders of `order_epsilon` fit, from all buyers together."""
    order_epsilon: Decimal
    largest_order_epsilon: Decimal
    limit: Limit | Stop
    is_for_a_buyer: bool

    @property
    def share_held_by_hand(self) -> float:
        return self.share_reserved - self.share_paced

    @property
    def stop(self) -> str | None:
        """Why no order is taken, however much budget is left."""
        return _STOPS.get(self.limit)


def summarise(ledger: Ledger, limits: Limits | None = None, buyer: Organisation | None = None) -> BudgetSummary:
    spent = min(ledger.terms.epsilon_spent(ledger.spent_units), ledger.highest_epsilon_cap)
    limits = limits or _loosest_limits(ledger)
    units = max(0, allowances.open_units(ledger, limits.allowance))
    of_a_newcomer = largest_order(ledger, limits, None)
    largest, limit = largest_order(ledger, limits, buyer) if buyer else of_a_newcomer
    usual = min(_USUAL_ORDER, of_a_newcomer[0]).quantize(MIN_EPSILON, ROUND_FLOOR)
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
        share_paced=min(1.0, ledger.paced_units / ledger.cap_units),
        share_left=ledger.share_left,
        orders_left=units // ledger.terms.cost(usual).units if usual else 0,
        order_epsilon=usual,
        largest_order_epsilon=largest,
        limit=limit,
        is_for_a_buyer=buyer is not None,
    )


def _loosest_limits(ledger: Ledger) -> Limits:
    newest = [each.pk for each in allowances.current(ledger)]
    roomiest = max(newest, key=lambda own: allowances.open_units(ledger, own), default=None)
    return Limits(ledger.epsilon_cap, Decimal(1), roomiest)


def own_ledgers(user: User) -> QuerySet[Ledger]:
    """The ledgers that an upload of `user` may share."""
    return Ledger.objects.filter(provided_by(user, "owner")).select_related("owner")


def visible_ledgers(user: User) -> QuerySet[Ledger]:
    """A ledger that has spent nothing holds only drafts, so it is its provider's alone."""
    own = provided_by(user, "owner")
    visible = own | Q(spent_units__gt=0, owner__peer=None) if user.is_admin else own
    return Ledger.objects.filter(visible).select_related("owner")


def visible_entries(user: User) -> QuerySet[Entry]:
    """Each has `order_pk`. Whoever sees a ledger is an admin or the seller, and so may see the orders on it."""
    entries = Entry.objects.filter(ledger__in=visible_ledgers(user))
    entries = entries.annotate(order_pk=Coalesce("order", "settles__order"))
    return entries.select_related("ledger", "buyer", "by", "consented_by")


def visible_cap_requests(user: User) -> QuerySet[CapRequest]:
    requests = CapRequest.objects.select_related("ledger__owner", "requested_by", "decided_by")
    return requests if user.is_admin else requests.filter(provided_by(user, "ledger__owner"))
