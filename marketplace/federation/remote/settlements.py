"""Recording that one operator paid the other. The money moves outside Stoa, and each node keeps its own record."""

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.billing.money import from_cents, parse_credits, to_cents
from marketplace.core.errors import Conflict, validate
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import lock_peer
from marketplace.federation.remote import statements
from marketplace.federation.remote.models import Line, Settlement
from mechanisms.errors import InputError


def history(by: User, peer: Peer) -> QuerySet[Settlement]:
    require_admin(by)
    return peer.settlements.select_related("by")


@transaction.atomic
def record(by: User, peer: Peer, payer: str, amount: object, reference: str) -> Settlement:
    """The same amount from the other payer undoes a mistake."""
    require_admin(by)
    cents = to_cents(parse_credits(amount, "amount"))
    if not cents:
        raise InputError("amount must be above 0.", "amount")
    settlement = Settlement(peer=peer, payer=payer, cents=cents, reference=reference.strip(), by=by)
    validate(settlement)
    lock_peer(peer)
    if peer.settlements.filter(reference=settlement.reference).exists():
        raise Conflict(
            f'The settlement "{settlement.reference}" is already recorded. Give another payment its own reference.'
        )
    who, way = (peer.name, "from") if payer == Line.Debtor.PEER else ("This node", "to")
    if cents > (most := statements.unsettled_cents(peer, Line.Debtor(payer))):
        raise Conflict(
            f"{who} has {from_cents(max(most, 0)):,} credits of orders left to pay for. "
            "Check who paid, and record that much or less."
        )
    settlement.save()
    action_log.record(
        by, f"recorded a settlement of {settlement.amount:,} credits {way} a peer", peer, settlement.reference
    )
    return settlement
