"""An order's life up to its run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer, require_provider_of
from marketplace.core.errors import Conflict, Forbidden
from marketplace.core.prepared import lock_row, prepared
from marketplace.datasets.guards import require_unstopped
from marketplace.datasets.models import Dataset
from marketplace.ledger.models import Ledger
from marketplace.orders.endings import CAP_LOWERED, WITHDRAWN, Status, end
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order
from marketplace.orders.outgrown import outgrown
from marketplace.orders.quotes import OrderRequest, Quote
from marketplace.orders.quoting import terms
from marketplace.orders.reuse import footing
from mechanisms.errors import InputError

FIRST_IN_LINE: list[Callable[[Dataset], None]] = []
"""Each places what standing orders owe on a paced data set, so that no other order takes their version's allowance."""


def place(
    by: User, request: OrderRequest, idempotency_key: str = "", standing: Callable[[Order], None] | None = None
) -> Order:
    """Hold the budget and the price. Ordering accepts the licence. A repeated key answers with the first order.

    `standing` is for an order that its provider has approved ahead. It records the order, in the same transaction.
    """
    buyer = require_buyer(by)
    if len(idempotency_key) > 255 or not idempotency_key.isprintable():
        raise InputError("Idempotency-Key must be at most 255 printable characters.", "Idempotency-Key")
    if earlier := _placed_before(buyer, request, idempotency_key):
        return earlier
    offered = terms(by, request)  # before the transaction, since it may ask a peer
    if not standing:
        _let_standing_orders_go_first(offered)
    kind = kind_of(offered)
    with transaction.atomic():
        lock_buyer(buyer)
        if earlier := _placed_before(buyer, request, idempotency_key) or kind.already_filled(offered):
            return earlier
        check_terms(request, offered)
        offered = replace(offered, needs_approval=False) if standing else offered
        order = kind.open(
            by, offered, idempotency_key=idempotency_key, request_digest=request.digest, is_standing=bool(standing)
        )
        if standing:
            standing(order)
    kind.dispatch(order)
    return order


def _let_standing_orders_go_first(offered: Quote) -> None:
    for dataset in (each.dataset for each in offered.parts or [offered]):
        for place_owed in FIRST_IN_LINE if dataset.pace and not dataset.provider.peer_id else ():
            place_owed(dataset)


def _placed_before(buyer: Organisation, request: OrderRequest, key: str) -> Order | None:
    earlier = _with_key(buyer.pk, key).first() if key else None
    if earlier and earlier.request_digest != request.digest:
        raise Conflict("This Idempotency-Key was used for a different order. Send a new key.")
    return earlier


@prepared
def _with_key(buyer: UUID, key: str) -> QuerySet[Order]:
    """The index leaves blank keys out, so the database uses it only if the SQL itself does."""
    blank = RawSQL("''", ())
    return Order.objects.filter(buyer=buyer, idempotency_key=key).exclude(idempotency_key=blank).order_by()


def check_terms(request: OrderRequest, offered: Quote) -> None:
    if request.max_price is not None and offered.price > request.max_price:
        raise Conflict(f"The price is now {offered.price} credits, which is above max_price. Ask for a new quote.")
    if request.licence not in (None, offered.licence):
        raise Conflict("The licence is not the one that you sent. Ask for a new quote, and read it again.")


def lock_buyer(buyer: Organisation) -> None:
    """The guard of idempotency keys and the rate limit: one buyer's orders are placed one at a time."""
    lock_row(Organisation, buyer.pk)


@transaction.atomic
def approve(by: User, order: Order) -> None:
    _require_decider(by, order)
    if order.is_overdue:
        raise Conflict("This order has expired. The buyer can place it again.")
    if order.dataset.status == Dataset.Status.WITHDRAWN:
        raise Conflict(WITHDRAWN)
    require_unstopped(order.buyer, order.dataset)
    if any(order in outgrown(ledger) for ledger in _overdrawn().filter(pk=order.dataset.ledger_id)):
        raise Conflict(CAP_LOWERED)
    if cause := footing.why_lost(order):
        raise Conflict(cause)
    kind_of(order).approve(order, by)
    action_log.record(by, "approved an order", order)


@transaction.atomic
def reject(by: User, order: Order, reason: str = "") -> None:
    _require_decider(by, order)
    check_reason(reason)
    end(order, [Status.AWAITING_APPROVAL], Status.REJECTED, decided_by=by, reason=reason)
    action_log.record(by, "rejected an order", order, reason)


def check_reason(reason: str) -> None:
    if len(reason) > 1000 or "\0" in reason:
        raise InputError("reason must be text of at most 1,000 characters.", "reason")


def _require_decider(by: User, order: Order) -> None:
    require_provider_of(by, order.dataset.provider_id)
    if cause := kind_of(order).why_no_decision:
        raise Conflict(cause)


def cancel(by: User, order: Order) -> None:
    if not by.buys_for(order.buyer_id):
        raise Forbidden("Only the buyer can cancel an order.")
    kind = kind_of(order)
    if kind.why_no_cancelling:
        raise Conflict(kind.why_no_cancelling)
    kind.cancel(order)
    action_log.record(by, "cancelled an order", order)


def withdraw(order: Order, ending: Order.Status, reason: str = "") -> None:
    """End an order that has not begun to run."""
    kind_of(order).withdraw(order, ending, reason)


def expire_overdue() -> None:
    for order in Order.objects.filter(status__in=Order.NOT_BEGUN, expires_at__lte=timezone.now()):
        with suppress(Conflict):
            kind_of(order).expire(order)


def reject_outgrown() -> None:
    """The sweeper calls this too, after a crash. A peer hears of its order when it next asks."""
    for ledger in _overdrawn():
        for order in outgrown(ledger):
            with suppress(Conflict):  # it has begun or ended since
                withdraw(order, Status.REJECTED, CAP_LOWERED)
            if order.joint:
                kind_of(order.joint).follow(order.joint)


def reject_unfounded() -> None:
    """Orders whose shared measurements were retired, or failed. The sweeper calls this too."""
    for order in footing.unfounded():
        with suppress(Conflict):
            withdraw(order, Status.REJECTED, footing.why_lost(order))


def _overdrawn() -> QuerySet[Ledger]:
    return Ledger.objects.filter(held_units__gt=0, cap_units__lt=F("spent_units") + F("held_units"))
