"""How much a peer may take from this node without having paid for it."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q, Sum

from marketplace.billing.money import from_cents
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import statements
from marketplace.ledger.models import Entry
from marketplace.orders.endings import NOT_RECEIVED
from marketplace.orders.models import Order


@dataclass(frozen=True)
class Credit:
    limit: Decimal
    balance: Decimal
    open_orders: Decimal
    unpaid: Decimal
    """Orders that spent budget, or whose files left, and which the peer then closed as failed."""

    @property
    def left(self) -> Decimal:
        """Never above the limit, even while this node owes the peer."""
        used = max(self.balance, Decimal(0)) + self.open_orders + self.unpaid
        return max(self.limit - used, from_cents(0))


def credit_of(peer: Peer) -> Credit:
    is_held = Q(money_hold__settlement=None)
    is_spent_in_vain = Q(budget_hold__settlement__kind=Entry.Kind.CHARGE) & (
        Q(kind=Order.Kind.PART) | Q(reason=NOT_RECEIVED)  # and not one that failed here
    )
    not_owed = Order.objects.filter(received__peer=peer, line=None).aggregate(
        open_orders=Sum("price_cents", filter=is_held, default=0),
        unpaid=Sum("price_cents", filter=~is_held & (Q(is_handed_over=True) | is_spent_in_vain), default=0),
    )
    amounts = {name: from_cents(cents) for name, cents in not_owed.items()}
    return Credit(peer.credit_limit, statements.balance(peer), **amounts)


def require_room(peer: Peer, dataset: Dataset, price: Decimal) -> None:
    """Exact under the peer's lock, which every order, closing and settlement takes."""
    credit = credit_of(peer)
    if price > credit.left:
        raise Conflict(
            f'The node of "{dataset.title}" gives your node a credit limit of {credit.limit:,} credits. '
            f"{credit.left:,} are left, and this costs {price:,}. Ask your admin to settle with that node, "
            "or to ask it for a higher limit."
        )
