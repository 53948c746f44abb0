"""An order's life up to its run."""

import math
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer, require_provider_of
from marketplace.billing import services as billing
from marketplace.billing.money import to_cents
from marketplace.errors import Conflict, Forbidden, RateLimited
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.orders.models import Order, Release
from marketplace.orders.quotes import OrderRequest, Quote, quote
from mechanisms.errors import InputError

Status = Order.Status
_HOUR = timedelta(hours=1)


def place(by: User, request: OrderRequest, idempotency_key: str = "") -> Order:
    """Hold the budget and the price. Ordering accepts the licence. A repeated key answers with the first order."""
    buyer = require_buyer(by)
    if len(idempotency_key) > 255 or not idempotency_key.isprintable():
        raise InputError("Idempotency-Key must be at most 255 printable characters.", "Idempotency-Key")
    with transaction.atomic():
        lock_buyer(buyer)
        if idempotency_key and (earlier := buyer.orders.filter(idempotency_key=idempotency_key).first()):
            if earlier.request_digest != request.digest:
                raise Conflict("This Idempotency-Key was used for a different order. Send a new key.")
            return earlier
        offered = quote(by, request)
        if offered.kind == Order.Kind.RESALE and (bought := buyer.orders.filter(release=offered.source).first()):
            return bought
        order = _with_holds(by, buyer, offered)
        order.idempotency_key, order.request_digest = idempotency_key, request.digest
        order.save()
        if not offered.needs_approval:
            _start(order)
    return order


def lock_buyer(buyer: Organisation) -> None:
    """The guard of idempotency keys and the rate limit: one buyer's orders are placed one at a time."""
    Organisation.objects.select_for_update(no_key=True).get(pk=buyer.pk)


@transaction.atomic
def approve(by: User, order: Order) -> None:
    require_provider_of(by, order.dataset.provider_id)
    if order.is_overdue:
        raise Conflict("This order has expired. The buyer can place it again.")
    _start(order, by)


@transaction.atomic
def reject(by: User, order: Order, reason: str = "") -> None:
    require_provider_of(by, order.dataset.provider_id)
    if len(reason) > 1000 or "\0" in reason:
        raise InputError("reason must be text of at most 1,000 characters.", "reason")
    order.advance([Status.AWAITING_APPROVAL], Status.REJECTED, decided_by=by, reason=reason)
    free_holds(order)


@transaction.atomic
def cancel(by: User, order: Order) -> None:
    if not by.buys_for(order.buyer_id):
        raise Forbidden("Only the buyer can cancel an order.")
    jobs.withdraw(order.pk)
    order.advance([Status.AWAITING_APPROVAL, Status.QUEUED], Status.CANCELLED)
    free_holds(order)


def expire_overdue() -> None:
    for order in Order.objects.filter(status=Status.AWAITING_APPROVAL, expires_at__lte=timezone.now()):
        with suppress(Conflict), transaction.atomic():
            order.advance([Status.AWAITING_APPROVAL], Status.EXPIRED)
            free_holds(order)


def free_holds(order: Order) -> None:
    if order.budget_hold:
        spending.free(order.budget_hold)
    if order.money_hold:
        billing.free(order.money_hold)


def deliver(order: Order, before: Order.Status, release: Release | None) -> None:
    order.advance([before], Status.DELIVERED, release=release)
    if order.money_hold:
        billing.pay(order.money_hold, order.dataset.provider)


def _with_holds(by: User, buyer: Organisation, offered: Quote) -> Order:
    dataset = offered.dataset
    order = Order(
        kind=offered.kind,
        buyer=buyer,
        placed_by=by,
        dataset=dataset,
        version=offered.version,
        product=offered.product,
        options=offered.options,
        epsilon=offered.epsilon,
        price_cents=to_cents(offered.price),
        licence=dataset.licence,
        source=offered.source,
        expires_at=timezone.now() + timedelta(days=settings.STOA_APPROVAL_DAYS),
    )
    purpose = f"{offered.product} of {dataset.title}"
    if order.kind == Order.Kind.NEW:
        order.budget_hold = spending.hold_for_order(by, dataset.ledger, buyer, order.epsilon, dataset.limits, purpose)
    elif order.kind == Order.Kind.DERIVED:
        _check_derivation_rate(buyer)
    elif buyer.orders.filter(kind=order.kind, source=order.source, status=Status.AWAITING_APPROVAL).exists():
        raise Conflict("Your organisation's order for this release is already awaiting approval.")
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
    else:
        jobs.enqueue(Job.Task.RELEASE, order.pk)
