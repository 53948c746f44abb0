"""What an order takes from a ledger, how large a one fits, and the words for the limit that binds."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

from marketplace.core.errors import Limit
from marketplace.ledger.models import Ledger
from mechanisms.privacy.budget import MIN_EPSILON

_CAUSES: dict[Limit, str] = {
    "epsilon_cap": "what is left of the data set's budget",
    "pace": "what this version can still have of the paced budget",
    "max_order_epsilon": "the provider's limit for one order",
    "buyer_share": "what is left of your organisation's share of the budget",
    "peer_share": "what is left of the share of the budget that your node's buyers may use together",
}
_USED_UP: dict[Limit, str] = {
    "epsilon_cap": "The data set's budget is all spent, held by open orders, or kept for later versions.",
    "pace": "The budget is paced, and this version's part is spent or held. The rest is kept for other versions.",
    "buyer_share": "Your organisation has used its share of the budget, and the rest is for other buyers. "
    "The provider can raise that share.",
    "peer_share": "Your node's buyers have used the share of the budget that they have together. "
    "The admin of the data set's node can raise that share.",
}


@dataclass(frozen=True)
class Charge:
    """An order's budget in two parts: what it newly spends, and what other orders pay for."""

    ledger: Ledger
    units: int
    reused_units: int = 0

    @property
    def epsilon(self) -> Decimal:
        return self.ledger.terms.epsilon_spent(self.units)

    @property
    def reused_epsilon(self) -> Decimal:
        return self.ledger.terms.epsilon_spent(self.reused_units)

    @property
    def share(self) -> float:
        """Of today's cap."""
        return self.units / self.ledger.cap_units

    @property
    def reused_share(self) -> float:
        """Of all that the order rests on."""
        return self.reused_units / max(self.units + self.reused_units, 1)


class Room(NamedTuple):
    epsilon: Decimal
    limit: Limit

    @property
    def has_any(self) -> bool:
        return self.epsilon >= MIN_EPSILON

    @property
    def cause(self) -> str:
        return _CAUSES.get(self.limit, self.limit)

    @property
    def explanation(self) -> str:
        """Rounded down, so that an order for the figure shown always fits."""
        if shown := self.epsilon.quantize(MIN_EPSILON, ROUND_FLOOR):
            return f"The largest order that fits is ε = {shown.normalize():f}, which is {self.cause}."
        return f"No new order fits. {_USED_UP.get(self.limit, '')}".strip()


class SharedRoom(Room):
    """Larger than what is left would pay for."""

    @property
    def explanation(self) -> str:
        shown = self.epsilon.quantize(MIN_EPSILON, ROUND_FLOOR).normalize()
        return f"The largest order that fits is ε = {shown:f}, since it shares answers that are already paid for."
