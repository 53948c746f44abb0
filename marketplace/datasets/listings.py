"""Paying for a listing, and measuring what buyers will see. The noisy head count sizes the charge for domains."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from marketplace.core.errors import Conflict
from marketplace.datasets import raw, repeats
from marketplace.datasets.models import Dataset, Upload
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.jobs.resuming import resume
from marketplace.ledger import spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Entry
from mechanisms.errors import InputError
from mechanisms.listing.charts import Chart
from mechanisms.listing.measuring import Count, Listing, as_declared, count_people, describe, listing_cost
from mechanisms.listing.replaying import listing_charts
from mechanisms.privacy.budget import Budget


def measure(job: Job, upload: Upload, partitions: Sequence[str]) -> tuple[Count, Listing]:
    schema, ledger = upload.schema, upload.dataset.ledger
    cap = Budget(ledger.terms.currency, upload.cap_units)
    if upload.dataset.listing_charge_id is None:
        expected = raw.foresee_listing(schema, partitions, ledger.terms, cap)
        ledger.refresh_from_db()
        with _told_to_the_provider():
            spending.check_room_for_listing(ledger, expected.budget, expected.searches)
    for_count = listing_cost(schema, ledger.terms, cap).head_count
    with jobs.holding(job):
        charge = _charge_once(upload, "listing_charge", for_count)
    mapper = raw.mapper(schema, partitions, job, charge)
    is_seen = upload.dataset.domains_charge_id is not None  # the size of that charge rests on the count
    journal = DatabaseJournal(charge, is_complete=is_seen)
    count = resume(job, journal, lambda: count_people(mapper, for_count, journal))
    if not schema.undeclared:
        return count, Listing(as_declared(schema), {}, [])
    cost = listing_cost(schema, ledger.terms, cap, count.people)
    # A charge is used as it stands, since an upgrade may have changed what it would be.
    if (paid := charge.budget - for_count).units:
        journal = DatabaseJournal(charge, first_step=1)
    else:
        with jobs.holding(job):
            charge = _charge_once(upload, "domains_charge", cost.domains, cost.searches)
        mapper, journal, paid = raw.mapper(schema, partitions, job, charge), DatabaseJournal(charge), charge.budget
    return count, resume(job, journal, lambda: describe(mapper, cost.with_domains(paid), journal))


def charts(dataset: Dataset) -> list[Chart]:
    """Of the answers that `measure` has already paid for. It reads no row."""
    first, charge = dataset.uploads.filter(mode=Upload.Mode.FIRST).first(), dataset.listing_charge
    if not (first and first.version and charge and first.schema.undeclared):
        return []
    terms = dataset.ledger.terms
    cost = listing_cost(first.schema, terms, Budget(terms.currency, first.cap_units), dataset.people or 0)
    if dataset.domains_charge:
        journal, paid = DatabaseJournal(dataset.domains_charge), dataset.domains_charge.budget
    else:
        journal, paid = DatabaseJournal(charge, first_step=1), charge.budget - cost.head_count
    return listing_charts(first.schema, first.version.schema, cost.with_domains(paid), journal)


def _charge_once(
    upload: Upload, kept_as: Literal["listing_charge", "domains_charge"], budget: Budget, searches: int = 0
) -> Entry:
    """A retry finds the charge, and replays its journal."""
    dataset = Dataset.objects.get(pk=upload.dataset_id)
    if getattr(dataset, kept_as) is None:
        with _told_to_the_provider():
            setattr(dataset, kept_as, spending.charge_listing(upload.by, dataset.ledger, budget, searches))
        dataset.save(update_fields=[kept_as])
        repeats.remember_for_good(upload)
    charge: Entry = getattr(dataset, kept_as)
    return charge


@contextmanager
def _told_to_the_provider() -> Iterator[None]:
    try:
        yield
    except Conflict as refusal:
        raise InputError(str(refusal)) from None
