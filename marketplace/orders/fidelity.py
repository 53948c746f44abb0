"""A provider's comparison of a release with their raw data, made by a worker when they first ask for it."""

from django.db import transaction

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import NotFound
from marketplace.datasets import raw
from marketplace.datasets.models import Dataset
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders import attachments
from marketplace.orders.files import fetched
from marketplace.orders.models import Fidelity, Release
from mechanisms.releases.manifest import write_manifest


def is_comparable(release: Release) -> bool:
    """Only what was made from this data set alone, and here. What a buyer derives is their own affair."""
    is_measured_here = bool(release.charge_id or release.stage_id)
    return is_measured_here and bool(release.version.partitions) and raw.can_compare(release.product)


@transaction.atomic
def fidelity_of(by: User, release: Release) -> Fidelity:
    require_provider_of(by, release.dataset.provider_id)
    if not is_comparable(release):
        raise NotFound("This release has no comparison with the raw data.")
    release.dataset.lock()  # so that an erasure either deletes this report or comes before it
    fidelity, is_new = Fidelity.objects.get_or_create(release=release)
    if is_new:
        jobs.enqueue(Job.Task.COMPARE, fidelity.pk, release.dataset.provider)
    return fidelity


def forget_reports(dataset: Dataset) -> None:
    """They are exact figures of rows that are now erased. Each is made anew when it is next asked for."""
    reports = Fidelity.objects.filter(release__dataset=dataset)
    for report in reports.filter(status=Fidelity.Status.WORKING):
        jobs.withdraw(report.pk)
    reports.delete()


def compare(job: Job) -> None:
    release = Fidelity.objects.get(pk=job.subject).release
    with fetched(release) as folder:
        if attachments.digests(release.product, release.options):  # a comparison reads the options from this copy
            in_full = attachments.in_full(release.product, release.options)
            write_manifest(release.stated.model_copy(update={"options": in_full}), folder)
        report = raw.compare(release.product, release.version, release.period, folder)
    with jobs.finishing(job):
        Fidelity.objects.filter(pk=job.subject).update(status=Fidelity.Status.READY, report=report)


def fail(job: Job, cause: str) -> None:
    with jobs.finishing(job):
        Fidelity.objects.filter(pk=job.subject).update(status=Fidelity.Status.FAILED)
