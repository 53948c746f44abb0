"""After a restore: finding what the database has forgotten, and putting it back from the receipts."""

from collections.abc import Iterator
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.care import retiring
from marketplace.care.erasure import keep_receipt
from marketplace.datasets import changes, pacing
from marketplace.datasets.models import Dataset, Erasure, Fingerprint, Upload
from marketplace.jobs import services as jobs
from marketplace.ledger import caps, receipts, spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Entry, Ledger
from marketplace.ledger.receipts import Receipt
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order, Retirement
from mechanisms.privacy.budget import Terms


def complete_receipts() -> None:
    """Write those that a crash just after a commit left out."""
    kept = {pk for ledger in receipts.ledgers() for pk in receipts.keys(ledger)}
    for pk in set(Entry.objects.filter(kind__in=receipts.KINDS_OF_ENTRY).values_list("pk", flat=True)) - kept:
        receipts.keep_entry(Entry.objects.get(pk=pk))
    for erasure in Erasure.objects.all():
        if erasure.pk not in kept:
            keep_receipt(erasure)
    for retirement in Retirement.objects.all():
        if retirement.pk not in kept:
            retiring.keep_receipt(retirement)


def problems() -> Iterator[str]:
    """One for each ledger that sells nothing until `recharge`."""
    for ledger, lost in _lost(has_provider=True):
        yield f"Ledger {ledger}: the database has lost {_counted(lost)}. To resume sales, run stoa verify --recharge."


def beyond_repair() -> Iterator[str]:
    """Spending that has no ledger to go back to."""
    for ledger, lost in _lost(has_provider=False):
        if units := sum(receipt.units for receipt in lost if receipt.kind == "charge"):
            titles = ", ".join(sorted({f'"{title}"' for receipt in lost for title in receipt.fingerprints.values()}))
            spent = Terms(lost[0].delta).epsilon_spent(units).normalize()
            yield f"Ledger {ledger} spent ε = {spent:f} on {titles}, but the database does not know its provider."


def recharge() -> list[str]:
    """One sentence for each thing done. A row takes its receipt's id, so nothing can be put back twice."""
    _seal_unfinished_journals()
    return [line for ledger, lost in _lost(has_provider=True) for line in _bring_up_to_date(ledger, lost)]


def _seal_unfinished_journals() -> None:
    """The work that the backup shows as half done may have been published since."""
    listings = Dataset.objects.filter(status=Dataset.Status.INGESTING)
    is_of_a_listing = Q(pk__in=listings.values("listing_charge")) | Q(pk__in=listings.values("domains_charge"))
    is_of_an_order = Q(settles__in=Order.objects.filter(status=Order.Status.RUNNING).values("budget_hold"))
    for charge in Entry.objects.filter(is_of_a_listing | is_of_an_order, kind=Entry.Kind.CHARGE):
        DatabaseJournal(charge).seal()


def _lost(has_provider: bool) -> Iterator[tuple[UUID, list[Receipt]]]:
    for ledger in receipts.ledgers():
        if (lost := receipts.lost(ledger)) and Organisation.objects.filter(pk=lost[0].owner).exists() == has_provider:
            yield ledger, lost


@transaction.atomic
def _bring_up_to_date(pk: UUID, lost: list[Receipt]) -> list[str]:
    unopened = {"epsilon_cap": Decimal(0), "highest_epsilon_cap": Decimal(0), "cap_units": 1}  # until `caps.restore`
    ledger, _ = Ledger.objects.select_for_update(no_key=True).get_or_create(
        pk=pk, defaults={"owner_id": lost[-1].owner, "delta": lost[-1].delta, **unopened}
    )
    # Again, under the lock. Reading the files here too could outlast the limit on an idle transaction.
    known = set(ledger.entries.values_list("pk", flat=True))
    known.update(*(ledger.datasets.values_list(rows, flat=True) for rows in ("erasures", "retirements")))
    if not (lost := [receipt for receipt in lost if receipt.id not in known]):
        return []
    done = [f"Ledger {pk}: put back {_counted(lost)}."]
    for receipt in lost:
        if receipt.kind == "charge":
            _charge_again(ledger, receipt)
        elif receipt.kind == "erasure":
            done += _erase_again(ledger, receipt)
        elif receipt.kind == "retirement":
            retiring.retire_again(receipt)
    ledger.refresh_from_db()  # orders that failed have freed their holds
    caps.restore(ledger, [receipt for receipt in lost if receipt.kind == "cap"])
    for dataset in ledger.datasets.filter(status=Dataset.Status.WITHDRAWN, allowance__is_current=True):
        pacing.stop(dataset)
    if ledger.spent_units:  # until then it holds only drafts
        action_log.record(None, "brought a restored ledger up to date", ledger)
    return done


def _charge_again(ledger: Ledger, receipt: Receipt) -> None:
    spending.recharge(ledger, receipt)
    for digest, title in receipt.fingerprints.items():
        sketch = {"sketch": receipt.sketches.get(digest)}
        Fingerprint.objects.get_or_create(sketch, ledger=ledger, digest=digest, charged_as=title, upload=None)
    # It has run once already, and its journal is gone.
    for order in Order.objects.filter(pk=receipt.order, status__in=Order.OPEN) if receipt.order else ():
        kind_of(order).fail(order)


def _erase_again(ledger: Ledger, receipt: Receipt) -> list[str]:
    """A receipt names no person, so a list of people must come from the provider again."""
    dataset = ledger.datasets.get(pk=str(receipt.dataset))
    by = User.objects.filter(pk=str(receipt.by)).first() or dataset.uploads.earliest("created_at").by
    status = Erasure.Status.PENDING if receipt.everything and dataset.latest_id else Erasure.Status.FAILED
    Erasure.objects.create(id=receipt.id, dataset=dataset, by=by, everything=receipt.everything, status=status)
    for order in dataset.orders.filter(Order.MAY_READ_ROWS, status__in=Order.OPEN):
        kind_of(order).fail(order)
    if not dataset.latest_id:
        _stop_listing(dataset)
        return [f'"{dataset}" is not listed, and its file holds erased people. Tell {dataset.provider} to discard it.']
    if receipt.everything:
        Dataset.objects.filter(pk=dataset.pk).update(status=Dataset.Status.WITHDRAWN)
        changes.start_next(dataset)
        return [f'"{dataset}" is withdrawn, and the workers will erase its raw data again.']
    Dataset.objects.filter(pk=dataset.pk, status=Dataset.Status.LISTED).update(status=Dataset.Status.PAUSED)
    return [
        f'"{dataset}" is paused. Tell {dataset.provider} to erase again the people whom it erased on '
        f"{receipt.at:%Y-%m-%d}, before it resumes the listing."
    ]


def _stop_listing(dataset: Dataset) -> None:
    for upload in dataset.uploads.all():
        jobs.withdraw(upload.pk)
    error = "People were erased from this data set after the backup that this node was restored from. Discard it."
    dataset.uploads.update(status=Upload.Status.FAILED, error=error, progress=None)
    Dataset.objects.filter(pk=dataset.pk).update(status=Dataset.Status.FAILED)


def _counted(lost: list[Receipt]) -> str:
    kinds = [receipt.kind for receipt in lost]
    return ", ".join(f"{kinds.count(kind)} {kind}{'s' * (kinds.count(kind) > 1)}" for kind in sorted(set(kinds)))
