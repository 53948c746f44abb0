"""A shop that sends a file each month, and buyers who subscribe to its revenue."""

import calendar
from copy import deepcopy

from marketplace.datasets import services as datasets
from marketplace.subscriptions import placing, queries, services
from marketplace.subscriptions.models import Subscription
from marketplace.subscriptions.quoting import SubscriptionRequest
from tests.support import factories, shops

REVENUE = {"product": "statistics", "epsilon": 0.5, "options": {"measures": ["sum:amount"]}}
PRICE = 60
SCHEMA = deepcopy(shops.SCHEMA)
SCHEMA["fields"][shops.NAMES.index("day")]["constraints"]["maximum"] = "2024-01-31"


def shop(provider=None, **given):
    return factories.dataset(provider, shops.saved(shops.sales()), schema=SCHEMA, **{"title": "Shop"} | given)


def send(dataset, month, mode="append", **given):
    """For a worker to publish."""
    end = f"2024-{month:02}-{calendar.monthrange(2024, month)[1]}"
    provider = dataset.uploads.first().by
    return datasets.add_version(provider, dataset, shops.saved(shops.sales(month)), mode, period_end=end, **given)


def publish(dataset, *months, **given):
    """With all the work that follows from it."""
    for month in months:
        assert shops.worked(send(dataset, month, **given)).status == "listed"


def subscribe(buyer, dataset, key="", **given):
    return services.subscribe(buyer, SubscriptionRequest(**{"dataset": dataset.pk} | REVENUE | given), key)


def sweep():
    """Once every pause is due for another try."""
    Subscription.objects.exclude(retry_at=None).update(retry_at="2000-01-01T00:00Z")
    placing.place_due()
    factories.run_jobs()


def ordered(subscription):
    """The status of each version's order."""
    return {each.version.number: each.order and each.order.status for each in queries.placements(subscription)}


def delivered(*numbers):
    return dict.fromkeys(numbers, "delivered")


def state(subscription):
    subscription.refresh_from_db()
    return subscription.cause or subscription.status
