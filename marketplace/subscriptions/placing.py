"""Placing what subscriptions owe. Any number of workers may do it at once, and any may crash at any step."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from marketplace.core.errors import Refusal
from marketplace.datasets.models import Dataset, Version
from marketplace.federation.peers import schedule
from marketplace.federation.peers.models import Peer
from marketplace.orders import alike, attachments
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.subscriptions import owed, pauses
from marketplace.subscriptions.models import Placement, Subscription
from marketplace.subscriptions.pauses import Cause, Pause, Status
from mechanisms.errors import InputError
from mechanisms.products.registry import find_product

MOST_TRIES = 3  # of one version before its buyer is asked; a rejected order spends nothing, but each sends a mail
MOST_FAILURES = 2  # of a version's product; each spent budget, and every subscriber in turn could spend it again
ALREADY_ORDERED = "It had already been ordered."

log = logging.getLogger(__name__)


class Overtaken(Exception):
    """Another worker has dealt with the version, or someone has changed the subscription."""


def place_due() -> None:
    """After a version is published. The sweeper calls it too, to make up for a crash and to end pauses."""
    place_for(_due(None))


@schedule.when(lambda peer: _due(peer).exists())
def place_due_at(peer: Peer) -> None:
    place_for(_due(peer))


def place_due_on(dataset: Dataset) -> None:
    place_for(_due(None).filter(dataset=dataset))


orders.FIRST_IN_LINE.append(place_due_on)


def place_for(subscriptions: QuerySet[Subscription]) -> None:
    """Version by version, so that none is ordered before an older one, and equal orders meet."""
    owing: dict[Version, list[Subscription]] = defaultdict(list)
    in_force = subscriptions.filter(status__in=Subscription.IN_FORCE).exclude(cause=Cause.LOST_ORDER)
    for subscription in in_force.select_related("buyer", "dataset__ledger").order_by("created_at"):
        with _by_itself(subscription):
            for version in _review(subscription):
                owing[version].append(subscription)
    for version in sorted(owing, key=lambda each: each.number):
        _place_version(version, owing[version])


def _due(peer: Peer | None) -> QuerySet[Subscription]:
    is_due = Q(owed.has_work(), status=Status.ACTIVE) | Q(status=Status.PAUSED, retry_at__lte=timezone.now())
    return Subscription.objects.filter(is_due, dataset__provider__peer=peer)


@transaction.atomic
def _review(subscription: Subscription) -> list[Version]:
    """The versions to order now, with those whose orders were lost and are safe to place again."""
    subscription.lock()
    if not subscription.is_in_force:
        return []
    for placement in owed.lost(subscription):
        assert placement.order
        if not _is_safe_to_repeat(placement, placement.order):
            pauses.begin(subscription, pauses.for_lost_order(placement.order))
            return []
        Placement.objects.filter(pk=placement.pk).update(stands=False)
    if not (versions := list(owed.versions(subscription))):
        pauses.lift(subscription)
    return versions


def _is_safe_to_repeat(placement: Placement, order: Order) -> bool:
    """A failure spent budget. A peer's provider may have meant a rejection, where here only a rule rejects."""
    if placement.note and order.status != Order.Status.FAILED:
        return True
    if order.status != Order.Status.REJECTED or order.dataset.provider.peer_id:
        return False
    of_the_version = Placement.objects.filter(version=placement.version)
    failures = of_the_version.filter(order__product=order.product, order__status=Order.Status.FAILED)
    tries = of_the_version.filter(subscription=placement.subscription_id)
    return tries.count() < MOST_TRIES and failures.count() < MOST_FAILURES


def _place_version(version: Version, subscriptions: list[Subscription]) -> None:
    """The question with the oldest subscription goes first, so that a newcomer cannot take its budget.

    The first of equal orders pays the ledger for all, so that is the buyer who has used least of their share.
    One that does not fit may cost nothing once another is placed, so it is tried again before it pauses.
    """
    questions = [(each.product, each.options, each.own_period, each.epsilon) for each in subscriptions]
    seniority = dict(zip(subscriptions, map(questions.index, questions), strict=True))
    waiting = sorted(subscriptions, key=lambda each: (seniority[each], _share_used(each)))
    while waiting:
        unfit: dict[Subscription, Pause] = {}
        for subscription in waiting:
            with _by_itself(subscription):
                if pause := _try(subscription, version):
                    if pause.cause == Cause.BUDGET:
                        unfit[subscription] = pause
                    else:
                        _pause(subscription, version, pause)
        if len(unfit) == len(waiting):
            for subscription, pause in unfit.items():
                with _by_itself(subscription):
                    _pause(subscription, version, pause)
            return
        waiting = list(unfit)


def _share_used(subscription: Subscription) -> int:
    return subscription.dataset.ledger.units_taken(subscription.buyer_id)


def _try(subscription: Subscription, version: Version) -> Pause | None:
    subscription.refresh_from_db()
    _require_next(subscription, version)
    try:
        _place(subscription, version)
    except (Refusal, InputError) as refusal:
        return pauses.for_refusal(refusal, version)
    return None


def _place(subscription: Subscription, version: Version) -> None:
    record, request = partial(_record, subscription, version), owed.request_for(subscription, version)
    pauses.check_on_sale(subscription)
    if earlier := _already_ordered(subscription, version, request):
        record(earlier, ALREADY_ORDERED)
        return
    pauses.check_terms(subscription)
    orders.place(subscription.placed_by, request, standing=record)


def _already_ordered(subscription: Subscription, version: Version, request: OrderRequest) -> Order | None:
    options = attachments.parse(find_product(subscription.product), request.options or {}, version.schema)
    earlier = alike.orders_for(subscription.buyer, [version], subscription.product, options.stated())
    return next((order for order in earlier if order.epsilon >= subscription.epsilon), None)


@transaction.atomic
def _record(subscription: Subscription, version: Version, order: Order, note: str = "") -> None:
    """The guard of a subscription: a second row for a version is refused, which undoes its order too."""
    _lock_unchanged(subscription)
    try:
        subscription.placements.create(version=version, order=order, note=note)
    except IntegrityError:
        raise Overtaken from None
    pauses.lift(subscription)


@transaction.atomic
def _pause(subscription: Subscription, version: Version, pause: Pause) -> None:
    """Unless it was refused only because another worker's order for the same version took what it needed."""
    _lock_unchanged(subscription)
    _require_next(subscription, version)
    pauses.begin(subscription, pause)


def _require_next(subscription: Subscription, version: Version) -> None:
    if not _may_order(subscription) or owed.versions(subscription).first() != version:
        raise Overtaken


def _lock_unchanged(subscription: Subscription) -> None:
    agreed = _terms(subscription)
    subscription.lock()
    if not _may_order(subscription) or _terms(subscription) != agreed:
        raise Overtaken


def _may_order(subscription: Subscription) -> bool:
    return subscription.is_in_force and subscription.cause != Cause.LOST_ORDER


def _terms(subscription: Subscription) -> tuple[UUID, int, str, Decimal]:
    return subscription.placed_by_id, subscription.max_price_cents, subscription.licence, subscription.epsilon


@contextmanager
def _by_itself(subscription: Subscription) -> Iterator[None]:
    """A fault in one holds up no other, and the next sweep tries it again."""
    try:
        with suppress(Overtaken):
            yield
    except Exception:
        log.exception("Subscription %s could not be placed.", subscription.pk)
