"""What workers do with an upload."""

from typing import Any

from django.db.models import Q

from marketplace.accounts import action_log
from marketplace.core import storage
from marketplace.datasets import changes, ground, intake, listings, pacing, raw, repeats
from marketplace.datasets.models import Dataset, Upload, Version
from marketplace.jobs import mapreduce, milestones, tentative
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from mechanisms.ingest.cells.source import Progress
from mechanisms.ingest.versions.concerns import Review
from mechanisms.schema.model import Schema
from mechanisms.wording import listed


def propose(job: Job) -> None:
    proposal = raw.propose_schema(_upload(job))
    with jobs.finishing(job):
        _update(job, proposal=proposal)


def profile(job: Job) -> None:
    found = raw.profile_upload(job, _upload(job), _reporter(job))
    with jobs.finishing(job):
        _update(job, profile=found)


def fail_profile(job: Job, cause: str) -> None:
    with jobs.finishing(job):
        _update(job, error=cause)


def list_dataset(job: Job) -> None:
    """Ingest, which is for the provider alone; then charge; then measure what buyers will see."""
    upload = _upload(job)
    dataset = upload.dataset
    with tentative.writing(raw.attempt_folder(job)) as keep, tentative.writing(raw.sample_folder(job)):
        partitions, notes = intake.first_file(job, upload, _reporter(job))
        count, listing = listings.measure(job, upload, partitions)
        notes += raw.describe_cuts(listing.schema, partitions, [field.name for field in upload.schema.undeclared])
        notes += [f'Column "{column}" is not listed. {why}' for column, why in listing.dropped.items()]
        notes += ground.warnings(Dataset.objects.get(pk=dataset.pk), listing.schema)
        with jobs.finishing(job):
            keep()
            _publish(job, dataset, listing.schema, partitions, notes)
            Dataset.objects.filter(pk=dataset.pk).update(
                status=Dataset.Status.LISTED, people=count.people, people_error=count.error
            )
    delete_used_files()


def fail_listing(job: Job, cause: str) -> None:
    """The file stays, so that the provider can correct the schema."""
    with jobs.finishing(job):
        upload = _upload(job)
        _update(job, status=Upload.Status.FAILED, error=cause)
        Dataset.objects.filter(pk=upload.dataset_id).update(status=Dataset.Status.FAILED)


def add_version(job: Job) -> None:
    """Free of charge: nothing public is measured."""
    upload = _upload(job)
    dataset, base = upload.dataset, upload.dataset.latest
    assert base
    schema = upload.schema_after(base)
    with tentative.writing(raw.attempt_folder(job)) as keep, tentative.writing(raw.sample_folder(job)):
        try:
            partitions, notes = _read_version(job, upload, base, schema)
        except intake.Held as held:
            _hold(job, upload, held.review)
            return
        with jobs.finishing(job):
            dataset.lock()
            if dataset.latest_id != base.pk:  # it was taken off sale meanwhile, and its rows must not come back
                raise jobs.Postponed
            keep()
            _update(job, sheet=upload.sheet)
            _publish(job, dataset, schema, partitions, notes, None if upload.mode == Upload.Mode.REPLACE else base)
            changes.start_next(dataset)
    delete_used_files()


def fail_version(job: Job, cause: str) -> None:
    with jobs.finishing(job):
        upload = _upload(job)
        _update(job, status=Upload.Status.FAILED, error=cause)
        changes.start_next(upload.dataset)
        repeats.forget_unless_charged(upload)
        tentative.discard(*raw.folders_of(upload.pk))


def map_partition(task_id: str) -> None:
    mapreduce.run(task_id, raw.map_partition, raw.take_step)


def delete_used_files() -> None:
    """Only an unlisted first upload or a held version can be tried again. The sweeper calls this too, after a crash."""
    milestones.delete_those_of_ended_jobs()
    failed_first = Q(status=Upload.Status.FAILED, mode=Upload.Mode.FIRST)
    kept = Q(status=Upload.Status.PENDING) | failed_first | Q(review__isnull=False)
    for upload in Upload.objects.exclude(kept).exclude(file_key=""):
        storage.delete_folder(raw.folders_of(upload.pk).file)
        Upload.objects.filter(pk=upload.pk).update(file_key="")


def _read_version(job: Job, upload: Upload, base: Version, schema: Schema) -> tuple[list[str], list[str]]:
    if upload.mode == Upload.Mode.WIDEN:
        wider = [field.name for field in schema.columns if field != base.reading_schema[field.name]]
        note = f"Declared wider domains for {listed(wider)}, over the rows of version {base.number}."
        return raw.widened_partitions(base, schema, raw.attempt_folder(job)), [note]
    return intake.later_file(job, upload, base, schema, _reporter(job))


def _hold(job: Job, upload: Upload, review: Review) -> None:
    """A program that waits for `listed` or `failed` must not wait for ever, so only the portal's versions wait."""
    error = " ".join(f"{concern.problem} {concern.remedy}" for concern in review.concerns)
    if error:
        error += f" The file is kept. Send a remedy or accept=true to uploads/{upload.pk}/resume/, or use the portal."
    status = Upload.Status.WAITING if upload.review_first else Upload.Status.FAILED
    with jobs.finishing(job):
        _update(job, status=status, error=error, review=review.model_dump(mode="json"), sheet=upload.sheet)
        changes.start_next(upload.dataset)


def _upload(job: Job) -> Upload:
    return Upload.objects.select_related("dataset__ledger").get(pk=job.subject)


def _update(job: Job, **values: Any) -> None:
    """An outcome ends the progress."""
    Upload.objects.filter(pk=job.subject).update(**{"progress": None} | values)


def _reporter(job: Job) -> Progress:
    """Records each whole per cent. A job that was withdrawn stops reading there."""
    recorded = round(100 * (_upload(job).progress or 0)) if milestones.reached(job) else -1

    def report(share: float) -> None:
        nonlocal recorded
        if (percent := int(share * 100)) > recorded:
            recorded = percent
            with jobs.holding(job):
                _update(job, progress=percent / 100)

    report(0)
    return report


def _publish(
    job: Job, dataset: Dataset, schema: Schema, partitions: list[str], notes: list[str], base: Version | None = None
) -> None:
    upload = _upload(job)
    version = dataset.versions.create(
        number=dataset.versions.count() + 1,
        schema_json=schema.to_dict(),
        partitions=partitions,
        base=base,
        only_widens=upload.mode == Upload.Mode.WIDEN,
    )
    dataset.make_latest(version)
    action = f"added version {version.number}" if version.number > 1 else "listed a data set"
    action_log.record(upload.by, action, dataset)
    notes = [*notes, *pacing.follow(upload, dataset, version), *ground.follow(upload, dataset)]
    # The proposal and the profile quote the file, so they go with it.
    _update(job, status=Upload.Status.LISTED, version=version, notes=notes, proposal=None, profile=None)
