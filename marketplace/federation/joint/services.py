"""Keeping a joint order and its parts in step, at the buyer's node."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from marketplace.accounts.models import Organisation
from marketplace.billing import services as billing
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Ledger
from marketplace.orders import endings
from marketplace.orders.endings import Status, call_off
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order

LONGEST_SILENCE_BEFORE_READS = timedelta(minutes=10)
MOST_FAILURES, FAILURES_COUNT_FOR = 3, timedelta(days=30)


def parts_of(order: Order) -> list[Order]:
    return list(order.parts.select_related("dataset__provider__peer", "dataset__ledger").order_by("created_at"))


def require_few_failures(buyer: Organisation) -> None:
    """A failed order is free, and a peer that breaks one has seen most of its result in the questions."""
    since = timezone.now() - FAILURES_COUNT_FOR
    failed = buyer.orders.filter(status=Status.FAILED, parts__sent__isnull=False, created_at__gt=since).distinct()
    if failed.count() >= MOST_FAILURES:
        until = failed.order_by("-created_at")[MOST_FAILURES - 1].created_at + FAILURES_COUNT_FOR
        raise Conflict(
            f"{MOST_FAILURES} of your organisation's joint orders across nodes have failed within "
            f"{FAILURES_COUNT_FOR.days} days, and each spent its owners' budgets unpaid. Order from each data set "
            f"alone, or try again after {until:%Y-%m-%d}."
        )


def lock_ledgers(datasets: Iterable[Dataset]) -> None:
    """All at once and in one order, or two orders that share two ledgers could each wait for the other."""
    ledgers = Ledger.objects.filter(pk__in=[dataset.ledger_id for dataset in datasets])
    list(ledgers.order_by("pk").select_for_update(no_key=True))


@transaction.atomic
def follow(order: Order) -> None:
    """Start the order once every part is held and approved, and end it once one cannot be."""
    order.lock()
    parts = parts_of(order)
    if not order.is_open:
        _close(order)
    elif order.status == Status.RUNNING:
        return
    elif ended := next((part for part in parts if not part.is_open), None):
        ending = Status.EXPIRED if ended.status == Status.EXPIRED else Status.REJECTED
        end(order, ending, about(ended.dataset, ended.reason or f"Its part is {ended.get_status_display().lower()}."))
    elif silent := next(filter(_has_timed_out, parts), None):
        end(order, Status.EXPIRED, about(silent.dataset, "Its node did not answer in time."))
    elif order.status == Status.AWAITING_APPROVAL and all(part.status == Status.QUEUED for part in parts):
        order.advance([Status.AWAITING_APPROVAL], Status.QUEUED)
        jobs.enqueue(Job.Task.JOIN, order.pk, order.buyer)


def follow_all() -> None:
    unsettled = Q(status__in=Order.NOT_BEGUN) | (Q(parts__status__in=Order.OPEN) & ~Q(status=Status.RUNNING))
    for order in Order.objects.filter(unsettled, kind=Order.Kind.JOINT).distinct():
        follow(order)


@transaction.atomic
def end(order: Order, ending: Order.Status, reason: str = "", **values: object) -> None:
    endings.end(order, Order.OPEN, ending, reason=reason, **values)
    _close(order)


def about(dataset: Dataset, cause: str) -> str:
    return f'"{dataset.title}": {cause}'[:1000]


def _has_timed_out(part: Order) -> bool:
    """A part that needs no one's approval waits only for its node."""
    waits = part.status == Status.AWAITING_APPROVAL and part.dataset.approval == Dataset.Approval.AUTOMATIC
    return waits and part.created_at < timezone.now() - LONGEST_SILENCE_BEFORE_READS


def _close(order: Order) -> None:
    """The buyer pays for every part or for none, and owners get only what the buyer pays."""
    parts = parts_of(order)
    for part in parts:
        part.lock()
    lock_ledgers(part.dataset for part in parts)
    for part in parts:
        if order.status == Status.DELIVERED:
            kind_of(part).deliver(part, None, [*Order.OPEN, Status.DELIVERED])
            continue
        call_off(part)
        if (payment := part.receipt) and not billing.is_settled(payment):
            billing.reimburse(payment)  # stored ledgers cannot be rewritten, and may hold parts that were paid ahead
