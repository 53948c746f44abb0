"""A file that an organisation uploaded before does not quietly get a second budget, or count its people twice."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Q

from marketplace.accounts.models import Organisation, User
from marketplace.datasets.models import Dataset, Fingerprint, Upload, Version
from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import own_ledgers
from mechanisms.errors import InputError


def refuse_second_budget(upload: Upload, digest: str) -> None:
    """Call it in the transaction that remembers the file, so that of two uploads at once, one sees the other."""
    dataset = upload.dataset
    lock_provider(dataset.provider)
    in_use = Q(upload__mode=Upload.Mode.FIRST) | Q(upload__status__in=[Upload.Status.PENDING, Upload.Status.LISTED])
    same = Fingerprint.objects.filter(in_use | ~Q(charged_as=""), ledger__owner=dataset.provider, digest=digest)
    same = same.exclude(upload=upload.pk)
    earlier = same.order_by("created_at").first()
    if earlier and not same.filter(ledger=dataset.ledger).exists():
        raise RepeatedFile(upload, earlier)


def refuse_superseded(draft: Upload) -> None:
    """A restore can bring back a draft whose file has since been listed on another ledger."""
    for own in Fingerprint.objects.filter(upload=draft):
        since = Fingerprint.objects.filter(digest=own.digest, upload=None, created_at__gt=own.created_at)
        if other := since.exclude(ledger=own.ledger_id).first():
            raise InputError(
                f'This file has since been charged to another ledger, as "{other.charged_as}". '
                f"Discard this draft, and upload the file on that ledger ({other.ledger_id})."
            )


def refuse_same_rows(upload: Upload, digest: str, base: Version) -> None:
    """For an append with no person column, where a row sent twice would be one person with twice the influence."""
    if upload.mode != Upload.Mode.APPEND or upload.only_new or base.reading_schema.person:
        return
    held = upload.dataset.uploads.filter(Q(status=Upload.Status.PENDING) | Q(version__in=base.lineage()))
    sheets = Fingerprint.objects.filter(upload__in=held, digest=digest).values_list("upload__sheet", flat=True)
    wanted = upload.sheet.strip().casefold()
    if any(not (sheet and wanted) or sheet.strip().casefold() == wanted for sheet in sheets):
        raise InputError(
            "This data set already has this file's rows, and with no person column each would count twice. "
            'Append only the new rows (only_new), or use the mode "replace".',
            "file",
        )


class RepeatedFile(InputError):
    """Its own class, so that a form can offer the fresh budget only once it is needed."""

    def __init__(self, upload: Upload, earlier: Fingerprint) -> None:
        name = f'"{earlier.upload.dataset}"' if earlier.upload else f'"{earlier.charged_as}", which was discarded'
        self.cause = (
            f"Your organisation uploaded this file before, for {name}. "
            "A second budget would weaken its people's guarantee."
        )
        if upload.mode == Upload.Mode.FIRST:
            way_out, field = "Share that data set's ledger", "ledger"
        else:
            way_out, field = "Add it to a data set on that ledger", "file"
        consent = "or ask for a fresh budget (fresh_budget)"
        super().__init__(f"{self.cause} {way_out} ({earlier.ledger_id}), {consent}.", field)


def own_ledger(by: User, ledger: UUID | str) -> Ledger:
    try:
        return own_ledgers(by).get(pk=ledger)
    except (Ledger.DoesNotExist, ValidationError):
        raise InputError("Your organisation has no such ledger. Choose one of its own.", "ledger") from None


def choose_budget(by: User, first: Upload, ledger: UUID | str | None, fresh_budget: bool) -> None:
    """Move a draft to the ledger of its people, or let it keep its own all the same. Call it with the draft locked."""
    if fresh_budget:
        Upload.objects.filter(pk=first.pk).update(fresh_budget=True)
    if ledger is None or (shared := own_ledger(by, ledger)) == first.dataset.ledger:
        return
    if Fingerprint.objects.filter(upload=first).exclude(charged_as="").exists():
        raise InputError("A try at listing this file was charged to its ledger, so it must stay there.", "ledger")
    Dataset.objects.filter(pk=first.dataset_id).update(ledger=shared)
    Fingerprint.objects.filter(upload=first).update(ledger=shared)


def lock_provider(provider: Organisation) -> None:
    Organisation.objects.select_for_update(no_key=True).get(pk=provider.pk)


def remember(upload: Upload, digest: str) -> None:
    Fingerprint.objects.create(upload=upload, ledger=upload.dataset.ledger, digest=digest)


def digest_of(upload: Upload) -> str:
    return Fingerprint.objects.filter(upload=upload).values_list("digest", flat=True).first() or ""


def remember_for_good(upload: Upload) -> None:
    """Once budget is spent on a file, discarding its data set does not make it new."""
    Fingerprint.objects.filter(upload=upload).update(charged_as=upload.dataset.title)


def forget_unless_charged(upload: Upload) -> None:
    Fingerprint.objects.filter(upload=upload, charged_as="").delete()
