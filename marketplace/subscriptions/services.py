"""What a buyer and a provider do with a subscription."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer, require_provider_of
from marketplace.billing.money import to_cents
from marketplace.core.errors import Conflict, Forbidden
from marketplace.datasets.models import Dataset
from marketplace.orders import alike, attachments, purposes
from marketplace.orders import services as orders
from marketplace.orders.endings import WITHDRAWN
from marketplace.subscriptions import mail, owed, pauses, placing
from marketplace.subscriptions.models import Subscription
from marketplace.subscriptions.quoting import SubscriptionRequest, quote
from mechanisms.errors import InputError
from mechanisms.products.registry import find_product
from mechanisms.releases.contract import Options

Status = Subscription.Status
SKIPPED = "It was skipped on resuming."


def subscribe(by: User, request: SubscriptionRequest, idempotency_key: str = "") -> Subscription:
    """Holds nothing, and accepts the licence. A repeated key answers with the first subscription."""
    buyer = require_buyer(by)
    if earlier := _made_before(buyer, request, idempotency_key):
        return earlier
    offered = quote(by, request)
    if request.max_price is not None and request.max_price < offered.price:
        raise InputError(f"max_price is below today's price of {offered.price:,} credits. Raise it.", "max_price")
    orders.check_terms(request.order, offered)
    purposes.require(offered)
    dataset, max_price = offered.dataset, offered.price if request.max_price is None else request.max_price
    subscription = Subscription(
        status=Status.AWAITING_APPROVAL if offered.needs_approval and not dataset.provider.peer else Status.ACTIVE,
        buyer=buyer,
        placed_by=by,
        dataset=dataset,
        product=offered.product,
        options=_as_asked(request),
        epsilon=offered.epsilon,
        own_period=request.own_period,
        first=offered.version if request.include_current else None,
        after=offered.version.number,
        max_price_cents=to_cents(max_price),
        licence=offered.licence,
        purpose=offered.purpose,
        idempotency_key=idempotency_key,
        request_digest=request.digest,
    )
    with transaction.atomic():
        orders.lock_buyer(buyer)
        if earlier := _made_before(buyer, request, idempotency_key):
            return earlier
        _refuse_twin(subscription)
        attachments.keep(subscription.product, subscription.options)
        subscription.save()
        goods = f"{offered.product} at ε {offered.epsilon.normalize():f}"
        action_log.record(by, "subscribed", subscription, goods + purposes.clause(offered.purpose))
        if subscription.status == Status.AWAITING_APPROVAL:
            mail.tell_provider(subscription)
    _place_now(subscription)
    return subscription


def approve(by: User, subscription: Subscription) -> None:
    """Once, for all its orders."""
    require_provider_of(by, subscription.dataset.provider_id)
    with transaction.atomic():
        _lock(subscription, [Status.AWAITING_APPROVAL], "approved")
        if subscription.dataset.status == Dataset.Status.WITHDRAWN:
            raise Conflict(WITHDRAWN)
        subscription.approved_by = by
        pauses.leave_for(subscription, Status.ACTIVE)
        action_log.record(by, "approved a subscription", subscription)
        mail.tell_buyer(subscription)
    _place_now(subscription)


@transaction.atomic
def reject(by: User, subscription: Subscription, reason: str = "") -> None:
    require_provider_of(by, subscription.dataset.provider_id)
    _lock(subscription, [Status.AWAITING_APPROVAL], "rejected")
    _close(by, subscription, Status.REJECTED, _with_reason("The provider rejected the subscription.", reason))
    mail.tell_buyer(subscription)


@transaction.atomic
def end(by: User, subscription: Subscription, reason: str = "") -> None:
    """By either side, and the other is told. Orders already placed go on."""
    is_buyer = by.buys_for(subscription.buyer_id)
    if not (is_buyer or by.provides_for(subscription.dataset.provider_id)):
        raise Forbidden("Only its buyer or the data set's provider can end a subscription.")
    _lock(subscription, Subscription.OPEN, "ended")
    news = f"{subscription.buyer if is_buyer else subscription.dataset.provider} ended the subscription."
    _close(by, subscription, Status.ENDED, _with_reason(news, reason))
    (mail.tell_provider if is_buyer else mail.tell_buyer)(subscription)


def resume(
    by: User,
    subscription: Subscription,
    max_price: Decimal | None = None,
    licence: str | None = None,
    skip: Sequence[int] = (),
    epsilon: Decimal | None = None,
    purpose: str | None = None,
) -> None:
    """Try again now, in the name of `by` and on any new terms. An active one takes new terms in this way too.

    Each version that waits is ordered, one whose order was lost too, unless its number is in `skip`.
    """
    require_its_buyer(by, subscription)
    with transaction.atomic():
        _lock(subscription, Subscription.IN_FORCE, "resumed")
        _state_purpose(by, subscription, purposes.parse(purpose))
        _agree(by, subscription, max_price, licence, epsilon)
        subscription.placements.filter(pk__in=[each.pk for each in owed.lost(subscription)]).update(stands=False)
        _skip(by, subscription, skip)
        pauses.lift(subscription, by)
    _place_now(subscription)


def require_its_buyer(by: User, subscription: Subscription) -> None:
    if not by.buys_for(subscription.buyer_id):
        raise Forbidden("Only the buyer can resume a subscription.")


def end_those_of_withdrawn() -> None:
    """The sweeper calls this too, after a crash. A peer's listing may come back, so a subscription to it waits."""
    withdrawn = Dataset.objects.filter(status=Dataset.Status.WITHDRAWN, provider__peer=None)
    for subscription in Subscription.objects.filter(status__in=Subscription.OPEN, dataset__in=withdrawn):
        with transaction.atomic():
            subscription.lock()
            if subscription.is_open:
                _close(None, subscription, Status.ENDED, WITHDRAWN)
                mail.tell_buyer(subscription)


def _made_before(buyer: Organisation, request: SubscriptionRequest, key: str) -> Subscription | None:
    earlier = buyer.subscriptions.filter(idempotency_key=key).first() if key else None
    if earlier and earlier.request_digest != request.digest:
        raise Conflict("This Idempotency-Key was used for a different subscription. Send a new key.")
    return earlier


def _as_asked(request: SubscriptionRequest) -> dict[str, Any]:
    """Not as quoted: a quote cuts a period to the days that the data has today, and later versions have more."""
    given = attachments.in_full(request.product, request.options or {})
    options: Options = find_product(request.product).options.model_validate(given)
    return options.stated()


def _refuse_twin(new: Subscription) -> None:
    same = {name: getattr(new, name) for name in ("buyer", "dataset", "product", "epsilon", "own_period")}
    for other in Subscription.objects.filter(status__in=Subscription.OPEN, **same).exclude(pk=new.pk):
        if alike.same_options(new.product, other.options, new.options):
            raise Conflict(f"Your organisation already has this subscription ({other.pk}). Keep that one, or end it.")


def _agree(
    by: User, subscription: Subscription, max_price: Decimal | None, licence: str | None, epsilon: Decimal | None
) -> None:
    before = _agreed(subscription)
    subscription.placed_by = by
    if max_price is not None:
        subscription.max_price_cents = to_cents(max_price)
    if licence is not None:
        subscription.licence = licence
    if epsilon is not None:
        _lower_epsilon(subscription, epsilon)
    pauses.check_terms(subscription)
    subscription.save()
    if changes := action_log.changes(before, _agreed(subscription)):
        action_log.record(by, "changed a subscription", subscription, changes)


def _state_purpose(by: User, subscription: Subscription, purpose: str) -> None:
    """For one that was made before its provider required it. The approval was for the purpose that it had."""
    if purpose and purpose != subscription.purpose:
        if subscription.purpose:
            raise InputError("A subscription keeps its purpose. For another, subscribe anew.", "purpose")
        subscription.purpose = purpose
        action_log.record(by, "stated the purpose of a subscription", subscription, purpose)


def _lower_epsilon(subscription: Subscription, epsilon: Decimal) -> None:
    """The provider's approval covers any lower one."""
    if epsilon > subscription.epsilon:
        most = f"{subscription.epsilon.normalize():f}"
        raise InputError(f"epsilon can only be lowered from {most}. For a higher one, subscribe anew.", "epsilon")
    subscription.epsilon = epsilon
    _refuse_twin(subscription)


def _agreed(subscription: Subscription) -> dict[str, object]:
    return {
        "Member": subscription.placed_by,
        "Top price": subscription.max_price,
        "Licence": subscription.licence,
        "ε": subscription.epsilon,
    }


def _skip(by: User, subscription: Subscription, numbers: Sequence[int]) -> None:
    waiting = {version.number: version for version in owed.versions(subscription)}
    for number in sorted(set(numbers)):
        if number not in waiting:
            raise InputError(f"skip names version {number}, which is not waiting to be ordered. Leave it out.", "skip")
        subscription.placements.create(version=waiting[number], note=SKIPPED)
        action_log.record(by, f"skipped version {number} of a subscription", subscription)


def _lock(subscription: Subscription, allowed: Sequence[Status], done: str) -> None:
    subscription.lock()
    if subscription.status not in allowed:
        raise Conflict(f"This subscription's status is {subscription.status}, so it cannot be {done}.")


def _close(by: User | None, subscription: Subscription, status: Status, message: str) -> None:
    pauses.leave_for(subscription, status, message)
    action_log.record(by, f"{status.value} a subscription", subscription, message)


def _with_reason(news: str, reason: str) -> str:
    orders.check_reason(reason)
    return f"{news} The reason: {reason}" if reason.strip() else news


def _place_now(subscription: Subscription) -> None:
    """Outside any transaction, since it may ask a peer. The sweeper makes up for a crash before this."""
    placing.place_for(Subscription.objects.filter(pk=subscription.pk))
    subscription.refresh_from_db()
