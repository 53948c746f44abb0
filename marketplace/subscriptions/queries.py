"""Who may see which subscriptions, and what each has ordered."""

from django.db.models import QuerySet

from marketplace.accounts.models import User
from marketplace.accounts.roles import bought_by, provided_by
from marketplace.subscriptions import owed
from marketplace.subscriptions.models import Placement, Subscription


def held(user: User) -> QuerySet[Subscription]:
    return _subscriptions().filter(bought_by(user, "buyer"))


def sold(user: User) -> QuerySet[Subscription]:
    return _subscriptions().filter(provided_by(user, "dataset__provider"))


def awaiting(user: User) -> QuerySet[Subscription]:
    return sold(user).filter(status=Subscription.Status.AWAITING_APPROVAL)


def visible(user: User) -> QuerySet[Subscription]:
    return _subscriptions() if user.is_admin else held(user) | sold(user)


def placements(subscription: Subscription) -> QuerySet[Placement]:
    """One for each version that it has dealt with, newest first."""
    return subscription.placements.filter(stands=True).select_related("version", "order")


def waiting(subscription: Subscription) -> list[int]:
    """The numbers of the versions that it will order once it is approved or goes on."""
    if not subscription.is_open:
        return []
    lost = owed.lost(subscription).values_list("version__number", flat=True)
    return sorted([*lost, *owed.versions(subscription).values_list("number", flat=True)])


def _subscriptions() -> QuerySet[Subscription]:
    return Subscription.objects.select_related("buyer", "placed_by", "dataset__provider__peer", "dataset__ledger")
