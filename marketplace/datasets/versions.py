"""What a provider does with versions once a file is in: go on or give up, widen domains, and take one off sale."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets import changes, raw, repeats
from marketplace.datasets.models import Dataset, Upload, Version
from marketplace.datasets.services import check_mode, to_build_on
from marketplace.jobs import tentative
from mechanisms.errors import InputError
from mechanisms.ingest.versions.widening import Domains


@transaction.atomic
def resume(
    by: User,
    upload: Upload,
    *,
    mode: str | None = None,
    period_end: str | None = None,
    domains: Domains | None = None,
    only_new: bool | None = None,
    accept: bool | Sequence[str] = False,
    fresh_budget: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    review_first: bool = False,
) -> None:
    """Try a held version again, with the same file. `accept` is for all of its review's concerns, or those named."""
    _lock_held(by, upload)
    base = to_build_on(upload.dataset)
    upload.mode = mode or upload.mode
    upload.only_new = upload.only_new and upload.mode == Upload.Mode.APPEND if only_new is None else only_new
    check_mode(upload.mode, upload.only_new)
    upload.pick(encoding, sheet)
    schema = upload.widen(base, domains, period_end)
    if encoding or sheet is not None:  # now, since a worker's refusal would cost the file
        raw.check_upload(upload, schema)
    repeats.refuse_same_rows(upload, repeats.digest_of(upload), base)
    raised = [concern.key for concern in upload.concerns]
    upload.accepted += raised if accept is True else [key for key in raised if key in (accept or ())]
    upload.fresh_budget |= fresh_budget
    upload.review_first, upload.status, upload.error, upload.review = review_first, Upload.Status.PENDING, "", None
    upload.save()
    changes.start_next(upload.dataset)


@transaction.atomic
def discard(by: User, upload: Upload) -> None:
    """Give up a held version, and delete its file."""
    _lock_held(by, upload)
    give_up(Upload.objects.filter(pk=upload.pk), "This version was discarded, and its file deleted.")


@transaction.atomic
def widen(by: User, dataset: Dataset, domains: Domains | None = None, period_end: str | None = None) -> Upload:
    """A new version of the same rows. What it declares is public, and outside the guarantee."""
    require_provider_of(by, dataset.provider_id)
    dataset.lock()
    base = to_build_on(dataset)
    widening = Upload(dataset=dataset, by=by, mode=Upload.Mode.WIDEN)
    if widening.widen(base, domains, period_end).fields == base.reading_schema.fields:
        raise InputError("Nothing would be wider. Give a new category, a lower minimum or a higher maximum.", "domains")
    widening.save()
    changes.start_next(dataset)
    return widening


@transaction.atomic
def set_on_sale(by: User, dataset: Dataset, number: int, on_sale: bool) -> Version:
    """Orders already placed go on, and buyers keep what they bought. The newest on sale is the one built on."""
    require_provider_of(by, dataset.provider_id)
    dataset.lock()
    to_build_on(dataset)
    if not (version := next((each for each in dataset.versions.defer("words") if each.number == number), None)):
        raise NotFound("This data set has no such version.")
    if version.on_sale != on_sale:
        version.on_sale = on_sale
        dataset.versions.filter(pk=version.pk).update(on_sale=on_sale)
        if not (newest := dataset.versions.filter(on_sale=True).first()):
            raise Conflict("This is the only version on sale. Pause the listing, or first replace its rows.")
        dataset.make_latest(newest)
        action = f"put version {number} on sale" if on_sale else f"took version {number} off sale"
        action_log.record(by, action, dataset)
    return version


def still_selling(version: Version) -> list[int]:
    """The numbers of the versions on sale that were built on this one."""
    later = version.dataset.versions.filter(on_sale=True, number__gt=version.number).order_by("number")
    return [each.number for each in later if version.pk in each.lineage()]


def give_up(uploads: QuerySet[Upload], cause: str) -> None:
    """Fail versions that no worker is reading. The review and the sketch come from the file, so they go too."""
    for upload in uploads:
        Upload.objects.filter(pk=upload.pk).update(status=Upload.Status.FAILED, error=cause, review=None)
        repeats.forget_unless_charged(upload)
        tentative.discard(*raw.folders_of(upload.pk))


def _lock_held(by: User, upload: Upload) -> None:
    require_provider_of(by, upload.dataset.provider_id)
    upload.dataset.lock()
    upload.refresh_from_db()
    if not upload.is_held:
        raise Conflict("This upload is not waiting at its review. To try it again, send its file again.")
