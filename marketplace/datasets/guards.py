"""Whether a freeze, a suspension or a list of buyers bars an order. Others read these words, so they omit why."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from marketplace.accounts.models import Organisation, Suspension
from marketplace.core.errors import Conflict, Forbidden, Refusal
from marketplace.core.prepared import prepared
from marketplace.datasets.models import Admission, Dataset, Freeze

STOPPED = Q(pk__in=Freeze.objects.values("dataset")) | Q(provider__in=Suspension.objects.values("buyer"))
"""The data sets that nobody can order from."""


class _Bars(NamedTuple):
    is_buyer_suspended: bool
    is_frozen: bool
    is_provider_suspended: bool
    is_buyer_unlisted: bool


def stop_on(buyer: Organisation, dataset: Dataset) -> Refusal | None:
    bars = _Bars(*_bars(dataset.pk, buyer.pk).get())
    if bars.is_buyer_suspended:
        return Forbidden(f"An admin has suspended {buyer.name}. It can order again once an admin reinstates it.")
    return _stop_on_sales(dataset, bars) or _stop_on_buyer(buyer, dataset, bars)


def stop_on_sales(dataset: Dataset) -> Conflict | None:
    return _stop_on_sales(dataset, _Bars(*_bars(dataset.pk, None).get()))


def stop_on_buyer(buyer: Organisation, dataset: Dataset) -> Conflict | None:
    return _stop_on_buyer(buyer, dataset, _Bars(*_bars(dataset.pk, buyer.pk).get()))


def entry_for(buyer: Organisation) -> str:
    """How a list of buyers names it. A peer chooses its buyers' names, and a line break would begin another entry."""
    if not buyer.peer:
        return buyer.name
    return " ".join([*buyer.name.split(), f"({buyer.remote_id}) at {buyer.peer}"])


def requires_purpose(dataset: Dataset) -> bool:
    return _needs_of_a_purpose(dataset.pk).exists()


def require_unstopped(buyer: Organisation, dataset: Dataset) -> None:
    if refusal := stop_on(buyer, dataset):
        raise refusal


def _stop_on_sales(dataset: Dataset, bars: _Bars) -> Conflict | None:
    if bars.is_frozen:
        return Conflict(f'An admin has frozen "{dataset.title}". It takes orders again once an admin unfreezes it.')
    if bars.is_provider_suspended:
        return Conflict(
            f'An admin has suspended the provider of "{dataset.title}". '
            "It takes orders again once an admin reinstates that provider."
        )
    return None


def _stop_on_buyer(buyer: Organisation, dataset: Dataset, bars: _Bars) -> Conflict | None:
    if bars.is_buyer_unlisted:
        return Conflict(
            f'"{dataset.title}" is sold only to organisations that its provider has listed. '
            f'Ask the provider to add "{entry_for(buyer)}".'
        )
    return None


@prepared
def _bars(dataset: UUID, buyer: UUID | None) -> QuerySet[Dataset, Any]:
    bars = (
        Exists(Suspension.objects.filter(buyer=buyer)),
        Exists(Freeze.objects.filter(dataset=dataset)),
        Exists(Suspension.objects.filter(buyer=OuterRef("provider"))),
        Exists(Admission.objects.filter(dataset=dataset, is_restricted=True).exclude(buyers=buyer)),
    )
    return Dataset.objects.filter(pk=dataset).order_by().values_list(*bars)


@prepared
def _needs_of_a_purpose(dataset: UUID) -> QuerySet[Admission]:
    return Admission.objects.filter(dataset=dataset, requires_purpose=True)
