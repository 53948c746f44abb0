"""From an upload's file to stored partitions, past the checks that need all its rows. None of this costs budget."""

from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q

from marketplace.datasets import erased, raw, repeats, same_people
from marketplace.datasets.models import EVERY_CONCERN, Upload, Version
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Progress
from mechanisms.ingest.versions.concerns import Concern, Kind, Review
from mechanisms.schema.model import Schema


class Held(Exception):
    """A version stops at its review."""

    def __init__(self, review: Review) -> None:
        self.review = review


def first_file(job: Job, upload: Upload, progress: Progress) -> tuple[list[str], list[str]]:
    """The keys of the new partitions, and notes for the provider."""
    with raw.ingested(job, upload, upload.schema, progress) as file:
        try:
            ledgers = same_people.claim(job, upload, upload.schema, file.partitions)
        except same_people.SamePeople as refusal:
            with jobs.holding(job):
                Upload.objects.filter(pk=upload.pk).update(same_people=refusal.ledger)
            raise
        return _store(job, upload, upload.schema, file, ledgers)


def later_file(
    job: Job, upload: Upload, base: Version, schema: Schema, progress: Progress
) -> tuple[list[str], list[str]]:
    """As `first_file`, for a version that builds on `base`. It raises `Held` before anything is stored."""
    try:
        return upload.with_any_sheet(lambda: _later_file(job, upload, base, schema, progress))
    except InputError as error:
        if upload.review_first and (error.field == "encoding" or _may_be_the_sheet(upload, error)):
            raise Held(Review.of_unread(str(error))) from None
        raise


def check_first(upload: Upload, schema: Schema, review_first: bool) -> None:
    """Refuse a file as it arrives, unless it only lacks a pick of its sheet, which its review will ask for."""
    try:
        raw.check_upload(upload, schema)
    except InputError as error:
        if not (review_first and error.field == "sheet"):
            raise


def check_later(upload: Upload, schema: Schema) -> None:
    """As `check_first`, for a version."""
    try:
        upload.with_any_sheet(lambda: raw.check_upload(upload, schema))
    except InputError as error:
        if not (upload.review_first and _may_be_the_sheet(upload, error)):
            raise


def _may_be_the_sheet(upload: Upload, error: InputError) -> bool:
    """A version starts from the last file's sheet, which in this file may hold something else."""
    return error.field == "sheet" or (error.field == "schema" and len(raw.sheets_of(upload)) > 1)


def _later_file(
    job: Job, upload: Upload, base: Version, schema: Schema, progress: Progress
) -> tuple[list[str], list[str]]:
    screening = _Screening(job, upload, base, schema)
    later = raw.Later(screening.screen, screening.doubt_person, upload.only_new)
    with raw.ingested(job, upload, schema, progress, base, later) as file:
        return _store(job, upload, schema, file, screening.ledgers)


@dataclass
class _Screening:
    job: Job
    upload: Upload
    base: Version
    schema: Schema
    review: Review = field(init=False)
    ledgers: set[UUID] = field(default_factory=set)

    def screen(self, file: raw.IngestReport) -> None:
        dropped = _dropped_before(self.base, self.schema)
        self.review = review = raw.review_upload(self.upload, file, self.base, self.schema, dropped)
        review.concerns = [concern for concern in review.concerns if not self._is_accepted(concern)]
        try:
            if not self.upload.fresh_budget:  # again, since a held file may have gone to another ledger meanwhile
                with jobs.holding(self.job):
                    repeats.refuse_second_budget(self.upload, repeats.digest_of(self.upload))
            self.ledgers = same_people.claim(self.job, self.upload, self.schema, file.partitions)
        except (repeats.RepeatedFile, same_people.SamePeople) as refusal:
            review.concerns.append(Concern(kind=Kind.SAME_PEOPLE, problem=refusal.cause))
        if review.concerns or self.upload.review_first:
            review.kept_out = raw.find_erased(file, self.schema, *_kept_out(self.upload, self.ledgers))
            raise Held(review)

    def doubt_person(self, cause: str) -> None:
        """Once answered, it stays so for the data set."""
        concern = Concern(kind=Kind.REPEATING_IDS, problem=cause)
        answers = self.upload.dataset.uploads.filter(Q(pk=self.upload.pk) | Q(version__on_sale=True))
        if not any(concern.key in accepted for accepted in answers.values_list("accepted", flat=True)):
            raise Held(self.review.model_copy(update={"concerns": [concern]}))

    def _is_accepted(self, concern: Concern) -> bool:
        """With no person column, a row that is held twice has half the guarantee, so that is never accepted unseen."""
        doubles_people = concern.kind is Kind.HELD_ROWS and not self.schema.person
        return concern.key in self.upload.accepted or (EVERY_CONCERN in self.upload.accepted and not doubles_people)


def _store(
    job: Job, upload: Upload, schema: Schema, file: raw.IngestReport, ledgers: set[UUID]
) -> tuple[list[str], list[str]]:
    stored = raw.store(file, schema, raw.attempt_folder(job), *_kept_out(upload, ledgers))
    with jobs.holding(job):
        Upload.objects.filter(pk=upload.pk).update(dropped=file.dropped)
    return stored


def _kept_out(upload: Upload, ledgers: set[UUID]) -> tuple[set[int], str]:
    """The digests of the erased ids, and their key."""
    digests = {digest for ledger in {upload.dataset.ledger_id, *ledgers} for digest in erased.digests(ledger)}
    return digests, erased.key_of(upload.dataset.provider_id)


def _dropped_before(base: Version, schema: Schema) -> dict[str, float]:
    """What the last file lost says what to expect of this one, unless the box has grown since."""
    dropped = dict(Upload.objects.filter(version=base).values_list("dropped", flat=True).first() or {})
    axes = (schema.mobility.latitude, schema.mobility.longitude) if schema.mobility else ()
    if any(schema.limits(name) != base.schema.limits(name) for name in axes):
        dropped.pop("box", None)
    return dropped
