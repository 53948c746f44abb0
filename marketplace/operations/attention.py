"""What needs a user now, by their roles. Each list is empty for a role that they lack."""

from dataclasses import dataclass

from django.db.models import F, QuerySet

from marketplace.accounts import sign_ups
from marketplace.accounts.models import User
from marketplace.accounts.roles import provided_by
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.queries import visible_uploads
from marketplace.ledger.models import CapRequest
from marketplace.ledger.queries import visible_cap_requests
from marketplace.operations.budgets import WARNING_SHARE, local_listings
from marketplace.orders.models import Order
from marketplace.orders.queries import purchases, sales
from marketplace.subscriptions import queries as subscriptions
from marketplace.subscriptions.models import Subscription

LATEST_DELIVERIES = 5


@dataclass(frozen=True)
class Attention:
    orders_to_approve: QuerySet[Order]
    subscriptions_to_approve: QuerySet[Subscription]
    held_versions: QuerySet[Upload]
    low_budgets: QuerySet[Dataset]
    open_orders: QuerySet[Order]
    deliveries: QuerySet[Order]
    paused_subscriptions: QuerySet[Subscription]
    sign_ups: int
    cap_requests: int


def attention_of(user: User) -> Attention:
    """What has waited longest comes first, and so does the fullest budget."""
    listings = local_listings() if user.is_admin else local_listings().filter(provided_by(user, "provider"))
    low = listings.alias(used=F("ledger__spent_units") * 1.0 / F("ledger__cap_units")).filter(used__gte=WARNING_SHARE)
    raises = visible_cap_requests(user).filter(status=CapRequest.Status.PENDING)
    return Attention(
        orders_to_approve=sales(user).filter(status=Order.Status.AWAITING_APPROVAL).order_by("created_at"),
        subscriptions_to_approve=subscriptions.awaiting(user).order_by("created_at"),
        held_versions=visible_uploads(user).filter(review__isnull=False).order_by("created_at"),
        low_budgets=low.order_by("-used", "pk"),
        open_orders=purchases(user).filter(status__in=Order.OPEN).order_by("created_at"),
        deliveries=purchases(user).filter(status=Order.Status.DELIVERED)[:LATEST_DELIVERIES],
        paused_subscriptions=subscriptions.held(user).filter(status=Subscription.Status.PAUSED),
        sign_ups=sign_ups.waiting(user).count() if user.is_admin else 0,
        cap_requests=raises.count() if user.is_admin else 0,
    )
