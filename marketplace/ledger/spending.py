"""Holding and spending budget. A hold ends once: freed, or charged for good."""

from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet

from marketplace.accounts.models import Organisation, User
from marketplace.core.errors import BudgetExceeded, Limit
from marketplace.core.prepared import Change, fetch, lock_row, prepared, prepared_update
from marketplace.ledger import allowances, receipts
from marketplace.ledger.models import Entry, Ledger
from marketplace.ledger.room import Room
from mechanisms.privacy.budget import CATEGORY_SEARCHES, Budget


@dataclass(frozen=True)
class Limits:
    """What a data set allows one buyer. The share counts the buyer's orders on every data set of the ledger."""

    max_order_epsilon: Decimal
    buyer_share: Decimal
    allowance: UUID | None = None
    """That of the version, if the data set is paced."""
    passes_share: bool = False
    """Whether one order of that version may pass the buyer's share, which would shut a lone subscriber out."""


def largest_order(ledger: Ledger, limits: Limits, buyer: Organisation | None) -> Room:
    """The largest ε that fits now at its full charge, and the limit that sets it."""
    return room_with(ledger, limits, *units_free(ledger, limits, buyer))


def units_free(ledger: Ledger, limits: Limits, buyer: Organisation | None) -> tuple[int, Limit]:
    """The most that an order of the buyer's can newly spend."""
    limit: Limit = "pace" if limits.allowance else "epsilon_cap"
    left = [(allowances.open_units(ledger, limits.allowance), limit), *_shares_left(ledger, limits, buyer)]
    return min(((max(units, 0), limit) for units, limit in left), key=lambda each: each[0])


def room_with(ledger: Ledger, limits: Limits, units: int, limit: Limit) -> Room:
    rooms = [Room(ledger.terms.largest_epsilon(units), limit), Room(limits.max_order_epsilon, "max_order_epsilon")]
    return min(rooms, key=lambda room: room.epsilon)


def lock(ledger: UUID) -> None:
    """Keep others from holding, freeing or charging on it until the commit."""
    lock_row(Ledger, ledger)


@transaction.atomic
def hold_for_order(
    by: User | None, ledger: Ledger, buyer: Organisation, epsilon: Decimal, limits: Limits, purpose: str
) -> Entry:
    """For the full charge."""
    receipts.require_up_to_date(ledger.pk)
    units = ledger.terms.cost(epsilon).units
    if epsilon <= limits.max_order_epsilon and (hold := hold_units(by, ledger, buyer, units, limits, purpose)):
        return hold
    ledger.refresh_from_db()
    raise too_large(epsilon, largest_order(ledger, limits, buyer))


@transaction.atomic
def hold_units(
    by: User | None, ledger: Ledger, buyer: Organisation, units: int, limits: Limits, purpose: str
) -> Entry | None:
    """None if they do not fit."""
    is_reserved = reserve_budget(ledger, units) and spares_allowances(ledger, limits.allowance)
    if is_reserved and within_share(ledger, limits, buyer, units):
        return _record_hold(by, ledger, buyer, units, limits, purpose)
    transaction.set_rollback(True)
    return None


def hold_freed_units(
    by: User | None, ledger: Ledger, buyer: Organisation, units: int, limits: Limits, purpose: str
) -> Entry:
    """Units that were freed under the same lock, and so need no room. `within_share` judges their new holder."""
    Ledger.objects.filter(pk=ledger.pk).update(held_units=F("held_units") + units)
    return _record_hold(by, ledger, buyer, units, limits, purpose)


def _record_hold(
    by: User | None, ledger: Ledger, buyer: Organisation, units: int, limits: Limits, purpose: str
) -> Entry:
    epsilon = ledger.terms.epsilon_spent(units)
    return Entry.objects.create(
        ledger=ledger,
        kind=Entry.Kind.HOLD,
        units=units,
        epsilon=epsilon,
        purpose=purpose,
        buyer=buyer,
        by=by,
        allowance_id=limits.allowance,
    )


def too_large(epsilon: Decimal, room: Room) -> BudgetExceeded:
    largest, limit = room
    way_out = f"The largest order that fits is ε = {largest.normalize():f}." if largest else room.explanation
    problem = "is above" if epsilon > largest else "cannot rest on what is already measured, and needs more than"
    return BudgetExceeded(f"ε = {epsilon.normalize():f} {problem} {room.cause} ({limit}). {way_out}", limit, largest)


def check_room_for_listing(ledger: Ledger, budget: Budget, searches: int) -> None:
    """Holds nothing: a hold would show buyers of a shared ledger that an upload was tried."""
    if budget.units > max(0, allowances.open_units(ledger)) or ledger.searches + searches > CATEGORY_SEARCHES:
        raise _no_room_for_listing(ledger, budget, searches)


@transaction.atomic
def charge_listing(by: User, ledger: Ledger, budget: Budget, searches: int) -> Entry:
    with transaction.atomic():
        has_room = reserve_budget(ledger, budget.units, searches) and spares_allowances(ledger, None)
        transaction.set_rollback(not has_room)
    if not has_room:
        ledger.refresh_from_db()
        raise _no_room_for_listing(ledger, budget, searches)
    epsilon = ledger.terms.epsilon_spent(budget.units)
    # No title: admins read the entries, and a data set is its provider's alone until it is listed.
    hold = ledger.entries.create(
        kind=Entry.Kind.HOLD, units=budget.units, epsilon=epsilon, searches=searches, purpose="Listing", by=by
    )
    charged = charge(hold)
    assert charged  # the ledger has been locked since it had room
    return charged


def _no_room_for_listing(ledger: Ledger, budget: Budget, searches: int) -> BudgetExceeded:
    epsilon = ledger.terms.epsilon_spent(budget.units)
    largest = ledger.terms.largest_epsilon(allowances.open_units(ledger))
    paced = "The rest is paced for another data set's versions, so plan a smaller ε for those. " * ledger.is_paced
    if ledger.searches + searches > CATEGORY_SEARCHES:
        message = f"This ledger has used its {CATEGORY_SEARCHES} searches for categories. Declare them in the schema."
        return BudgetExceeded(message, "category_searches", largest)
    return BudgetExceeded(
        f"Listing costs ε = {epsilon.normalize():f}, and the ledger has room for {largest.normalize():f}. {paced}"
        "Declare more domains in the schema, or ask an admin to raise the cap.",
        "epsilon_cap",
        largest,
    )


def reserve_budget(ledger: Ledger, units: int, searches: int = 0) -> bool:
    """The guard of the cap: the check and the write are one statement. It locks the ledger until the commit."""
    return bool(_reserve(ledger.pk, units, searches))


@prepared_update
def _reserve(ledger: UUID, units: int, searches: int) -> Change:
    room = Ledger.objects.filter(
        pk=ledger,
        cap_units__gte=F("spent_units") + F("held_units") + F("reserved_units") + units,
        searches__lte=CATEGORY_SEARCHES - searches,
    )
    return room, {"held_units": F("held_units") + units, "searches": F("searches") + searches}


def spares_allowances(ledger: Ledger, own: UUID | None) -> bool:
    """The guard of what newest versions can still have. It reads under the lock that `reserve_budget` took."""
    locked = fetch(Ledger, ledger.pk)
    return not locked.is_paced or allowances.open_units(locked, own) >= 0


def within_share(ledger: Ledger, limits: Limits, buyer: Organisation, units: int) -> bool:
    """The guard of a buyer's share and of their node's. It reads under the lock that `reserve_budget` took."""
    return all(units <= left for left, _ in _shares_left(fetch(Ledger, ledger.pk), limits, buyer))


@transaction.atomic
def free(hold: Entry) -> Entry:
    Ledger.objects.filter(pk=hold.ledger_id).update(
        held_units=F("held_units") - hold.units, searches=F("searches") - hold.searches
    )
    return _settle(hold, Entry.Kind.FREE)


@transaction.atomic
def charge(hold: Entry) -> Entry | None:
    """Spend a hold for good. None if the cap has since been lowered too far for it; the hold then stands."""
    receipts.require_up_to_date(hold.ledger_id)
    return _settle(hold, Entry.Kind.CHARGE) if _spend(hold.ledger_id, hold.units) else None


@prepared_update
def _spend(ledger: UUID, units: int) -> Change:
    room = Ledger.objects.filter(pk=ledger, cap_units__gte=F("spent_units") + units)
    return room, {"held_units": F("held_units") - units, "spent_units": F("spent_units") + units}


def recharge(ledger: Ledger, receipt: receipts.Receipt) -> None:
    """Charge again what a restore lost, whatever the cap: the data has been read. The caller locks the ledger."""
    facts = {
        "units": receipt.units,
        "epsilon": receipt.epsilon,
        "searches": receipt.searches,
        "purpose": f"Charged again after a restore, for {receipt.at:%Y-%m-%d}",
        "buyer": Organisation.objects.filter(pk=receipt.buyer).first() if receipt.buyer else None,
    }
    allowance = ledger.allowances.filter(pk=receipt.allowance).first() if receipt.allowance else None
    hold = ledger.entries.create(kind=Entry.Kind.HOLD, allowance=allowance, **facts)
    ledger.entries.create(id=receipt.id, kind=Entry.Kind.CHARGE, settles=hold, **facts)
    ledger.spent_units += receipt.units
    ledger.searches += receipt.searches
    ledger.save(update_fields=["spent_units", "searches"])


def settlement_of(hold: Entry) -> Entry | None:
    return _settlement(hold.pk).first()


@prepared
def _settlement(hold: UUID) -> QuerySet[Entry]:
    return Entry.objects.filter(settles=hold)


def _settle(hold: Entry, kind: Entry.Kind) -> Entry:
    copied = ("ledger_id", "units", "epsilon", "searches", "purpose", "buyer_id", "by_id")
    return Entry.objects.create(kind=kind, settles=hold, **{name: getattr(hold, name) for name in copied})


def _shares_left(ledger: Ledger, limits: Limits, buyer: Organisation | None) -> list[tuple[int, Limit]]:
    """A peer names its own buyers, so only its share binds a peer that invents them."""

    def taken(allowance: UUID | None = None) -> int:
        return ledger.units_taken(buyer.pk, allowance=allowance) if buyer else 0

    own = int(ledger.cap_units * limits.buyer_share) - taken()
    if limits.allowance and limits.passes_share:
        epsilon = min(ledger.allowances.get(pk=limits.allowance).epsilon, limits.max_order_epsilon)
        own = max(own, ledger.terms.cost(epsilon).units - taken(limits.allowance))
    shares: list[tuple[int, Limit]] = [(own, "buyer_share")]
    if buyer and buyer.peer:
        shares.append((int(ledger.cap_units * buyer.peer.share) - ledger.units_taken(peer=buyer.peer.pk), "peer_share"))
    return shares
