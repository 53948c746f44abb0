"""What a worker does with an order: charge, then read, then publish once."""

from functools import partial
from pathlib import Path
from uuid import uuid5

from django.utils import timezone

from marketplace.core.scratch import scratch
from marketplace.datasets import raw
from marketplace.datasets.guards import stop_on
from marketplace.datasets.models import Dataset
from marketplace.datasets.places import places_file
from marketplace.federation.remote import deadlines
from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.jobs.resuming import resume
from marketplace.ledger import spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Entry
from marketplace.ledger.receipts import LedgerBehind
from marketplace.orders.endings import CAP_LOWERED, WITHDRAWN, Status, deliver, free_holds
from marketplace.orders.files import fetched, stored
from marketplace.orders.models import Order, Release
from mechanisms.errors import InputError
from mechanisms.products.registry import find_product
from mechanisms.releases.running import Guarantee, derive_release, make_release, read_manifest


def fill(job: Job) -> None:
    with jobs.holding(job):
        order = Order.objects.get(pk=job.subject)
        if order.status == Status.QUEUED:
            _begin(order)
        if order.status != Status.RUNNING:
            jobs.withdraw(order.pk)
            return
    release = Release(
        id=uuid5(order.pk, "release"),  # the same on every attempt
        dataset=order.dataset,
        version=order.version,
        product=order.product,
        options=order.options,
        epsilon=order.epsilon,
        charge=spending.settlement_of(order.budget_hold) if order.budget_hold else None,
        source=order.source,
    )
    with scratch() as out:
        if release.charge:
            _make(job, order, release, release.charge, out)
        elif release.source:
            _derive(order, release, release.source, out)
        release.manifest = read_manifest(out)
        with stored(release, out, f"releases/{order.pk}/{job.folder}") as publish, jobs.finishing(job):
            publish()
            deliver(order, Status.RUNNING, release)


def fail(job: Job, cause: str) -> None:
    """The money goes back, and a charge stays. The cause may depend on the data, so it is not kept."""
    with jobs.finishing(job):
        order = Order.objects.get(pk=job.subject)
        if not order.is_open:
            return
        order.advance([Status.QUEUED, Status.RUNNING], Status.FAILED)
        free_holds(order)


def _begin(order: Order) -> None:
    deadlines.require_still_wanted(order)
    order.advance([Status.QUEUED], Status.RUNNING)
    is_withdrawn = order.budget_hold and order.dataset.status == Dataset.Status.WITHDRAWN
    if refusal := WITHDRAWN if is_withdrawn else stop_on(order.buyer, order.dataset) or _charge(order):
        order.advance([Status.RUNNING], Status.REJECTED, reason=str(refusal))
        free_holds(order)


def _charge(order: Order) -> str | None:
    """Why it could not be charged, if so."""
    if not (hold := order.budget_hold):
        return None
    product, schema = find_product(order.product), order.version.schema
    try:
        # Again, since an upgrade may have come after the quote.
        options = product.parse_options(order.options, schema)
        product.check_order(schema, hold.budget, order.dataset.people or 0, options)
        return None if spending.charge(hold) else CAP_LOWERED
    except (InputError, LedgerBehind) as refusal:
        return str(refusal)


def _make(job: Job, order: Order, release: Release, charge: Entry, out: Path) -> None:
    product, schema = find_product(order.product), order.version.schema
    journal = DatabaseJournal(charge, is_complete=tentative.has_kept_files(f"releases/{order.pk}"))
    with places_file(order.dataset) as places:
        make = partial(
            make_release,
            product,
            product.parse_options(order.options, schema),
            raw.mapper(schema, order.version.partitions, job, charge),
            Guarantee(order.epsilon, charge.ledger.delta, charge.budget),
            journal,
            order.seed,
            out,
            _identity(release),
            places=places,
        )
        resume(job, journal, make)


def _derive(order: Order, release: Release, source: Release, out: Path) -> None:
    product = find_product(order.product)
    options = product.derivation_from(source.product).parse_options(order.options, order.version.schema)
    identity = _identity(release) | {"derived_from": str(source.pk)}
    if source.joint:
        del identity["dataset"], identity["version"]
    with fetched(source) as folder:
        derive_release(product, options, folder, order.seed, out, identity)


def _identity(release: Release) -> dict[str, object]:
    return {
        "id": str(release.pk),
        "dataset": {"id": str(release.dataset.pk), "title": release.dataset.title},
        "version": release.version.number,
        "created_at": timezone.now().isoformat(timespec="minutes"),
    }
