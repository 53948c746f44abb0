"""Finishing a joint order whose questions have changed since it began, for the reasons in `jobs.resuming`."""

from collections.abc import Sequence

from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Entry
from marketplace.orders.models import Order
from mechanisms.joint.steps import Step


def make_way_for(step: Step, job: Job, parts: Sequence[Order]) -> None:
    """Only if every part is on this node. A peer has seen either the answers, or questions that rest on them."""
    if not all(part.budget_hold for part in parts):
        return
    for part in parts:
        # First, since a worker journals its answer before it deletes the pending step.
        if part.pending_steps.filter(number=step.number).exclude(digest=step.digest).exists():
            _withdraw_pending_steps(job, part)
        charge = Entry.objects.filter(settles=part.budget_hold, kind=Entry.Kind.CHARGE).first()
        if charge and (entry := DatabaseJournal(charge).read(step.number)) and entry.request != step.digest:
            _withdraw_pending_steps(job, part)
            journal = DatabaseJournal(charge, is_complete=tentative.has_kept_files(f"releases/{job.subject}"))
            with jobs.holding(job):
                journal.set_aside_from(step.number)


def _withdraw_pending_steps(job: Job, part: Order) -> None:
    with jobs.holding(job):
        pending = list(part.pending_steps.values_list("pk", flat=True))
        jobs.unleased().filter(subject__in=pending).delete()
        if Job.objects.filter(subject__in=pending).exists():  # a worker is answering it
            raise jobs.Postponed
        part.pending_steps.all().delete()
