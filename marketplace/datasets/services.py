"""Taking in a provider's files, as a new data set or a later version, and changing its offer."""

from collections.abc import Callable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider, require_provider_of
from marketplace.core.errors import Conflict
from marketplace.datasets import changes, describing, drafts, ground, intake, raw, repeats, sources
from marketplace.datasets.models import EVERY_CONCERN, Dataset, Upload, Version
from marketplace.datasets.offer import apply_offer, terms_of
from marketplace.datasets.queries import catalogue
from marketplace.jobs import tentative
from marketplace.ledger import allowances, caps
from marketplace.ledger.models import Ledger
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.versions.widening import Domains
from mechanisms.schema.model import Schema


def upload(
    by: User,
    file: File,
    *,
    title: str,
    schema: drafts.GivenSchema | None = None,
    schema_from: UUID | str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    towers: File | None = None,
    public_towers: bool = False,
    places: File | None = None,
    outline: File | None = None,
    epsilon_cap: object = None,
    delta: object = None,
    ledger: UUID | str | None = None,
    fresh_budget: bool = False,
    review_first: bool = False,
    versions: int | None = None,
    along: Callable[[Dataset], None] | None = None,
    **offer: object,
) -> Dataset:
    """With a schema, the data set goes on to be listed. Without one, or with `review_first`, it waits as a draft.

    What `along` writes commits with the data set, or not at all.
    """
    dataset = Dataset(provider=require_provider(by))
    apply_offer(dataset, {"title": title, **offer})
    confirmed = None if schema is None else drafts.as_schema(schema)
    if model := _to_adopt(schema_from, schema):
        confirmed = model.schema
        if ledger is None and delta is None and not model.ledger.delta:
            delta = 0
    first = Upload(dataset=dataset, by=by, mode=Upload.Mode.FIRST, fresh_budget=fresh_budget)
    first.versions_planned = versions
    first.pick(encoding, sheet)
    with tentative.writing(*raw.folders_of(first.pk), *ground.folders_of(dataset)) as keep:
        raw.receive(first, file, towers)
        ground.receive(first, places, outline, public_towers, confirmed)
        if confirmed:
            intake.check_first(first, confirmed, review_first)
        digest = sources.fingerprint(first)
        with transaction.atomic():
            if along:
                along(dataset)
            keep()
            dataset.ledger = _ledger_for(by, ledger, epsilon_cap, delta)
            if versions is not None:
                allowances.plan(dataset.ledger, None, versions)  # now, since listing would only leave it unpaced
            if not fresh_budget:
                repeats.refuse_second_budget(first, digest)
            if model:
                _check_currency(dataset.ledger, model)
            dataset.save()
            first.save()
            repeats.remember(first, digest)
            drafts.begin(first, confirmed, review_first)
    return dataset


@transaction.atomic
def update_offer(by: User, dataset: Dataset, columns: object = None, **offer: object) -> None:
    """Orders already placed keep their price and licence. `columns` has a description and a unit by column's name."""
    require_provider_of(by, dataset.provider_id)
    dataset.lock()
    before = terms_of(dataset)
    described = [] if columns is None else describing.apply_column_notes(dataset, columns)
    dataset.save(update_fields=[*apply_offer(dataset, offer), *described])
    if described:
        action_log.record(by, "described a listing's columns", dataset)
    if dataset.latest_id and offer:
        action_log.record(by, "changed a listing's terms", dataset, action_log.changes(before, terms_of(dataset)))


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
    domains: Domains | None = None,
    only_new: bool = False,
    accept: bool = False,
    review_first: bool = False,
    public_towers: bool = False,
    along: Callable[[Upload], None] | None = None,
) -> Upload:
    """Uploads become versions one at a time, in the order in which they came. One that would be wrong is held."""
    require_provider_of(by, dataset.provider_id)
    check_mode(mode, only_new)
    base, last = to_build_on(dataset), dataset.last_file
    later = Upload(dataset=dataset, by=by, mode=mode, only_new=only_new, encoding=last.encoding, sheet=last.sheet)
    later.fresh_budget, later.review_first, later.accepted = fresh_budget, review_first, [EVERY_CONCERN] * accept
    schema = later.widen(base, domains, period_end)
    later.pick(encoding, sheet)
    with tentative.writing(*raw.folders_of(later.pk)) as keep:
        raw.receive(later, file, towers)
        later.public_towers = public_towers and bool(ground.require_towers(later))
        intake.check_later(later, schema)
        digest = sources.fingerprint(later)
        with transaction.atomic():
            if along:
                along(later)
            keep()
            if not fresh_budget:
                repeats.refuse_second_budget(later, digest)
            dataset.lock()
            repeats.refuse_same_rows(later, digest, to_build_on(dataset))
            later.save()
            repeats.remember(later, digest)
            changes.start_next(dataset)
    return later


def check_disk(source: Source, schema: Schema | None, dataset: Dataset | None, mode: str = "") -> int:
    """Refuse a file on the node that there is no room for, before it is copied. Gives the bytes that it needs."""
    base = to_build_on(dataset) if dataset else None
    return raw.check_disk(source, base.reading_schema if base else schema, base, mode)


def sheets_of(by: User, upload: Upload, picked: str = "") -> list[str]:
    """What its `sheet` can be. A zip's workbook that is `picked` gives way to its own sheets."""
    require_provider_of(by, upload.dataset.provider_id)
    return raw.sheets_of(upload, picked) if upload.file_key else []


def check_mode(mode: str, only_new: bool) -> None:
    if mode not in (Upload.Mode.APPEND, Upload.Mode.REPLACE):
        raise InputError('mode must be "append" or "replace".', "mode")
    if only_new and mode != Upload.Mode.APPEND:
        raise InputError('only_new needs the mode "append".', "only_new")


def require_raw_data(dataset: Dataset) -> Version:
    """The latest version."""
    if dataset.latest is None:
        raise Conflict("This data set was never listed. Discard it, to delete its file.")
    if dataset.is_erased:
        raise Conflict("All of this data set's raw data is erased already, or is about to be.")
    return dataset.latest


def to_build_on(dataset: Dataset) -> Version:
    if dataset.latest is None or dataset.status == Dataset.Status.WITHDRAWN:
        raise Conflict("Only a listed or paused data set takes a new version.")
    return dataset.latest


def _to_adopt(listed: UUID | str | None, own_schema: drafts.GivenSchema | None) -> Dataset | None:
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
    return repeats.own_ledger(by, shared)
