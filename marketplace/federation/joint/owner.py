"""An owner's side of a part, whether this node or a peer asks. Nothing here reads raw data: a worker does."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from marketplace.core.errors import Conflict
from marketplace.datasets.guards import require_unstopped
from marketplace.datasets.models import Dataset
from marketplace.federation.joint.models import PendingStep
from marketplace.federation.remote import statements
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import receipts, spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Entry
from marketplace.orders.endings import CAP_LOWERED, WITHDRAWN, Status, call_off
from marketplace.orders.models import Order
from mechanisms.joint.schemas import join_key
from mechanisms.joint.steps import Step, StepAnswer, check_step, recall_step
from mechanisms.privacy.curator import RefusedError
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.registry import find_product

OPEN_AFTER_CHARGE = timedelta(hours=24)


def confirm(part: Order, key: str) -> None:
    """Refuses a part that could not be charged now, so that the asker can stop before any owner is."""
    hold = _hold_of(part)
    receipts.require_up_to_date(hold.ledger_id)
    if key != join_key(part.version.schema, hold.ledger.terms):
        raise Conflict("The data set's schema or currency is not that of the others. Check them in the catalogue.")
    if part.status == Status.QUEUED and hold.ledger.spent_units + hold.units > hold.ledger.cap_units:
        raise Conflict(CAP_LOWERED)


def ask(part: Order, step: Step) -> StepAnswer | None:
    """The step's one answer, or None until a worker has journalled it. A refused step changes nothing."""
    hold = _hold_of(part)
    if answer := _recall(hold, step):
        statements.hand_over(part)
        return answer
    if not part.pending_steps.filter(number=step.number, digest=step.digest).exists():
        check_step(step, part.version.schema, find_product(part.product), hold.budget)
        take_on(part, step)
    return None


@transaction.atomic
def take_on(part: Order, step: Step) -> None:
    """The guard of the meter: under the part's lock, one step at a time is set against all that are journalled."""
    part.lock()
    hold = _hold_of(part)
    # In this order, since a worker journals its answer before it deletes the pending step.
    pending = part.pending_steps.filter(number=step.number).first()
    if _recall(hold, step) or (pending and pending.digest == step.digest):
        return
    if pending:
        raise Conflict(f"Step {step.number} is already being answered, for a different query.")
    if part.status == Status.QUEUED:
        _charge(part, hold)
    taken = PendingStep.objects.create(part=part, number=step.number, digest=step.digest, json=step.model_dump_json())
    jobs.enqueue(Job.Task.ANSWER, taken.pk, part.buyer)


def close_abandoned() -> None:
    for part in Order.objects.filter(kind=Order.Kind.PART, status=Status.RUNNING, expires_at__lte=timezone.now()):
        call_off(part)


def _hold_of(part: Order) -> Entry:
    if part.kind != Order.Kind.PART or part.budget_hold is None:
        raise Conflict("This order is not a part of a joint order, so it answers no steps.")
    if part.is_overdue:
        raise Conflict("This order has expired, so it answers no steps.")
    if part.status not in (Status.QUEUED, Status.RUNNING):
        raise Conflict(f"This order's status is {part.status}, so it answers no steps.")
    if part.status == Status.QUEUED and part.dataset.status == Dataset.Status.WITHDRAWN:
        raise Conflict(WITHDRAWN)
    return part.budget_hold


def _recall(hold: Entry, step: Step) -> StepAnswer | None:
    end = spending.settlement_of(hold)
    journal = DatabaseJournal(end) if end and end.kind == Entry.Kind.CHARGE else MemoryJournal()
    try:
        return recall_step(step, hold.budget, journal)
    except RefusedError as refusal:
        raise Conflict(str(refusal)) from None


def _charge(part: Order, hold: Entry) -> None:
    require_unstopped(part.buyer, part.dataset)
    if not spending.charge(hold):
        raise Conflict(CAP_LOWERED)
    part.advance([Status.QUEUED], Status.RUNNING)
    if not part.joint:  # this node's own joint order ends its parts
        part.expires_at = timezone.now() + OPEN_AFTER_CHARGE
        part.save(update_fields=["expires_at"])
