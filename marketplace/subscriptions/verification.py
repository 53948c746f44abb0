"""For `stoa verify`: each order of a subscription is the one that it stands for."""

from collections.abc import Iterator

from marketplace.orders.models import Order
from marketplace.subscriptions.models import Placement, Subscription

_UNAPPROVED = (Subscription.Status.AWAITING_APPROVAL, Subscription.Status.REJECTED)


def problems() -> Iterator[str]:
    """One query, so that a placement, its order and its subscription are of one moment."""
    for placement in Placement.objects.select_related("subscription", "version", "order"):
        name = f"Subscription {placement.subscription_id}, version {placement.version.number}"
        yield from (f"{name}: {problem}" for problem in _problems(placement))


def _problems(placement: Placement) -> Iterator[str]:
    subscription, order = placement.subscription, placement.order
    if subscription.status in _UNAPPROVED:
        yield "it was placed without the provider's approval."
    if order is None:
        if not placement.note:
            yield "it has no order, and no cause for that."
        return
    asked = (subscription.buyer_id, subscription.dataset_id, placement.version_id, subscription.product)
    fits = order.epsilon >= subscription.epsilon  # which may have been lowered since
    if (order.buyer_id, order.dataset_id, order.version_id, order.product) != asked or not fits:
        yield f"order {order.pk} is not what was subscribed to."
    if not placement.stands and (order.is_open or order.status == Order.Status.DELIVERED):
        yield f"order {order.pk} was given up for another, but is {order.status}."
