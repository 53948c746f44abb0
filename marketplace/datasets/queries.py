"""Who may see what of a data set."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet, prefetch_related_objects

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import NOTHING, provided_by, require_provider_of
from marketplace.core.prepared import Rows, prepared
from marketplace.datasets.guards import STOPPED
from marketplace.datasets.models import Dataset, Upload, Version
from marketplace.ledger.queries import BudgetSummary, Stop, summarise
from marketplace.ledger.room import Room
from marketplace.ledger.spending import largest_order


def listings() -> QuerySet[Dataset]:
    """With those that an admin has stopped, so that their pages and orders can say so."""
    return _datasets().filter(status=Dataset.Status.LISTED)


@prepared
def listing(pk: UUID) -> QuerySet[Dataset]:
    return listings().filter(pk=pk).order_by()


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
    return _visible_to(_provider_of(user))


def visible_dataset(user: User, pk: UUID) -> Dataset | None:
    return _one_visible_to(_provider_of(user), pk).first()


def catalogue_and_own(user: User) -> Rows[Dataset]:
    return _on_sale_or_of(_provider_of(user))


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


def load_first_uploads(user: User, datasets: Iterable[Dataset]) -> None:
    """For a list, so that `first_upload` needs no query for each row."""
    if own := [dataset for dataset in datasets if user.provides_for(dataset.provider_id)]:
        uploads = Upload.objects.filter(mode=Upload.Mode.FIRST).defer("proposal", "profile", "schema_json")
        prefetch_related_objects(own, Prefetch("uploads", uploads))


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


def _provider_of(user: User) -> UUID | None:
    return user.membership.organisation_id if user.is_provider else None


def _of(provider: UUID | None) -> Q:
    return NOTHING if provider is None else Q(provider=provider)


def _visible_to(provider: UUID | None) -> QuerySet[Dataset]:
    # Given this as an OR, SQLite gathers every listing and sorts them all for each page.
    return _datasets().exclude(~Q(status=Dataset.Status.LISTED) & ~_of(provider))


@prepared
def _one_visible_to(provider: UUID | None, pk: UUID) -> QuerySet[Dataset]:
    return with_stops(_visible_to(provider)).filter(pk=pk).order_by()


@prepared
def _on_sale_or_of(provider: UUID | None) -> QuerySet[Dataset]:
    return with_stops(_visible_to(provider)).exclude(STOPPED & ~_of(provider))
