"""E-mail about subscriptions. Call these in the transaction of the change. Each order sends its own."""

from django.db.models import QuerySet
from django.urls import reverse

from marketplace.accounts.mail import members_of, providers_of, tell_each
from marketplace.accounts.models import User
from marketplace.subscriptions.models import Subscription
from mechanisms.products.registry import find_product

Status = Subscription.Status


def tell_buyer(subscription: Subscription) -> None:
    """Of the status that it has just taken."""
    done = "approved" if subscription.status == Status.ACTIVE else subscription.status
    news = subscription.message or "The provider approved the subscription, so its orders need no approval."
    _tell(_buyers(subscription), subscription, f"Subscription {done}", news)


def tell_provider(subscription: Subscription) -> None:
    headline, news = "Subscription ended", subscription.message
    if subscription.status == Status.AWAITING_APPROVAL:
        headline = "Subscription awaiting your approval"
        news = "A buyer asks to subscribe. If you approve, an order is placed for each version, with no more approvals."
        if subscription.purpose:
            news += f"\n\nThe buyer states this purpose: {' '.join(subscription.purpose.split())}"
    _tell(providers_of(subscription.dataset.provider), subscription, headline, news)


def _buyers(subscription: Subscription) -> QuerySet[User]:
    """The member who subscribed, or all the buyers once that member has gone."""
    buyers = members_of(subscription.buyer).filter(membership__is_buyer=True)
    return buyers.filter(pk=subscription.placed_by_id) or buyers


def _tell(users: QuerySet[User], subscription: Subscription, headline: str, news: str) -> None:
    goods = f"{find_product(subscription.product).title} of {' '.join(subscription.dataset.title.split())}"
    epsilon = f"{subscription.epsilon.normalize():f}"
    facts = {"news": news, "goods": goods, "buyer": subscription.buyer, "epsilon": epsilon}
    path = reverse("portal:subscription", args=[subscription.pk])
    tell_each(users, f"{headline}: {goods}", "subscription", path, **facts)
