"""An order's life up to its run."""

import math
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer, require_provider_of
from marketplace.billing import services as billing
from marketplace.billing.money import to_cents
from marketplace.datasets.models import Dataset, Version
from marketplace.errors import Conflict, Forbidden, RateLimited
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.orders.endings import Status, deliver, free_holds
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest, Quote, quote
from marketplace.remote import statements
from marketplace.remote.models import Sent
from mechanisms.errors import InputError

_HOUR = timedelta(hours=1)
_NOT_BEGUN = (Status.AWAITING_APPROVAL, Status.QUEUED)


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
        return open_order(by, buyer, offered, idempotency_key=idempotency_key, request_digest=request.digest)


def place_part(by: User, joint: Order, dataset: Dataset, version: Version) -> Order:
    """One data set's part in a joint order. It is held and approved like any order, and then waits as `queued`."""
    offered = Quote(
        kind=Order.Kind.PART,
        dataset=dataset,
        version=version,
        product=joint.product,
        options=joint.options,
        epsilon=joint.epsilon,
        price=dataset.price(joint.epsilon),
        licence=dataset.licence,
        needs_approval=dataset.approval == Dataset.Approval.MANUAL,
    )
    return open_order(by, joint.buyer, offered, joint=joint)


@transaction.atomic
def open_order(by: User | None, buyer: Organisation, offered: Quote, **more: object) -> Order:
    """Hold what a quote names. The order then starts, or waits for its provider, or is due to be sent to its owner."""
    order = _with_holds(by, buyer, offered, **more)
    order.save()
    if offered.owner:
        Sent.objects.create(peer=offered.owner, order=order, offer=offered.offer, ask_at=timezone.now())
    elif not offered.needs_approval:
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


def cancel(by: User, order: Order) -> None:
    if not by.buys_for(order.buyer_id):
        raise Forbidden("Only the buyer can cancel an order.")
    withdraw(order, Status.CANCELLED)


@transaction.atomic
def withdraw(order: Order, ending: Order.Status, reason: str = "") -> None:
    """End an order that has not begun to run."""
    jobs.withdraw(order.pk)
    order.advance(_NOT_BEGUN, ending, reason=reason)
    free_holds(order)


@transaction.atomic
def call_off(part: Order) -> None:
    """End a part of a joint order, and return what is not yet earned. If a peer fills it, the peer is told later."""
    part.lock()
    if not part.is_open:
        return
    if part.receipt or (part.buyer.peer and statements.is_owed(part)):
        ending = Status.DELIVERED
    else:
        ending = Status.FAILED if part.status == Status.RUNNING else Status.CANCELLED
    part.advance(Order.OPEN, ending)
    free_holds(part)


def expire_overdue() -> None:
    """An order at a peer expires when its owner says so."""
    for order in Order.objects.filter(status__in=_NOT_BEGUN, expires_at__lte=timezone.now(), sent=None):
        with suppress(Conflict), transaction.atomic():
            order.advance([Status(order.status)], Status.EXPIRED)
            free_holds(order)


def _with_holds(by: User | None, buyer: Organisation, offered: Quote, **more: object) -> Order:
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
        licence=offered.licence,
        source=offered.source,
        expires_at=None if offered.owner else _deadline(),
        **more,
    )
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
        jobs.enqueue(Job.Task.RELEASE, order.pk)


def _deadline() -> datetime:
    return timezone.now() + timedelta(days=settings.STOA_APPROVAL_DAYS)
