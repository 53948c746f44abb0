"""Who may see what of a data set."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any

from django.db.models import Count, Prefetch, Q, QuerySet

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import provided_by, require_provider_of
from marketplace.datasets.guards import STOPPED
from marketplace.datasets.models import Dataset, Upload, Version
from marketplace.ledger.queries import BudgetSummary, Stop, summarise
from marketplace.ledger.room import Room
from marketplace.ledger.spending import largest_order


def listings() -> QuerySet[Dataset]:
    """With those that an admin has stopped, so that their pages and orders can say so."""
    return _datasets().filter(status=Dataset.Status.LISTED)


def catalogue() -> QuerySet[Dataset]:
    """What is on sale."""
    return listings().exclude(STOPPED)


def public_catalogue() -> QuerySet[Dataset]:
    """All that a visitor may know of."""
    return catalogue().filter(public=True, provider__peer=None)


def shared_catalogue() -> QuerySet[Dataset]:
    """All that a peer may know of or ask for."""
    return listings().filter(provider__peer=None, shared=True)


def offered_to_peers() -> QuerySet[Dataset]:
    return shared_catalogue().exclude(STOPPED)


def joinable_with(dataset: Dataset) -> QuerySet[Dataset]:
    return catalogue().filter(join_key=dataset.join_key).exclude(pk=dataset.pk)


def count_joinable(datasets: Iterable[Dataset]) -> dict[str, int]:
    """For the join key of each listing, how many other listings have it."""
    alike = catalogue().filter(join_key__in={dataset.join_key for dataset in datasets})
    return dict(alike.order_by().values_list("join_key").annotate(others=Count("*") - 1))


def own_datasets(user: User) -> QuerySet[Dataset]:
    return _datasets().filter(provided_by(user, "provider"))


def visible_datasets(user: User) -> QuerySet[Dataset]:
    """The listings and the user's own. An admin sees no one's drafts or failures."""
    # Given this as an OR, SQLite gathers every listing and sorts them all for each page.
    return _datasets().exclude(~Q(status=Dataset.Status.LISTED) & ~provided_by(user, "provider"))


def catalogue_and_own(user: User) -> QuerySet[Dataset]:
    return visible_datasets(user).exclude(STOPPED & ~provided_by(user, "provider"))


def is_on_sale(dataset: Dataset) -> bool:
    """Whether it is in the catalogue."""
    return dataset.status == Dataset.Status.LISTED and not stop_of(dataset)


def stop_of(dataset: Dataset) -> Stop | None:
    """What keeps a listing off sale. It makes no query for a data set from `with_stops`."""
    if dataset.status == Dataset.Status.WITHDRAWN:
        return "withdrawn"
    if dataset.status == Dataset.Status.PAUSED:
        return "paused"
    if hasattr(dataset, "freeze"):
        return "frozen"
    return "provider_suspended" if hasattr(dataset.provider, "suspension") else None


def with_stops(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    return datasets.select_related("freeze", "provider__suspension")


def visible_versions(user: User, dataset: Dataset) -> QuerySet[Version]:
    return dataset.versions.all() if user.provides_for(dataset.provider_id) else dataset.versions.filter(on_sale=True)


def visible_uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(provided_by(user, "dataset__provider")).select_related("dataset", "version")


def with_first_uploads(user: User, datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    """For a list, so that `first_upload` needs no query for each row."""
    uploads = Upload.objects.filter(provided_by(user, "dataset__provider"), mode=Upload.Mode.FIRST)
    return datasets.prefetch_related(Prefetch("uploads", uploads.defer("proposal", "profile", "schema_json")))


def first_upload(user: User, dataset: Dataset) -> Upload:
    """It holds a draft's proposal, profile, notes and error."""
    require_provider_of(user, dataset.provider_id)
    return next(upload for upload in dataset.uploads.all() if upload.mode == Upload.Mode.FIRST)


def room_for(user: User, dataset: Dataset) -> Room:
    return largest_order(dataset.ledger, dataset.limits, user.organisation if user.is_buyer else None)


def budget_summary(user: User, dataset: Dataset) -> BudgetSummary:
    return budget_for(dataset, user.organisation if user.is_buyer else None)


def budget_for(dataset: Dataset, buyer: Organisation | None = None) -> BudgetSummary:
    """While no order is taken, the largest is 0."""
    budget = summarise(dataset.ledger, dataset.limits, buyer)
    stop = stop_of(dataset) or ("buyer_suspended" if hasattr(buyer, "suspension") else None)
    return replace(budget, largest_order_epsilon=Decimal(0), limit=stop) if stop else budget


def budget_of(user: User, dataset: Dataset) -> dict[str, Any]:
    """A ledger's id would show a buyer which data sets are about the same people."""
    budget = asdict(budget_summary(user, dataset)) | {"dataset": dataset.pk, "title": dataset.title}
    budget |= {"frozen": hasattr(dataset, "freeze"), "pace": dataset.pace}
    if dataset.provider.peer or not (user.is_admin or user.provides_for(dataset.provider_id)):
        del budget["ledger"]
    return budget


def _datasets() -> QuerySet[Dataset]:
    return Dataset.objects.select_related("provider__peer", "ledger", "latest", "allowance")
