"""A statement as an admin reads it: who owes whom, the peer's credit, and whether the peer's copy agrees."""

from dataclasses import dataclass
from decimal import Decimal

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.core.errors import Refusal
from marketplace.federation.peers import client
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.credit import Credit, credit_of
from marketplace.federation.remote.messages import StatementWanted, Totals
from marketplace.federation.remote.models import Line
from marketplace.federation.remote.statements import totals
from mechanisms.errors import InputError


@dataclass(frozen=True)
class Statement:
    peer: Peer
    credit: Credit
    ours: Totals
    theirs: Totals | None
    error: str = ""
    """Why the peer's copy could not be read."""

    @property
    def matches(self) -> bool | None:
        if self.theirs is None:
            return None
        return (self.ours.owes, self.ours.is_owed) == (self.theirs.is_owed, self.theirs.owes)

    @property
    def balance(self) -> Decimal:
        return self.credit.balance

    @property
    def settled(self) -> Decimal:
        """What the peer has paid this node, less what this node has paid it."""
        return self.ours.is_owed.amount - self.ours.owes.amount - self.balance

    @property
    def debtor(self) -> Line.Debtor | None:
        return debtor_of(self.balance)

    @property
    def summary(self) -> str:
        if not self.balance:
            return "Neither node owes the other."
        parties = f"{self.peer} owes this node" if self.balance > 0 else f"This node owes {self.peer}"
        return f"{parties} {abs(self.balance):,} credits."


def debtor_of(balance: Decimal) -> Line.Debtor | None:
    if not balance:
        return None
    return Line.Debtor.PEER if balance > 0 else Line.Debtor.THIS_NODE


def compared(by: User, peer: Peer) -> Statement:
    """This node's statement beside the peer's copy, which is asked for now."""
    require_admin(by)
    theirs, error = None, ""
    try:
        theirs = client.call(peer, "statement", StatementWanted(), Totals)
    except (Refusal, InputError) as refusal:
        error = str(refusal)
    return Statement(peer, credit_of(peer), totals(peer), theirs, error)
