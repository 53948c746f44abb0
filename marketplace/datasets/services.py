"""What a provider does with a data set."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider, require_provider_of
from marketplace.datasets import changes, raw, repeats
from marketplace.datasets.models import Dataset, Erasure, Upload, Version
from marketplace.datasets.offer import apply_offer
from marketplace.datasets.places import delete_places, receiving_places
from marketplace.datasets.queries import catalogue, first_upload
from marketplace.errors import Conflict
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger import caps, spending
from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import own_ledgers
from marketplace.oversight import audit
from mechanisms.data.schema import Schema
from mechanisms.errors import InputError
from mechanisms.listing import ListingCost, listing_cost

GivenSchema = Schema | str | Mapping[str, Any]


def upload(
    by: User,
    file: File,
    *,
    title: str,
    schema: GivenSchema | None = None,
    schema_from: UUID | str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    towers: File | None = None,
    places: File | None = None,
    epsilon_cap: object = None,
    delta: object = None,
    ledger: UUID | str | None = None,
    fresh_budget: bool = False,
    review_first: bool = False,
    **offer: object,
) -> Dataset:
    """With a schema, the data set goes on to be listed. Without one, or with `review_first`, it waits as a draft."""
    dataset = Dataset(provider=require_provider(by))
    apply_offer(dataset, {"title": title, **offer})
    confirmed = None if schema is None else _parse(schema)
    if model := _to_adopt(schema_from, schema):
        confirmed = model.schema
        if ledger is None and delta is None and not model.ledger.delta:
            delta = 0
    first = Upload(dataset=dataset, by=by, mode=Upload.Mode.FIRST)
    first.pick(encoding, sheet)
    with receiving_places(dataset, places), raw.receiving(first, file, towers, confirmed):
        digest = raw.fingerprint(first)
        with transaction.atomic():
            dataset.ledger = _ledger_for(by, ledger, epsilon_cap, delta)
            if not fresh_budget:
                repeats.refuse_second_budget(first, digest)
            if model:
                _check_currency(dataset.ledger, model)
            dataset.save()
            first.save()
            repeats.remember(first, digest)
            if confirmed and review_first:
                _set_schema(first, confirmed)
                jobs.enqueue(Job.Task.PROFILE, first.pk)
            elif confirmed:
                _start_listing(dataset, first, confirmed)
            else:
                jobs.enqueue(Job.Task.PROPOSE, first.pk)
    return dataset


def cost_of_listing(dataset: Dataset, schema: Schema) -> ListingCost:
    return listing_cost(schema, dataset.ledger.terms, dataset.ledger.cap)


def review(by: User, dataset: Dataset, schema: GivenSchema) -> None:
    """Have a worker profile the file under `schema`, at no charge. A failed data set becomes a draft again."""
    first, chosen = _checked_draft(by, dataset, schema)
    with transaction.atomic():
        _leave_draft(dataset, first, Dataset.Status.DRAFT)
        _set_schema(first, chosen)
        jobs.enqueue(Job.Task.PROFILE, first.pk)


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
        jobs.enqueue(Job.Task.PROFILE if keeps_schema else Job.Task.PROPOSE, first.pk)


def confirm(by: User, dataset: Dataset, schema: GivenSchema) -> None:
    """List a draft, or try a failed data set again on the same ledger."""
    first, confirmed = _checked_draft(by, dataset, schema)
    with transaction.atomic():
        _start_listing(dataset, first, confirmed)


@transaction.atomic
def discard(by: User, dataset: Dataset) -> None:
    """Delete a draft or a failed data set, with its file. Its ledger stays."""
    first = first_upload(by, dataset)
    _leave_draft(dataset, first, Dataset.Status.FAILED)
    repeats.forget_unless_charged(first)
    Dataset.objects.filter(pk=dataset.pk).delete()
    transaction.on_commit(lambda: raw.delete_file(first))
    transaction.on_commit(lambda: raw.delete_towers(first))
    transaction.on_commit(lambda: delete_places(dataset))
    transaction.on_commit(lambda: raw.delete_partitions(first))


def update_offer(by: User, dataset: Dataset, **offer: object) -> None:
    """Orders already placed keep their price and licence."""
    require_provider_of(by, dataset.provider_id)
    dataset.save(update_fields=apply_offer(dataset, offer))
    if dataset.latest_id:
        audit.record(by, "changed a listing's terms", dataset)


def add_version(
    by: User,
    dataset: Dataset,
    file: File,
    mode: str,
    period_end: str | None = None,
    towers: File | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    fresh_budget: bool = False,
) -> Upload:
    """Uploads become versions one at a time, in the order in which they came."""
    require_provider_of(by, dataset.provider_id)
    if mode not in (Upload.Mode.APPEND, Upload.Mode.REPLACE):
        raise InputError('mode must be "append" or "replace".', "mode")
    schema = _to_build_on(dataset).reading_schema.extended_until(period_end)
    later = Upload(dataset=dataset, by=by, mode=mode, period_end=period_end or "")
    later.pick(encoding, sheet)
    with raw.receiving(later, file, towers, schema):
        digest = raw.fingerprint(later)
        with transaction.atomic():
            if not fresh_budget:
                repeats.refuse_second_budget(later, digest)
            lock(dataset)
            _to_build_on(dataset)
            later.save()
            repeats.remember(later, digest)
            changes.start_next(dataset)
    return later


def lock(dataset: Dataset) -> None:
    dataset.refresh_from_db(from_queryset=Dataset.objects.select_for_update(no_key=True))


def require_raw_data(dataset: Dataset) -> Version:
    """The latest version."""
    if dataset.latest is None:
        raise Conflict("This data set was never listed. Discard it, to delete its file.")
    if dataset.erasures.filter(everything=True).exclude(status=Erasure.Status.FAILED).exists():
        raise Conflict("All of this data set's raw data is erased already, or is about to be.")
    return dataset.latest


def _to_build_on(dataset: Dataset) -> Version:
    if dataset.latest is None or dataset.status == Dataset.Status.WITHDRAWN:
        raise Conflict("Only a listed or paused data set takes a new version.")
    return dataset.latest


def _parse(schema: GivenSchema) -> Schema:
    return schema if isinstance(schema, Schema) else Schema.parse(schema)


def _to_adopt(listed: UUID | str | None, own_schema: GivenSchema | None) -> Dataset | None:
    if listed is None:
        return None
    if own_schema is not None:
        raise InputError("A data set has one schema. Give your own or adopt a listing's, not both.", "schema_from")
    try:
        return catalogue().get(pk=listed)
    except (Dataset.DoesNotExist, ValidationError):
        raise InputError("schema_from names nothing that is listed. Check the catalogue.", "schema_from") from None


def _check_currency(ledger: Ledger, model: Dataset) -> None:
    if ledger.terms.currency != model.ledger.terms.currency:
        needed = "above 0" if model.ledger.delta else "of 0"
        raise InputError(f'To be joined with "{model}", a data set needs a ledger with a δ {needed}.', "delta")


def _ledger_for(by: User, shared: UUID | str | None, epsilon_cap: object, delta: object) -> Ledger:
    if shared is None:
        if epsilon_cap is None:
            raise InputError("Give an epsilon_cap, or the ledger of a data set about the same people.", "epsilon_cap")
        return caps.open_ledger(by, epsilon_cap, delta)
    if epsilon_cap is not None or delta is not None:
        raise InputError("A shared ledger has its own cap. Leave out epsilon_cap and delta.", "ledger")
    try:
        return own_ledgers(by).get(pk=shared)
    except (Ledger.DoesNotExist, ValidationError):
        raise InputError("Your organisation has no such ledger. Choose one of its own.", "ledger") from None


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
    first, schema = _unlisted_upload(by, dataset), _parse(given)
    raw.check_upload(first, schema)
    return first, schema


def _leave_draft(dataset: Dataset, first: Upload, status: Dataset.Status) -> None:
    jobs.withdraw(first.pk)
    Upload.objects.filter(pk=first.pk).update(progress=None)
    editable = Dataset.objects.filter(pk=dataset.pk, status__in=[Dataset.Status.DRAFT, Dataset.Status.FAILED])
    if not editable.update(status=status):
        raise Conflict("This data set's schema is already confirmed.")
    dataset.refresh_from_db()


def _set_schema(first: Upload, schema: Schema, cap_units: int = 0) -> None:
    Upload.objects.filter(pk=first.pk).update(
        schema_json=schema.to_dict(), cap_units=cap_units, profile=None, error="", status=Upload.Status.PENDING
    )


def _start_listing(dataset: Dataset, first: Upload, schema: Schema) -> None:
    cap_units, cost = dataset.ledger.cap_units, cost_of_listing(dataset, schema)
    spending.check_room_for_listing(dataset.ledger, cost.budget, cost.searches)
    _leave_draft(dataset, first, Dataset.Status.INGESTING)
    _set_schema(first, schema, cap_units)
    Dataset.objects.filter(pk=dataset.pk).update(listing_charge=None)
    jobs.enqueue(Job.Task.LIST, first.pk)
