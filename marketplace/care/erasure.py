"""Erasing listed people, or all the raw data. It leaves no trace that a buyer or an admin can see.

A worker writes new partitions beside the old, and one transaction moves every version to them. The old ones are deleted
once no job can still be reading them. Each stage can be done again after a crash.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from uuid import uuid4

from django.core.files import File
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.care import availability, retiring
from marketplace.core import storage
from marketplace.core.errors import Conflict
from marketplace.datasets import changes, erased, quotations, raw, same_people
from marketplace.datasets.models import Dataset, Erasure, Upload, Version
from marketplace.datasets.services import require_raw_data
from marketplace.datasets.versions import give_up, resume
from marketplace.datasets.work import delete_used_files
from marketplace.gateway.models import Gateway
from marketplace.gateway.services import forget_predictor
from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.leases import in_force
from marketplace.jobs.models import Job, TentativeFiles
from marketplace.ledger import receipts
from marketplace.orders.fidelity import forget_reports
from marketplace.orders.models import Fidelity, Order
from mechanisms.errors import InputError


def erase_people(
    by: User, dataset: Dataset, people: Sequence[str] = (), file: File | None = None, retire: bool = False
) -> Erasure:
    """From every version, from every upload that came before this call, and from later ones on the same ledger.

    `retire` also ends the sale of all that was measured with them, whether or not any of them is found.
    """
    require_provider_of(by, dataset.provider_id)
    listed = _read_people(require_raw_data(dataset), people, file)
    erasure = Erasure(dataset=dataset, by=by, retire=retire)
    with tentative.writing(raw.folders_of(erasure.pk).file) as keep:
        raw.receive_people(erasure, listed)
        with transaction.atomic():
            keep()
            _queue(erasure)
            transaction.on_commit(lambda: _keep_out(erasure, listed), robust=True)
    return erasure


def readmit(by: User, dataset: Dataset, people: Sequence[str] = (), file: File | None = None) -> int:
    """Let later files bring erased people again, to any data set of the ledger. Gives how many were kept out."""
    require_provider_of(by, dataset.provider_id)
    listed = _read_people(dataset.latest or require_raw_data(dataset), people, file)
    digests = erased.digests(dataset.ledger_id).intersection(raw.digests_of(listed, erased.key_of(dataset.provider_id)))
    if digests:
        erased.record(dataset.ledger_id, uuid4(), timezone.now(), sorted(digests), are_erased=False)
        _review_again(by, dataset)
    return len(digests)


@transaction.atomic
def erase_everything(by: User, dataset: Dataset) -> Erasure:
    """It withdraws the listing. The ledger, the public schema and the releases stay."""
    require_provider_of(by, dataset.provider_id)
    return _erase_everything(Erasure(dataset=dataset, by=by, everything=True), by)


@transaction.atomic
def erase_on_its_date(dataset: Dataset, chosen_by: User) -> Erasure:
    """The date is the organisation's, so it holds even if whoever chose it has left."""
    return _erase_everything(Erasure(dataset=dataset, by=chosen_by, everything=True), None)


def _erase_everything(erasure: Erasure, by: User | None) -> Erasure:
    dataset = erasure.dataset
    _queue(erasure)
    if dataset.status != Dataset.Status.WITHDRAWN:
        availability.withdraw(by, dataset)
    return erasure


def erasures_of(user: User, dataset: Dataset) -> QuerySet[Erasure]:
    require_provider_of(user, dataset.provider_id)
    return dataset.erasures.all()


def erase(job: Job) -> None:
    erasure = Erasure.objects.select_related("dataset").get(pk=job.subject)
    dataset = erasure.dataset
    keep_receipt(erasure)
    if erasure.people_found is None:
        _replace_partitions(job, erasure)
    storage.delete_folder(raw.folders_of(erasure.pk).file)
    _wait_for_readers(job, erasure)
    # Uploads that came later have no partitions yet, so even a worker that was taken over deletes none in use.
    owners = [
        *dataset.uploads.exclude(status=Upload.Status.PENDING),
        *dataset.erasures.filter(created_at__lte=erasure.created_at),
    ]
    with jobs.holding(job):
        in_use = {key for version in dataset.versions.all() for key in version.partitions}
    delete_used_files()
    for owner in owners:
        raw.delete_unused_partitions(owner.pk, in_use)
        if erasure.everything:
            storage.delete_folder(raw.folders_of(owner.pk).towers)
    with jobs.finishing(job):
        if erasure.everything:
            dataset.uploads.update(towers_key="")
            Dataset.objects.filter(pk=dataset.pk).update(towers_key="")
        _end(erasure, Erasure.Status.DONE)


def fail(job: Job, cause: str) -> None:
    """The next erasure deletes whatever files this one left."""
    with jobs.finishing(job):
        _end(Erasure.objects.get(pk=job.subject), Erasure.Status.FAILED)
        tentative.discard(raw.folders_of(job.subject).file)


def ownerless_folders() -> list[raw.Folders]:
    """Raw data that a restored database does not know, and that no erasure would reach."""
    # In this order, since an upload's files are first tentative and then have a row.
    owners = raw.owners()
    in_transit = {folder for files in TentativeFiles.objects.all() for folder in files.folders}
    owners -= {*Upload.objects.values_list("pk", flat=True), *Erasure.objects.values_list("pk", flat=True)}
    return [folders for folders in map(raw.folders_of, owners) if in_transit.isdisjoint(folders)]


def keep_receipt(erasure: Erasure) -> None:
    facts = {"dataset": erasure.dataset_id, "by": erasure.by_id, "everything": erasure.everything}
    receipts.keep(erasure.dataset.ledger, kind="erasure", id=erasure.pk, at=erasure.created_at, **facts)


def _read_people(version: Version, people: Sequence[str], file: File | None) -> list[set[str]]:
    if not version.reading_schema.person:
        raise Conflict(
            "This data set has no person column, so its rows have no ids. Erase all its raw data, "
            "and upload the file without these people on the same ledger."
        )
    if bool(people) == (file is not None):
        raise InputError("Give either a list of ids or a file of them.", "people")
    return raw.read_people(version.reading_schema, people, file)


def _keep_out(erasure: Erasure, people: Iterable[Iterable[str]]) -> None:
    digests = raw.digests_of(people, erased.key_of(erasure.dataset.provider_id))
    erased.record(erasure.dataset.ledger_id, erasure.pk, erasure.created_at, digests, are_erased=True)


def _review_again(by: User, dataset: Dataset) -> None:
    """A version that waits at its review must not go on saying that a readmitted person is left out."""
    for upload in Upload.objects.filter(dataset__ledger=dataset.ledger_id, status=Upload.Status.WAITING):
        if upload.review and upload.review.get("kept_out"):
            with suppress(Conflict, InputError):  # it could not go on sale either, and its page will say why
                resume(by, upload, review_first=True)


def _queue(erasure: Erasure) -> None:
    erasure.dataset.lock()
    require_raw_data(erasure.dataset)
    erasure.save()
    transaction.on_commit(lambda: keep_receipt(erasure), robust=True)
    changes.start_next(erasure.dataset)


def _replace_partitions(job: Job, erasure: Erasure) -> None:
    dataset = erasure.dataset
    versions = list(dataset.versions.all())
    # A paid order must not be filled from nothing. A queued one is about to be rejected, or is just beginning.
    paid = dataset.orders.filter(Order.MAY_READ_ROWS, status__in=[Order.Status.QUEUED, Order.Status.RUNNING])
    if erasure.everything and paid.exists():
        raise jobs.Postponed
    if erasure.everything:
        same_people.sketch_for_good(dataset)
    else:
        _keep_out(erasure, raw.listed_people(erasure))
    with tentative.writing(folder := raw.attempt_folder(job)) as keep:
        nothing: list[list[str]] = [[] for _ in versions]
        partitions, found = (nothing, 0) if erasure.everything else raw.partitions_without(erasure, versions, folder)
        with jobs.holding(job):
            keep()
            dataset.lock()
            for version, keys in zip(versions, partitions, strict=True):
                Version.objects.filter(pk=version.pk).update(partitions=keys)
            Erasure.objects.filter(pk=erasure.pk).update(people_found=found)
            if erasure.retire:
                retiring.retire_everything(dataset)
            if found or erasure.everything:
                quotations.forget_all(dataset)
                same_people.forget_sketches_of_versions(dataset)
                forget_reports(dataset)
                forget_predictor(dataset)
            else:
                quotations.forget_unstored(dataset, chain.from_iterable(raw.listed_people(erasure)))
            # A version that was held, or was sent on since, has its place before this erasure but not its turn.
            earlier = dataset.uploads.filter(created_at__lt=erasure.created_at, version=None)
            unread = earlier.filter(Q(review__isnull=False) | Q(status=Upload.Status.PENDING))
            give_up(unread, "An erasure deleted this version's file before it went on sale. Send the file again.")


def _wait_for_readers(job: Job, erasure: Erasure) -> None:
    """A job takes its lease before it looks up partitions, so one that begins from now on sees only the new."""
    readers = {each.folder for each in _jobs_that_read(erasure.dataset).filter(in_force())}
    if erasure.readers is not None:
        readers &= set(erasure.readers)
    if readers:
        with jobs.holding(job):
            Erasure.objects.filter(pk=erasure.pk).update(readers=sorted(readers))
        raise jobs.Postponed


def _jobs_that_read(dataset: Dataset) -> QuerySet[Job]:
    paid = dataset.orders.filter(Order.MAY_READ_ROWS)
    return Job.objects.filter(
        Q(subject__in=paid.values("pk"))
        | Q(subject__in=paid.values("pending_steps"))
        | Q(subject__in=Fidelity.objects.filter(release__dataset=dataset).values("pk"))
        | Q(subject__in=Gateway.objects.filter(dataset=dataset).values("pk"))
    )


def _end(erasure: Erasure, status: Erasure.Status) -> None:
    Erasure.objects.filter(pk=erasure.pk).update(status=status, readers=None)
    changes.start_next(erasure.dataset)
