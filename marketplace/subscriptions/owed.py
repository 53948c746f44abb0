"""Which versions a subscription has yet to order, and what it asks for each. Both follow from the records alone."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from marketplace.datasets.models import Version
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.subscriptions.models import Placement, Subscription

_LOST = Q(order__status__in=[Order.Status.FAILED, Order.Status.REJECTED, Order.Status.EXPIRED]) | (
    # To cancel a subscription's own order is to do without that version.
    Q(order__status=Order.Status.CANCELLED) & ~Q(note="")
)


def versions(subscription: Subscription) -> QuerySet[Version]:
    """Oldest first."""
    done = subscription.placements.filter(stands=True).values("version")
    wanted = _wanted(subscription.dataset_id, subscription.first_id, subscription.after)
    return wanted.exclude(pk__in=done).order_by("number")


def lost(subscription: Subscription) -> QuerySet[Placement]:
    """Those whose order ended with no release."""
    return _lost().filter(subscription=subscription).select_related("order", "version").order_by("version__number")


def has_work() -> Q:
    """Of subscriptions: whether `versions` or `lost` has any."""
    done = Placement.objects.filter(subscription=OuterRef(OuterRef("pk")), version=OuterRef("pk"), stands=True)
    wanted = _wanted(OuterRef("dataset"), OuterRef("first"), OuterRef("after"))
    return Q(Exists(wanted.exclude(Exists(done)))) | Q(Exists(_lost().filter(subscription=OuterRef("pk"))))


def request_for(subscription: Subscription, version: Version) -> OrderRequest:
    return OrderRequest(
        dataset=subscription.dataset_id,
        product=subscription.product,
        epsilon=subscription.epsilon,
        options=subscription.options | ({"period": version.period} if subscription.own_period else {}),
        version=version.number,
        max_price=subscription.max_price,
        licence=subscription.licence,
        purpose=subscription.purpose,
    )


def _wanted(dataset: Any, first: Any, after: Any) -> QuerySet[Version]:
    is_new = Q(number__gt=after, only_widens=False)
    return Version.objects.filter(Q(pk=first) | is_new, dataset=dataset, on_sale=True)


def _lost() -> QuerySet[Placement]:
    return Placement.objects.filter(_LOST, stands=True, version__on_sale=True)
