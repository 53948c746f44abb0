"""Whether a freeze or a suspension stands in an order's way. Providers and peers read these words, so they omit why."""

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset
from marketplace.errors import Conflict, Forbidden, Refusal
from marketplace.oversight.models import Freeze, Suspension


def stop_on(buyer: Organisation, dataset: Dataset) -> Refusal | None:
    if Suspension.objects.filter(buyer_id=buyer.pk).exists():
        return Forbidden(f"An admin has suspended {buyer.name}. It can order again once an admin reinstates it.")
    if Freeze.objects.filter(dataset=dataset).exists():
        return Conflict(f'An admin has frozen "{dataset.title}". It takes orders again once an admin unfreezes it.')
    return None


def require_unstopped(buyer: Organisation, dataset: Dataset) -> None:
    if refusal := stop_on(buyer, dataset):
        raise refusal
