"""Who pays for a stage. One order holds its budget, and whichever order that rests on it runs first is charged.

So a hold may pass from one order to another, and never grows the ledger's total by that. All of this happens under the
ledger's lock, which is therefore taken before any such order's.
"""

from contextlib import suppress
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q, QuerySet

from marketplace.core.prepared import Change, prepared_update
from marketplace.ledger import receipts, spending
from marketplace.ledger.models import Entry
from marketplace.orders.models import Order, Stage
from marketplace.orders.reuse.planning import Question
from mechanisms.releases.stages import NewStage

Status = Stage.Status


class _NoRoom(Exception):
    pass


def lock_ledger(order: Order) -> None:
    spending.lock(order.dataset.ledger_id)


def hold(order: Order) -> None:
    """Before the order is saved. It holds only the stages that no one has measured or holds."""
    dataset, question = order.dataset, Question.of(order)
    lock_ledger(order)
    receipts.require_up_to_date(dataset.ledger_id)
    planned = question.plan(order.epsilon, question.runs())
    order.stage = planned.shared[-1] if planned.shared else None
    if planned.new:
        order.budget_hold = spending.hold_units(
            order.placed_by, dataset.ledger, order.buyer, planned.new_units, order.limits, order.memo
        )
    if order.epsilon > dataset.max_order_epsilon or (planned.new and not order.budget_hold):
        dataset.ledger.refresh_from_db()
        raise spending.too_large(order.epsilon, question.outlook(order.epsilon, order.buyer).room)
    for at, new in enumerate(planned.new):
        order.stage = _add_stage(order, question.topic, new, (order.seed + at) % 2**63)


def _add_stage(order: Order, topic: str, new: NewStage, seed: int) -> Stage:
    pk, parent = uuid4(), order.stage
    assert order.budget_hold
    return Stage.objects.create(
        pk=pk,
        version=order.version,
        product=order.product,
        topic=topic,
        wishes=new.wishes,
        parent=parent,
        root_id=parent.root_id if parent else pk,
        units=new.units,
        total_units=new.units + (parent.total_units if parent else 0),
        seed=seed,
        hold=order.budget_hold,
    )


def take_over(order: Order) -> bool:
    """Move to `order` the holds of all that it rests on and is not yet paid for. False if its buyer has no room."""
    return _move([stage for stage in order.run if stage.status == Status.HELD], order)


def charge(order: Order) -> bool:
    """False if the cap has been lowered too far."""
    if order.budget_hold and not spending.charge(order.budget_hold):
        return False
    _begin_stages(order.budget_hold_id)
    return True


def keep(order: Order, code: str) -> None:
    """With its release: what it measured may have been seen from now on, and others can rest on it."""
    _keep_stages(order.budget_hold_id, code)


def pass_on(order: Order) -> None:
    """For an order that has ended with no release, once its hold is freed.

    Each stage that it held goes to the oldest order that rests on it. One that was begun is not resumed by another.
    """
    for heir in waiting_on(_of_its_hold(order, Status.HELD)).order_by("created_at"):
        if not (left := set(_of_its_hold(order, Status.HELD))):
            break
        _move([stage for stage in heir.run if stage in left], heir)
    _of_its_hold(order, Status.HELD, Status.MEASURING).update(status=Status.DROPPED)


def waiting_on(stages: QuerySet[Stage]) -> QuerySet[Order]:
    """The orders that have not begun, and rest on any of these."""
    return Order.objects.filter(stage__in=with_followers(stages), status__in=Order.NOT_BEGUN)


def with_followers(stages: QuerySet[Stage]) -> set[UUID]:
    found = {stage.pk for stage in stages}
    family = Stage.objects.filter(root__in={stage.root_id for stage in stages}).order_by("total_units")
    for pk, parent in family.values_list("pk", "parent"):
        if parent in found:
            found.add(pk)
    return found


def _of_its_hold(order: Order, *statuses: Stage.Status) -> QuerySet[Stage]:
    return Stage.objects.filter(hold=order.budget_hold_id, status__in=statuses)


@prepared_update
def _begin_stages(hold: UUID | None) -> Change:
    return Stage.objects.filter(hold=hold, status=Status.HELD), {"status": Status.MEASURING}


@prepared_update
def _keep_stages(hold: UUID | None, code: str) -> Change:
    return Stage.objects.filter(hold=hold, status=Status.MEASURING), {"status": Status.KEPT, "replayed_by": code}


def _move(stages: list[Stage], heir: Order) -> bool:
    holds = {stage.hold_id for stage in stages} - {heir.budget_hold_id}
    if not holds:
        return True
    is_moved, has_room = Q(pk__in=[stage.pk for stage in stages]), False
    with suppress(_NoRoom), transaction.atomic():
        for holder in Order.objects.filter(budget_hold__in=holds, status__in=Order.NOT_BEGUN):
            _hold_again(holder, ~is_moved & Q(hold=holder.budget_hold_id))
        _hold_again(heir, is_moved | Q(hold=heir.budget_hold_id))
        if not (has_room := spending.within_share(heir.dataset.ledger, heir.limits, heir.buyer, 0)):
            raise _NoRoom
    heir.refresh_from_db(fields=["budget_hold"])
    return has_room


def _hold_again(order: Order, which: Q) -> None:
    """Entries never change, so its hold is freed, and a new one covers exactly these stages."""
    stages = list(Stage.objects.filter(which, status=Status.HELD))
    if order.budget_hold:
        spending.free(order.budget_hold)
    held: Entry | None = None
    if units := sum(stage.units for stage in stages):
        held = spending.hold_freed_units(
            order.placed_by, order.dataset.ledger, order.buyer, units, order.limits, order.memo
        )
        Stage.objects.filter(pk__in=[stage.pk for stage in stages]).update(hold=held)
    Order.objects.filter(pk=order.pk).update(budget_hold=held)
