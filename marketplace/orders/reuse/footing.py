"""Whether what an order rests on is still there, and whether it must wait for another order to measure it."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from marketplace.core.prepared import prepared
from marketplace.jobs import services as jobs
from marketplace.orders.models import Order, Stage
from marketplace.orders.reuse import holding
from marketplace.orders.reuse.planning import Question, can_replay
from mechanisms.errors import InputError

RETIRED = "The provider retired the measurements that this order rests on. Ask for a new quote."
UNFOUNDED = "The measurements that this order would have shared can no longer be used. Ask for a new quote."
_RESTS_ON_RETIRED = Q(stage__root__retirement__isnull=False) | (
    Q(kind=Order.Kind.RESALE) & (Q(source__retirement__isnull=False) | Q(source__stage__root__retirement__isnull=False))
)
_ASK_AGAIN_AFTER = timedelta(seconds=5)  # in case the call to wake it comes before it has gone to sleep


def why_lost(order: Order) -> str:
    """Empty if the order can still be filled."""
    if _if_retired(order.pk).exists():
        return RETIRED
    run = order.run
    if any(stage.status == Stage.Status.DROPPED for stage in run):
        return UNFOUNDED
    with suppress(InputError):
        if can_replay(run) or Question.of(order).release_to_reissue(run[-1]):
            return ""
    return UNFOUNDED


def unfounded() -> list[Order]:
    """Those that have not begun, and rest on something that was retired or will never be measured."""
    waiting = Order.objects.filter(status__in=Order.NOT_BEGUN)
    dropped = Stage.objects.filter(status=Stage.Status.DROPPED, root__in=waiting.values("stage__root"))
    return [*waiting.filter(_RESTS_ON_RETIRED | Q(stage__in=holding.with_followers(dropped)))]


def await_turn(order: Order) -> None:
    """A stage has one worker, since only that one may set its answers aside.

    With no room to take a hold over, it waits for an approved holder of its first open stage, so no two wait in a ring.
    """
    first = next((stage for stage in order.run if stage.status != Stage.Status.KEPT), None)
    holder = first and _other_holder(first.hold_id, order.pk).first()
    if not holder:
        return
    if holder.status == Order.Status.RUNNING or (holder.status == Order.Status.QUEUED and not holding.take_over(order)):
        raise jobs.Postponed(_ASK_AGAIN_AFTER)


def wake_followers(order: Order) -> None:
    if order.stage and _others_of_its_family(order.pk, order.stage.root_id).exists():
        waiting = holding.waiting_on(Stage.objects.filter(hold=order.budget_hold_id))
        transaction.on_commit(lambda: jobs.wake(waiting.values("pk")), robust=True)


@prepared
def _if_retired(order: UUID) -> QuerySet[Order]:
    return Order.objects.filter(_RESTS_ON_RETIRED, pk=order)


@prepared
def _other_holder(hold: UUID, order: UUID) -> QuerySet[Order]:
    return Order.objects.filter(budget_hold=hold).exclude(pk=order)


@prepared
def _others_of_its_family(order: UUID, root: UUID) -> QuerySet[Order]:
    return Order.objects.filter(stage__root=root).exclude(pk=order)
