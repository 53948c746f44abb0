"""A draft, from its first reading until it is listed or discarded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.core.files import File
from django.db import transaction

from marketplace.accounts.models import User
from marketplace.core.errors import Conflict
from marketplace.datasets import ground, raw, repeats
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.queries import first_upload
from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.ledger import spending
from mechanisms.errors import InputError
from mechanisms.listing.measuring import ListingCost, listing_cost
from mechanisms.schema.model import Schema

GivenSchema = Schema | str | Mapping[str, Any]
_MAX_SCHEMA_BYTES = 10 * 2**20


@dataclass(frozen=True)
class Estimate:
    """What listing under a schema would cost."""

    units: int
    epsilon: Decimal
    share: float
    people_needed: dict[str, int]
    """For each undeclared column, to have a category or its bounds found."""


def estimate(dataset: Dataset, schema: Schema, people: int = 0) -> Estimate:
    """The most that it can cost, unless the people are known. Refuses a schema that the ledger's δ cannot list."""
    ledger, cost = dataset.ledger, cost_of_listing(dataset, schema, people)
    units, needed = cost.budget.units, {field.name: cost.people_needed(field) for field in schema.undeclared}
    return Estimate(units, ledger.terms.epsilon_spent(units), units / ledger.cap_units, needed)


def cost_of_listing(dataset: Dataset, schema: Schema, people: float) -> ListingCost:
    return listing_cost(schema, dataset.ledger.terms, dataset.ledger.cap, people)


def begin(first: Upload, schema: Schema | None, review_first: bool) -> None:
    """Queue a new data set's first job. Call it in the transaction that saves the upload."""
    if schema is None:
        jobs.enqueue(Job.Task.PROPOSE, first.pk, first.dataset.provider)
    elif review_first:
        _start_profile(first, schema)
    else:
        _start_listing(first.dataset, first, schema)


def review(by: User, dataset: Dataset, schema: GivenSchema) -> Estimate:
    """Have a worker profile the file under `schema`, at no charge. A failed data set becomes a draft again."""
    first, chosen = _checked_draft(by, dataset, schema)
    cost = estimate(dataset, chosen)
    with transaction.atomic():
        _leave_draft(dataset, first, Dataset.Status.DRAFT)
        _start_profile(first, chosen)
    return cost


def reread(by: User, dataset: Dataset, encoding: str | None = None, sheet: str | None = None) -> None:
    """Read a draft's file with another encoding or sheet. Its schema stays if the header still fits it."""
    first = _unlisted_upload(by, dataset)
    first.pick(encoding, sheet)
    changes: dict[str, Any] = {"profile": None, "error": "", "status": Upload.Status.PENDING}
    if not (keeps_schema := _header_fits(first)):
        changes |= {"proposal": None, "schema_json": None}
    with transaction.atomic():
        _leave_draft(dataset, first, Dataset.Status.DRAFT)
        Upload.objects.filter(pk=first.pk).update(encoding=first.encoding, sheet=first.sheet, **changes)
        jobs.enqueue(Job.Task.PROFILE if keeps_schema else Job.Task.PROPOSE, first.pk, first.dataset.provider)


def confirm(
    by: User, dataset: Dataset, schema: GivenSchema, ledger: UUID | str | None = None, fresh_budget: bool = False
) -> None:
    """List a draft, or try a failed data set again. `ledger` and `fresh_budget` are as for `choose_budget`."""
    first, confirmed = _checked_draft(by, dataset, schema)
    with transaction.atomic():
        if ledger or fresh_budget:
            _choose_budget(by, dataset, first, ledger, fresh_budget)
        repeats.refuse_superseded(first)
        _start_listing(dataset, first, confirmed)


@transaction.atomic
def choose_budget(by: User, dataset: Dataset, ledger: UUID | str | None = None, fresh_budget: bool = False) -> None:
    """For people who are on another ledger: share it, or ask for a fresh budget. It is then reviewed again."""
    first = _unlisted_upload(by, dataset)
    _choose_budget(by, dataset, first, ledger, fresh_budget)
    _start_profile(first, first.schema)


@transaction.atomic
def discard(by: User, dataset: Dataset) -> None:
    """Delete a draft or a failed data set, with its file. Its ledger stays."""
    first = first_upload(by, dataset)
    _leave_draft(dataset, first, Dataset.Status.FAILED)
    repeats.forget_unless_charged(first)
    Dataset.objects.filter(pk=dataset.pk).delete()
    tentative.discard(*raw.folders_of(first.pk), *ground.folders_of(dataset))


def as_schema(schema: GivenSchema) -> Schema:
    return schema if isinstance(schema, Schema) else Schema.parse(schema)


def read_uploaded_schema(file: File) -> Schema:
    if file.size > _MAX_SCHEMA_BYTES:
        raise InputError("This is too large to be a schema. Choose a JSON file of at most 10 MiB.", "schema")
    return Schema.parse(file.read())


def _choose_budget(by: User, dataset: Dataset, first: Upload, ledger: UUID | str | None, fresh_budget: bool) -> None:
    _leave_draft(dataset, first, Dataset.Status.DRAFT)
    repeats.choose_budget(by, first, ledger, fresh_budget)
    dataset.refresh_from_db()


def _unlisted_upload(by: User, dataset: Dataset) -> Upload:
    first = first_upload(by, dataset)
    if first.status == Upload.Status.LISTED:
        raise Conflict("This data set is already listed.")
    return first


def _header_fits(first: Upload) -> bool:
    if first.schema_json is None:
        return False
    try:
        # Where it cannot be checked now, a schema that came with the file stays, and a detected one is made anew.
        return raw.check_upload(first, first.schema) or first.proposal is None
    except InputError as error:
        if error.field != "schema":
            raise
        return False


def _checked_draft(by: User, dataset: Dataset, given: GivenSchema) -> tuple[Upload, Schema]:
    first, schema = _unlisted_upload(by, dataset), as_schema(given)
    raw.check_upload(first, schema)
    return first, schema


def _leave_draft(dataset: Dataset, first: Upload, status: Dataset.Status) -> None:
    jobs.withdraw(first.pk)
    Upload.objects.filter(pk=first.pk).update(progress=None, same_people=None)
    editable = Dataset.objects.filter(pk=dataset.pk, status__in=Dataset.EDITABLE)
    if not editable.update(status=status):
        raise Conflict("This data set's schema is already confirmed.")
    dataset.refresh_from_db()


def _set_schema(first: Upload, schema: Schema, cap_units: int = 0) -> None:
    Upload.objects.filter(pk=first.pk).update(
        schema_json=schema.to_dict(), cap_units=cap_units, profile=None, error="", status=Upload.Status.PENDING
    )


def _start_listing(dataset: Dataset, first: Upload, schema: Schema) -> None:
    cap_units, cheapest = dataset.ledger.cap_units, cost_of_listing(dataset, schema, math.inf)
    spending.check_room_for_listing(dataset.ledger, cheapest.budget, cheapest.searches)
    _leave_draft(dataset, first, Dataset.Status.INGESTING)
    _set_schema(first, schema, cap_units)
    Dataset.objects.filter(pk=dataset.pk).update(listing_charge=None, domains_charge=None)
    jobs.enqueue(Job.Task.LIST, first.pk, first.dataset.provider)


def _start_profile(first: Upload, schema: Schema) -> None:
    _set_schema(first, schema)
    jobs.enqueue(Job.Task.PROFILE, first.pk, first.dataset.provider)
