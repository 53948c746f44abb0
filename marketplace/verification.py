"""Recomputes every ledger and wallet from its entries, and checks each order, debt and release against them."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from marketplace.billing.models import Account, Transfer, Wallet
from marketplace.ledger.models import Entry, Ledger
from marketplace.orders.models import Order, Release
from marketplace.remote.models import Line
from mechanisms.privacy.budget import CATEGORY_SEARCHES


def verify() -> list[str]:
    """One sentence for each problem. Safe to run while the market is open."""
    problems: list[str] = []
    for ledger_id in list(Ledger.objects.values_list("pk", flat=True)):
        with transaction.atomic():
            ledger = Ledger.objects.select_for_update(no_key=True).get(pk=ledger_id)
            problems += [f"Ledger {ledger_id}: {problem}" for problem in _ledger_problems(ledger)]
    for wallet_id in list(Wallet.objects.values_list("pk", flat=True)):
        with transaction.atomic():
            wallet = Wallet.objects.select_for_update(no_key=True).get(pk=wallet_id)
            problems += [f"Wallet of {wallet.organisation}: {problem}" for problem in _wallet_problems(wallet)]
    # One query, so that all that belongs to an order is of one moment.
    related = ("budget_hold__settlement", "money_hold__settlement", "sent", "received", "line", "buyer")
    for order in Order.objects.select_related(*related):
        problems += [f"Order {order.pk}: {problem}" for problem in (*_order_problems(order), *_debt_problems(order))]
    for release in Release.objects.select_related("charge__ledger", "dataset", "source").prefetch_related("files"):
        problems += [f"Release {release.pk}: {problem}" for problem in _release_problems(release)]
    return problems


def _ledger_problems(ledger: Ledger) -> Iterator[str]:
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
            if caps and entry.epsilon > caps[-1] and not entry.consented_by_id:
                yield f"entry {entry.pk} raises the cap without an admin's consent."
            caps.append(entry.epsilon)
        elif entry.kind != Entry.Kind.HOLD and (not entry.settles or entry.settles.units != entry.units):
            yield f"entry {entry.pk} does not match a hold."
    if not caps:
        yield "no entry sets its cap."
        return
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


def _wallet_problems(wallet: Wallet) -> Iterator[str]:
    owner = wallet.organisation_id
    balances = Counter[str]()
    for transfer in Transfer.objects.filter(Q(source=owner) | Q(target=owner)):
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


def _order_problems(order: Order) -> Iterator[str]:
    budget_ends: dict[str, list[str | None]] = {
        Order.Status.AWAITING_APPROVAL: [None],
        Order.Status.QUEUED: [None],
        Order.Status.RUNNING: [Entry.Kind.CHARGE],
        Order.Status.DELIVERED: [Entry.Kind.CHARGE],
        Order.Status.FAILED: [Entry.Kind.CHARGE, Entry.Kind.FREE],
    }
    money_ends = {Order.Status.DELIVERED.value: Transfer.Kind.PAYMENT, Order.Status.FAILED.value: Transfer.Kind.REFUND}
    if order.budget_hold and _end_of(order.budget_hold) not in budget_ends.get(order.status, [Entry.Kind.FREE]):
        yield f"its budget hold does not match its status, {order.status}."
    money_end = None if order.is_open else money_ends.get(order.status, Transfer.Kind.FREE)
    is_part = order.kind == Order.Kind.PART
    is_earned_early = is_part and order.status == Order.Status.RUNNING and _is_paid(order)
    if order.money_hold and _end_of(order.money_hold) != money_end and not is_earned_early:
        yield f"its money hold does not match its status, {order.status}."
    spends_here = order.kind in (Order.Kind.NEW, Order.Kind.PART) and not hasattr(order, "sent")
    if spends_here != (order.budget_hold is not None):
        yield "its budget hold does not match where it is filled."
    held = order.money_hold.cents if order.money_hold else 0
    if order.kind == Order.Kind.JOINT:
        held += sum(part.price_cents for part in order.parts.all())
    if order.price_cents != held:
        yield "its money hold does not match its price."
    if (order.status == Order.Status.DELIVERED and not is_part) != (order.release_id is not None):
        yield f"its release does not match its status, {order.status}."


def _debt_problems(order: Order) -> Iterator[str]:
    sent, received, line = (getattr(order, name, None) for name in ("sent", "received", "line"))
    is_delivered = order.status == Order.Status.DELIVERED
    if received:
        expected = (received.peer_id, Line.Debtor.PEER, received.remote_id, order.price_cents)
        must_have_line = is_delivered or _is_paid(order)
        may_have_line = must_have_line or (not order.price_cents and order.status == Order.Status.RUNNING)
    elif sent:
        expected = (sent.peer_id, Line.Debtor.THIS_NODE, order.pk, order.price_cents)
        must_have_line = is_delivered
        may_have_line = is_delivered or order.kind == Order.Kind.PART or order.status == Order.Status.FAILED
    else:
        if line or order.buyer.peer_id:
            yield "it concerns a peer, but it was neither sent nor received."
        return
    if must_have_line and not line:
        yield "it is missing from the statement with its peer."
    elif line and not (may_have_line and (line.peer_id, line.debtor, line.reference, line.cents) == expected):
        yield "its line on the statement does not match it."


def _is_paid(order: Order) -> bool:
    return order.money_hold is not None and _end_of(order.money_hold) == Transfer.Kind.PAYMENT


def _end_of(hold: Entry | Transfer) -> str | None:
    return hold.settlement.kind if hasattr(hold, "settlement") else None


def _release_problems(release: Release) -> Iterator[str]:
    if charge := release.charge:
        paid = {"currency": charge.budget.currency.value, "units": charge.units}
        if charge.kind != Entry.Kind.CHARGE or charge.ledger_id != release.dataset.ledger_id:
            yield "it has no charge on its data set's ledger."
        if release.epsilon != charge.epsilon or release.manifest.get("budget") != paid:
            yield "the budget that it states is not the budget that was charged."
    if release.origin == Release.Origin.PEER and not release.orders.filter(line__debtor=Line.Debtor.THIS_NODE).exists():
        yield "it is a copy of a peer's release, but no order bought it."
    if release.origin == Release.Origin.JOINT:
        parts = Order.objects.filter(joint__release=release)
        if not parts.exists() or parts.exclude(status=Order.Status.DELIVERED, epsilon=release.epsilon).exists():
            yield "it is joint, but not every data set in it was charged its ε."
    for file in release.files.all():
        if not default_storage.exists(file.key):
            yield f"{file.name} is missing."
            continue
        with default_storage.open(file.key) as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
                yield f"{file.name} does not match its checksum."
