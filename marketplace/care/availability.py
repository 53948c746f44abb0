"""Pausing, resuming and withdrawing a listing. Peers drop or regain their copy at their next harvest."""

from contextlib import suppress

from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import Conflict
from marketplace.datasets import pacing
from marketplace.datasets.models import Dataset
from marketplace.orders import services as orders
from marketplace.orders.endings import WITHDRAWN
from marketplace.orders.models import Order
from marketplace.subscriptions.services import end_those_of_withdrawn

Status = Dataset.Status


def pause(by: User, dataset: Dataset) -> None:
    """No new order or resale. Those already placed go on."""
    _move(by, dataset, [Status.LISTED], Status.PAUSED, "paused a listing")


def resume(by: User, dataset: Dataset) -> None:
    _move(by, dataset, [Status.PAUSED], Status.LISTED, "resumed a listing")


@transaction.atomic
def withdraw(by: User | None, dataset: Dataset) -> None:
    """For good. Orders that have not begun are rejected, subscriptions end, and buyers keep what they bought."""
    _move(by, dataset, [Status.LISTED, Status.PAUSED], Status.WITHDRAWN, "withdrew a listing")
    pacing.stop(dataset)
    transaction.on_commit(reject_orders_of_withdrawn)
    transaction.on_commit(end_those_of_withdrawn)


def reject_orders_of_withdrawn() -> None:
    """The sweeper calls this too, after a crash. A joint order follows its parts, and a peer ends its own orders."""
    waiting = Order.objects.filter(
        dataset__status=Status.WITHDRAWN, dataset__provider__peer=None, status__in=Order.NOT_BEGUN
    ).exclude(kind__in=[Order.Kind.DERIVED, Order.Kind.JOINT])
    for order in waiting:
        with suppress(Conflict):
            orders.withdraw(order, Order.Status.REJECTED, WITHDRAWN)


@transaction.atomic
def _move(by: User | None, dataset: Dataset, before: list[Status], after: Status, action: str) -> None:
    """With no user, a rule does it."""
    if by:
        require_provider_of(by, dataset.provider_id)
    moved = Dataset.objects.filter(pk=dataset.pk, status__in=before).update(status=after)
    dataset.refresh_from_db()
    if not moved:
        raise Conflict(f"This data set's status is {dataset.status}, so it cannot become {after.value}.")
    action_log.record(by, action, dataset)
