"""What a provider's decision on an order does to the budget."""

from dataclasses import dataclass

from marketplace.ledger.models import Entry


@dataclass(frozen=True)
class Stake:
    """Shares of today's cap. What other open orders hold, and what is held back, is not left."""

    left_if_approved: float
    left_if_rejected: float


def stake_of(hold: Entry) -> Stake:
    ledger = hold.ledger
    taken_by_others = ledger.spent_units + ledger.held_units + ledger.reserved_units - hold.units
    return Stake(ledger.share_left, max(0, 1 - taken_by_others / ledger.cap_units))
