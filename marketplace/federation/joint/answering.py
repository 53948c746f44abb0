"""What an owner's worker does with a step that was taken on, and so is charged."""

from marketplace.datasets import raw
from marketplace.federation.joint.models import PendingStep
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.orders.endings import call_off
from mechanisms.errors import InputError
from mechanisms.joint.steps import Step, answer_step, check_step
from mechanisms.products.registry import find_product


def answer(job: Job) -> None:
    pending = PendingStep.objects.get(pk=job.subject)
    part = pending.part
    if part.is_open and part.budget_hold and (charge := spending.settlement_of(part.budget_hold)):
        step, schema, product = Step.model_validate_json(pending.json), part.version.schema, find_product(part.product)
        try:
            check_step(step, schema, product, charge.budget)
        except InputError:
            pass  # it was taken on before an upgrade, and its asker will ask again
        else:
            mapper = raw.mapper(schema, part.version.partitions, job, charge)
            answer_step(step, product, mapper, charge.budget, DatabaseJournal(charge))
    with jobs.finishing(job):
        pending.delete()


def fail(job: Job, cause: str) -> None:
    """The cause may depend on the data, so the asker learns only that the part has ended."""
    with jobs.finishing(job):
        pending = PendingStep.objects.get(pk=job.subject)
        call_off(pending.part)
        pending.delete()
