"""An order's life up to its run."""

import math
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer, require_provider_of
from marketplace.billing import services as billing
from marketplace.billing.money import to_cents
from marketplace.core.errors import BudgetExceeded, Conflict, Forbidden, InsufficientCredits, RateLimited
from marketplace.datasets.guards import require_unstopped
from marketplace.datasets.models import Dataset
from marketplace.federation.joint import services as joint
from marketplace.federation.remote import home
from marketplace.federation.remote.models import Sent
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.ledger.models import Ledger
from marketplace.orders import mail
from marketplace.orders.endings import CAP_LOWERED, WITHDRAWN, Status, deliver, free_holds
from marketplace.orders.models import Order
from marketplace.orders.outgrown import outgrown
from marketplace.orders.quotes import OrderRequest, Quote, quote
from mechanisms.errors import InputError

_HOUR = timedelta(hours=1)


def place(by: User, request: OrderRequest, idempotency_key: str = "") -> Order:
    """Hold the budget and the price. Ordering accepts the licence. A repeated key answers with the first order."""
    buyer = require_buyer(by)
    if len(idempotency_key) > 255 or not idempotency_key.isprintable():
        raise InputError("Idempotency-Key must be at most 255 printable characters.", "Idempotency-Key")
    if earlier := _placed_before(buyer, request, idempotency_key):
        return earlier
    offered = quote(by, request)  # before the transaction, since it may ask a peer
    with transaction.atomic():
        lock_buyer(buyer)
        if earlier := _placed_before(buyer, request, idempotency_key) or _bought_before(buyer, offered):
            return earlier
        _check_terms(request, offered)
        opening = _open_joint if offered.parts else open_order
        order = opening(by, buyer, offered, idempotency_key=idempotency_key, request_digest=request.digest)
    if offered.owner:
        home.send(order.sent)
    elif offered.parts:
        for sent in Sent.objects.filter(order__joint=order):
            home.send(sent)
        joint.follow(order)
    return order


def _placed_before(buyer: Organisation, request: OrderRequest, key: str) -> Order | None:
    earlier = buyer.orders.filter(idempotency_key=key).first() if key else None
    if earlier and earlier.request_digest != request.digest:
        raise Conflict("This Idempotency-Key was used for a different order. Send a new key.")
    return earlier


def _bought_before(buyer: Organisation, offered: Quote) -> Order | None:
    resold = offered.kind == Order.Kind.RESALE and (offered.source or offered.offer)
    return buyer.orders.filter(release=resold.pk).first() if resold else None


def _check_terms(request: OrderRequest, offered: Quote) -> None:
    if request.max_price is not None and offered.price > request.max_price:
        raise Conflict(f"The price is now {offered.price} credits, which is above max_price. Ask for a new quote.")
    if request.licence not in (None, offered.licence):
        raise Conflict("The licence is not the one that you sent. Ask for a new quote, and read it again.")
    _check_room(offered)


def _check_room(offered: Quote) -> None:
    if offered.owner and offered.room and not offered.fits:
        raise spending.too_large(offered.epsilon, offered.room)


def _open_joint(by: User, buyer: Organisation, offered: Quote, **more: object) -> Order:
    """Each part is held and approved like any order, and then waits as `queued` for the others."""
    if offered.price > (available := billing.wallet_of(buyer).available):
        raise InsufficientCredits(offered.price, available)
    if any(part.owner for part in offered.parts):
        joint.require_few_failures(buyer)
    joint.lock_ledgers(part.dataset for part in offered.parts)
    order = _new_order(by, buyer, offered, **more)
    order.save()
    _record_placement(order)
    for part in offered.parts:
        try:
            _check_room(part)
            open_order(by, buyer, part, joint=order)
        except BudgetExceeded as error:
            raise BudgetExceeded(joint.about(part.dataset, str(error)), error.limit, error.largest_epsilon) from None
    return order


@transaction.atomic
def open_order(by: User | None, buyer: Organisation, offered: Quote, **more: object) -> Order:
    """Hold what a quote names. The order then starts, or waits for its provider, or is due to be sent to its owner."""
    order = _with_holds(by, buyer, offered, **more)
    order.save()
    if not order.joint:
        _record_placement(order)
    if offered.owner:
        Sent.objects.create(peer=offered.owner, order=order, offer=offered.offer, ask_at=timezone.now())
    elif offered.needs_approval:
        mail.ask_provider(order)
    else:
        _start(order)
    return order


def _record_placement(order: Order) -> None:
    goods = f"{order.product} at ε {order.epsilon.normalize():f} for {order.price:,} credits"
    action_log.record(order.placed_by, "placed an order", order, f"{order.buyer}: {goods}")


def lock_buyer(buyer: Organisation) -> None:
    """The guard of idempotency keys and the rate limit: one buyer's orders are placed one at a time."""
    Organisation.objects.select_for_update(no_key=True).get(pk=buyer.pk)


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
    _start(order, by)
    action_log.record(by, "approved an order", order)


@transaction.atomic
def reject(by: User, order: Order, reason: str = "") -> None:
    _require_decider(by, order)
    if len(reason) > 1000 or "\0" in reason:
        raise InputError("reason must be text of at most 1,000 characters.", "reason")
    order.advance([Status.AWAITING_APPROVAL], Status.REJECTED, decided_by=by, reason=reason)
    free_holds(order)
    action_log.record(by, "rejected an order", order, reason)


def _require_decider(by: User, order: Order) -> None:
    require_provider_of(by, order.dataset.provider_id)
    if order.kind == Order.Kind.JOINT:
        raise Conflict("Each provider decides only on their own part of a joint order. Find yours among your sales.")


def cancel(by: User, order: Order) -> None:
    if not by.buys_for(order.buyer_id):
        raise Forbidden("Only the buyer can cancel an order.")
    if order.kind == Order.Kind.PART:
        raise Conflict("This is a part of a joint order. Cancel that order.")
    if hasattr(order, "sent"):
        home.cancel(order.sent)
    else:
        withdraw(order, Status.CANCELLED)
    action_log.record(by, "cancelled an order", order)


@transaction.atomic
def withdraw(order: Order, ending: Order.Status, reason: str = "") -> None:
    """End an order that has not begun to run."""
    jobs.withdraw(order.pk)
    order.advance(Order.NOT_BEGUN, ending, reason=reason)
    free_holds(order)
    if order.kind == Order.Kind.JOINT:
        joint.follow(order)


def expire_overdue() -> None:
    """An order at a peer expires when its owner says so."""
    for order in Order.objects.filter(status__in=Order.NOT_BEGUN, expires_at__lte=timezone.now(), sent=None):
        with suppress(Conflict), transaction.atomic():
            order.advance([Status(order.status)], Status.EXPIRED)
            free_holds(order)


def reject_outgrown() -> None:
    """The sweeper calls this too, after a crash. A peer hears of its order when it next asks."""
    for ledger in _overdrawn():
        for order in outgrown(ledger):
            with suppress(Conflict):  # it has begun or ended since
                withdraw(order, Status.REJECTED, CAP_LOWERED)
            if order.joint:
                joint.follow(order.joint)


def _overdrawn() -> QuerySet[Ledger]:
    return Ledger.objects.filter(held_units__gt=0, cap_units__lt=F("spent_units") + F("held_units"))


def _new_order(by: User | None, buyer: Organisation, offered: Quote, **more: object) -> Order:
    return Order(
        kind=offered.kind,
        buyer=buyer,
        placed_by=by,
        dataset=offered.dataset,
        version=offered.version,
        product=offered.product,
        options=offered.options,
        epsilon=offered.epsilon,
        price_cents=to_cents(offered.price),
        licence=offered.licence,
        source=offered.source,
        expires_at=None if offered.owner else _deadline(),
        **more,
    )


def _with_holds(by: User | None, buyer: Organisation, offered: Quote, **more: object) -> Order:
    order, dataset = _new_order(by, buyer, offered, **more), offered.dataset
    purpose = f"{offered.product} of {dataset.title}"
    if order.kind == Order.Kind.DERIVED:
        _check_derivation_rate(buyer)
    elif order.kind == Order.Kind.RESALE:
        if buyer.orders.filter(kind=order.kind, source=order.source, sent__offer=offered.offer, status__in=Order.OPEN):
            raise Conflict("Your organisation's order for this release is already awaiting approval or delivery.")
    elif not offered.owner:
        order.budget_hold = spending.hold_for_order(by, dataset.ledger, buyer, order.epsilon, dataset.limits, purpose)
    if order.price:
        order.money_hold = billing.hold(buyer, order.price, purpose)
    return order


def _check_derivation_rate(buyer: Organisation) -> None:
    now, most = timezone.now(), settings.STOA_DERIVATIONS_PER_HOUR
    recent = buyer.orders.filter(kind=Order.Kind.DERIVED, created_at__gt=now - _HOUR)
    times = list(recent.values_list("created_at", flat=True))
    if len(times) >= most:
        wait = math.ceil((min(times, default=now) + _HOUR - now).total_seconds())
        raise RateLimited(f"An organisation may derive {most} releases an hour. Try again in {wait} seconds.", wait)


def _start(order: Order, approved_by: User | None = None) -> None:
    order.advance([Status.AWAITING_APPROVAL], Status.QUEUED, decided_by=approved_by)
    if order.kind == Order.Kind.RESALE:
        deliver(order, Status.QUEUED, order.source)
    elif order.kind == Order.Kind.PART:
        # The other parts have until their own deadline to be approved. A node that falls silent holds nothing for ever.
        order.expires_at = _deadline() + _HOUR
        order.save(update_fields=["expires_at"])
    else:
        jobs.enqueue(Job.Task.RELEASE, order.pk, order.buyer)


def _deadline() -> datetime:
    return timezone.now() + timedelta(days=settings.STOA_APPROVAL_DAYS)
