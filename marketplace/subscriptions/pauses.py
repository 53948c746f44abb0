"""Why a subscription pauses, and when it tries again. Its provider reads the words too, so they give no balance."""

from datetime import timedelta

from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.core.errors import BudgetExceeded, Conflict, InsufficientCredits, Refusal
from marketplace.datasets.guards import requires_purpose, stop_on
from marketplace.datasets.models import Dataset, Version
from marketplace.orders.models import Order
from marketplace.subscriptions import mail
from marketplace.subscriptions.models import Subscription
from mechanisms.errors import InputError
from mechanisms.privacy.budget import MIN_EPSILON

Cause = Subscription.Cause
Status = Subscription.Status

# A try costs a quote. The wait grows with the pause, so that a quick remedy is noticed quickly.
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=5), timedelta(minutes=5)
_BY_ITSELF = "The subscription then goes on by itself."


class Pause(Conflict):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def check_terms(subscription: Subscription) -> None:
    """Raises a `Pause` that its buyer can end by resuming it."""
    member = subscription.placed_by
    if not (member.is_active and member.buys_for(subscription.buyer_id)):
        raise Pause(Cause.MEMBER, "The member who subscribed is no longer a buyer. Another buyer can resume it.")
    if subscription.price > subscription.max_price:
        raise Pause(
            Cause.PRICE,
            f"An order now costs {subscription.price:,} credits, which is above the top price. "
            "The subscription goes on once it is resumed with a higher max_price.",
        )
    if subscription.licence != subscription.dataset.licence:
        raise Pause(Cause.LICENCE, "The licence has changed. The subscription goes on once the new one is accepted.")
    if not subscription.purpose and requires_purpose(subscription.dataset):
        raise Pause(Cause.REFUSED, "The provider now requires a purpose. The subscription goes on once one is stated.")


def check_on_sale(subscription: Subscription) -> None:
    dataset = subscription.dataset
    if dataset.status != Dataset.Status.LISTED:
        who = dataset.provider.peer or "its provider"
        raise Pause(Cause.OFF_SALE, f"The data set takes no orders until {who} offers it again. {_BY_ITSELF}")
    if stop := stop_on(subscription.buyer, dataset):
        raise Pause(Cause.OFF_SALE, f"{stop} {_BY_ITSELF}")


def for_refusal(refusal: Refusal | InputError, version: Version) -> Pause:
    match refusal:
        case Pause():
            return refusal
        case InsufficientCredits():
            costs = f"Version {version.number} costs {refusal.price:,} credits, and the wallet has too few."
            return Pause(Cause.CREDITS, f"{costs} An admin can top it up. {_BY_ITSELF}")
    cause = Cause.BUDGET if isinstance(refusal, BudgetExceeded) else Cause.REFUSED
    again = "The subscription goes on by itself once that changes."
    if isinstance(refusal, BudgetExceeded) and refusal.largest_epsilon >= MIN_EPSILON:
        again += " It can also be resumed now with a lower ε."
    return Pause(cause, f"The order for version {version.number} was refused. {refusal} {again}")


def for_lost_order(order: Order) -> Pause:
    ending = "was rejected" if order.status == Order.Status.REJECTED else order.status
    why = f" The reason: {order.reason.rstrip('.')}." if order.reason else ""
    return Pause(
        Cause.LOST_ORDER,
        f"The order for version {order.version.number} {ending}, and its credits were returned.{why} "
        "The subscription can be resumed, to order that version again or to skip it.",
    )


def begin(subscription: Subscription, pause: Pause) -> None:
    """Under its lock. The same cause again is no news, and only puts off the next try."""
    now, is_news = timezone.now(), subscription.cause != pause.cause
    subscription.status, subscription.cause, subscription.message = Status.PAUSED, pause.cause, str(pause)
    subscription.paused_at = subscription.paused_at or now
    wait = min(max((now - subscription.paused_at) / 20, _SHORTEST_WAIT), _LONGEST_WAIT)
    subscription.retry_at = None if pause.cause == Cause.LOST_ORDER else now + wait
    subscription.save()
    if is_news:
        action_log.record(None, "paused a subscription", subscription, subscription.message)
        mail.tell_buyer(subscription)


def lift(subscription: Subscription, by: User | None = None) -> None:
    """Under its lock."""
    if subscription.status == Status.PAUSED:
        leave_for(subscription, Status.ACTIVE)
        action_log.record(by, "resumed a subscription", subscription)


def leave_for(subscription: Subscription, status: Status, message: str = "") -> None:
    """Under its lock. Nothing of a pause remains."""
    subscription.status, subscription.message = status, message
    subscription.cause, subscription.paused_at, subscription.retry_at = "", None, None
    subscription.save()
