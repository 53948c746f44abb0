"""Whether a freeze, a suspension or a list of buyers bars an order. Others read these words, so they omit why."""

from uuid import UUID

from django.db.models import Q

from marketplace.accounts.models import Organisation, Suspension
from marketplace.core.errors import Conflict, Forbidden, Refusal
from marketplace.datasets.models import Admission, Dataset, Freeze

STOPPED = Q(pk__in=Freeze.objects.values("dataset")) | Q(provider__in=Suspension.objects.values("buyer"))
"""The data sets that nobody can order from."""


def stop_on(buyer: Organisation, dataset: Dataset) -> Refusal | None:
    if _is_suspended(buyer.pk):
        return Forbidden(f"An admin has suspended {buyer.name}. It can order again once an admin reinstates it.")
    return stop_on_sales(dataset) or stop_on_buyer(buyer, dataset)


def stop_on_buyer(buyer: Organisation, dataset: Dataset) -> Conflict | None:
    if Admission.objects.filter(dataset=dataset, is_restricted=True).exclude(buyers=buyer.pk).exists():
        return Conflict(
            f'"{dataset.title}" is sold only to organisations that its provider has listed. '
            f'Ask the provider to add "{entry_for(buyer)}".'
        )
    return None


def entry_for(buyer: Organisation) -> str:
    """How a list of buyers names it. A peer chooses its buyers' names, and a line break would begin another entry."""
    if not buyer.peer:
        return buyer.name
    return " ".join([*buyer.name.split(), f"({buyer.remote_id}) at {buyer.peer}"])


def requires_purpose(dataset: Dataset) -> bool:
    return Admission.objects.filter(dataset=dataset, requires_purpose=True).exists()


def stop_on_sales(dataset: Dataset) -> Conflict | None:
    if Freeze.objects.filter(dataset=dataset).exists():
        return Conflict(f'An admin has frozen "{dataset.title}". It takes orders again once an admin unfreezes it.')
    if _is_suspended(dataset.provider_id):
        return Conflict(
            f'An admin has suspended the provider of "{dataset.title}". '
            "It takes orders again once an admin reinstates that provider."
        )
    return None


def require_unstopped(buyer: Organisation, dataset: Dataset) -> None:
    if refusal := stop_on(buyer, dataset):
        raise refusal


def _is_suspended(organisation: UUID) -> bool:
    return Suspension.objects.filter(buyer_id=organisation).exists()
