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
    holds = [part.budget_hold for part in parts if part.budget_hold]
    if len(holds) < len(parts):
        return
    for charge in Entry.objects.filter(settles__in=holds, kind=Entry.Kind.CHARGE):
        if (entry := DatabaseJournal(charge).read(step.number)) and entry.request != step.digest:
            journal = DatabaseJournal(charge, is_complete=tentative.has_kept_files(f"releases/{job.subject}"))
            with jobs.holding(job):
                journal.set_aside_from(step.number)
