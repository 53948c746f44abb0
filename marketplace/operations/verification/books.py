"""The totals of a ledger, a wallet and a peer's statement, against their entries."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from django.db.models import Q

from marketplace.billing.models import Account, Transfer, Wallet
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.models import Line
from marketplace.federation.remote.statements import STRAY, unsettled_cents
from marketplace.ledger.caps import RESTORED
from marketplace.ledger.models import Entry, Ledger
from mechanisms.privacy.budget import CATEGORY_SEARCHES


def ledger_problems(ledger: Ledger) -> Iterator[str]:
    entries = list(ledger.entries.select_related("settles").order_by("created_at"))
    if ledger.owner.peer_id:
        if entries:
            yield "it is a copy of a peer's totals, but it has entries."
        return
    units, searches = Counter[str](), Counter[str]()
    caps: list[Decimal] = []
    for entry in entries:
        units[entry.kind] += entry.units
        searches[entry.kind] += entry.searches
        if entry.kind == Entry.Kind.CAP:
            if caps and entry.epsilon > caps[-1] and not entry.consented_by_id and entry.purpose != RESTORED:
                yield f"entry {entry.pk} raises the cap without an admin's consent."
            caps.append(entry.epsilon)
        elif entry.kind != Entry.Kind.HOLD and (not entry.settles or entry.settles.units != entry.units):
            yield f"entry {entry.pk} does not match a hold."
    if not caps:
        yield "no entry sets its cap."
        return
    plans = list(ledger.allowances.filter(is_current=True))
    if ledger.is_paced != bool(plans) or ledger.paced_units != sum(each.later_units for each in plans):
        yield "what it holds back for pacing does not match its allowances."
    if ledger.units_held_by_hand < 0:
        yield "it holds back less than its later versions need."
    recomputed = {
        "epsilon_cap": caps[-1],
        "highest_epsilon_cap": max(caps),
        "cap_units": next(entry.units for entry in reversed(entries) if entry.kind == Entry.Kind.CAP),
        "spent_units": units[Entry.Kind.CHARGE],
        "held_units": units[Entry.Kind.HOLD] - units[Entry.Kind.FREE] - units[Entry.Kind.CHARGE],
        "searches": searches[Entry.Kind.HOLD] - searches[Entry.Kind.FREE],
    }
    for name, value in recomputed.items():
        if getattr(ledger, name) != value:
            yield f"{name} is {getattr(ledger, name)}, but its entries give {value}."
    if units[Entry.Kind.CHARGE] > ledger.terms.cost(max(caps)).units or searches[Entry.Kind.CHARGE] > CATEGORY_SEARCHES:
        yield "its charges are above the highest cap that it ever had."


def wallet_problems(wallet: Wallet) -> Iterator[str]:
    owner = wallet.organisation_id
    balances = Counter[str]()
    for transfer in Transfer.objects.filter(Q(source=owner) | Q(target=owner)).select_related("settles"):
        if transfer.kind == Transfer.Kind.REVERSAL and not _undoes_a_top_up(transfer):
            yield f"reversal {transfer.pk} does not match a top-up."
        if transfer.source_id == owner:
            balances[transfer.source_account] -= transfer.cents
        if transfer.target_id == owner:
            balances[transfer.target_account] += transfer.cents
    if balances[Account.EARNED] < 0:
        yield f"{-balances[Account.EARNED]} cents more were paid out than earned."
    for account, cents in (
        (Account.AVAILABLE, wallet.available_cents),
        (Account.HELD, wallet.held_cents),
        (Account.PAID_OUT, wallet.paid_out_cents),
    ):
        if cents != balances[account]:
            yield f"{cents} cents are {account.value}, but its transfers give {balances[account]}."


def statement_problems(peer: Peer) -> Iterator[str]:
    for debtor in Line.Debtor:
        if (cents := unsettled_cents(peer, debtor)) < 0:
            yield f"{debtor.label.lower()} has settled {-cents} cents more than all its lines come to."
    for reference, count in Counter(peer.settlements.values_list("reference", flat=True)).items():
        if count > 1:
            yield f"the settlement {reference!r} is recorded {count} times."
    for line in peer.lines.filter(order__sent=None, order__received=None):
        yield f"it has a line for order {line.order_id}: {STRAY}"


def _undoes_a_top_up(reversal: Transfer) -> bool:
    undone, expected = reversal.settles, (Transfer.Kind.TOP_UP, reversal.source_id, reversal.cents)
    return undone is not None and (undone.kind, undone.target_id, undone.cents) == expected
