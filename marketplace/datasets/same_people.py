"""People whom an organisation uploaded before do not quietly get a second budget, however their file was saved.

A file is compared with the rows that the organisation's other ledgers hold, and with the sketches of those that are
gone. Other organisations' data is never looked at.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from django.db.models import Q, QuerySet

from marketplace.datasets import erased, raw, repeats
from marketplace.datasets.models import Dataset, Fingerprint, Upload, Version
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from mechanisms.errors import InputError
from mechanisms.ingest.likeness.comparing import Evidence, likeness
from mechanisms.ingest.likeness.people_sample import Sample
from mechanisms.ingest.likeness.sketches import People, Sketch
from mechanisms.schema.model import Schema

_WAY_OUT = " Confirm it again with that data set's ledger"
_VERSIONS_COMPARED = 5  # of a data set that is replaced again and again; the older ones are known by their sketches


@dataclass(frozen=True)
class Match:
    ledger: UUID
    title: str
    evidence: Evidence


class SamePeople(InputError):
    def __init__(self, match: Match) -> None:
        self.ledger = match.ledger
        self.cause = (
            f'This file seems to be about people who are in "{match.title}" too: it has {match.evidence}. '
            "A second budget would weaken their guarantee."
        )
        super().__init__(f"{self.cause}{_WAY_OUT} ({match.ledger}), or with fresh_budget.", "ledger")

    @staticmethod
    def cause_in(error: str) -> str:
        """Without the way out that is meant for programs."""
        return error.rpartition(_WAY_OUT)[0]


def claim(job: Job, upload: Upload, schema: Schema, partitions: Sequence[Path]) -> set[UUID]:
    """Refuse a second budget, or else let later uploads see this one. Gives the ledgers whose erasures hold for it.

    Comparing is too slow for a transaction. So the claim is made only if no other has come since the last look.
    """
    dataset = upload.dataset
    sample = raw.sample_of_files(partitions, schema)
    people = People(partitions, schema, sample.has_distinctive_ids, erased.key_of(dataset.provider_id))
    shown, sketch = raw.show_sample(job, partitions, schema), people.sketch()
    # A retry must not fail for want of a consent once its charge is made.
    may_repeat = upload.fresh_budget or (upload.mode == Upload.Mode.FIRST and dataset.listing_charge_id is not None)
    seen: set[UUID] = set()
    ledgers = {dataset.ledger_id}
    unseen = list(_claims(upload))
    while True:
        versions = [
            each for each in _tips(dataset.provider.datasets.exclude(ledger=dataset.ledger)) if each.pk not in seen
        ]
        for match, theirs in _matches(sample, people, unseen, versions, may_repeat):
            if not (may_repeat or _shared_already(dataset, theirs)):
                raise SamePeople(match)
            if match.evidence is not Evidence.ROWS:
                ledgers.add(match.ledger)
        seen |= {each.pk for each in unseen} | {version.pk for version in versions}
        with jobs.holding(job):
            repeats.lock_provider(dataset.provider)
            unseen = [each for each in _claims(upload) if each.pk not in seen]
            if not unseen:
                Fingerprint.objects.filter(upload=upload).update(sample=shown, sketch=sketch and sketch.model_dump())
                return ledgers


def sketch_for_good(dataset: Dataset) -> None:
    """One sketch of the people of all its versions, before their rows go."""
    key = erased.key_of(dataset.provider_id)
    each = filter(None, (raw.people_of(version, key) for version in _tips_of(dataset)))
    if (people := next(each, None)) is None:
        return
    for others in each:
        people.include(others)
    if sketch := people.sketch():
        digest = hashlib.sha256(sketch.bits.encode()).hexdigest()
        lasting = {"charged_as": dataset.title, "sketch": sketch.model_dump()}
        Fingerprint.objects.get_or_create(ledger=dataset.ledger, digest=digest, defaults=lasting)


def forget_sketches_of_versions(dataset: Dataset) -> None:
    """At an erasure. No one can be looked up in one sketch, but many of the same person would add up to an answer."""
    Fingerprint.objects.filter(upload__dataset=dataset, charged_as="").update(sketch=None, sample=None)


def _matches(
    sample: Sample, people: People, claims: list[Fingerprint], versions: list[Version], for_erasures: bool
) -> Iterator[tuple[Match, Sample | Sketch]]:
    def counts(ledger: UUID) -> bool:
        return not for_erasures or erased.has_any(ledger)

    compared = {version.pk for version in versions}
    for version in versions:
        dataset = version.dataset
        theirs = raw.sample_of_version(version) if counts(dataset.ledger_id) else None
        if theirs and (evidence := likeness(sample, theirs)):
            yield Match(dataset.ledger_id, dataset.title, evidence), theirs
    for each in claims:
        if not counts(each.ledger_id):
            continue
        title = each.upload.dataset.title if each.upload else each.charged_as
        if (theirs := _in_transit(each, compared)) and (evidence := likeness(sample, theirs)):
            yield Match(each.ledger_id, title, evidence), theirs
        elif each.sketch and people.are_in(sketch := Sketch.model_validate(each.sketch)):
            yield Match(each.ledger_id, title, Evidence.IDS if sketch.of_ids else Evidence.ROWS), sketch


def _in_transit(claimed: Fingerprint, compared: set[UUID]) -> Sample | None:
    """The rows of an upload that a worker was reading when the claims were listed. It may have ended since."""
    if claimed.upload is None or claimed.upload.status != Upload.Status.PENDING or not claimed.sample:
        return None
    if sample := raw.shown_sample(claimed.sample):
        return sample
    version = Version.objects.filter(pk__in=Upload.objects.filter(pk=claimed.upload.pk).values("version")).first()
    return raw.sample_of_version(version) if version and version.pk not in compared else None


def _shared_already(dataset: Dataset, theirs: Sample | Sketch) -> bool:
    """Where the two ledgers have people in common as it is, the provider has chosen that, and is not asked again."""
    for version in _tips(Dataset.objects.filter(ledger=dataset.ledger_id)):
        if isinstance(theirs, Sketch):
            people = raw.people_of(version, erased.key_of(dataset.provider_id))
            if people and people.are_in(theirs):
                return True
        elif (ours := raw.sample_of_version(version)) and likeness(ours, theirs):
            return True
    return False


def _claims(upload: Upload) -> QuerySet[Fingerprint]:
    dataset = upload.dataset
    in_use = Q(upload__status__in=[Upload.Status.PENDING, Upload.Status.LISTED]) | ~Q(charged_as="")
    made = Fingerprint.objects.filter(in_use, Q(sample__isnull=False) | Q(sketch__isnull=False))
    return made.filter(ledger__owner=dataset.provider).exclude(ledger=dataset.ledger).select_related("upload__dataset")


def _tips(datasets: QuerySet[Dataset]) -> list[Version]:
    """Of each data set its newest, and those that no sketch stands for."""
    sketches = Fingerprint.objects.filter(upload__dataset__in=datasets, sketch__isnull=False)
    sketched = set(sketches.values_list("upload__version", flat=True))
    tips = (each for dataset in datasets.exclude(latest=None) for each in enumerate(_tips_of(dataset)))
    return [version for age, version in tips if age < _VERSIONS_COMPARED or version.pk not in sketched]


def _tips_of(dataset: Dataset) -> list[Version]:
    """The versions whose rows no later one has too, the newest first."""
    versions = list(dataset.versions.all())
    built_on = {version.base_id for version in versions}
    return [version for version in versions if version.partitions and version.pk not in built_on]
