"""Stored raw data: uploads, and the partitions made from them. `sources` and `crew` do part of the work."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from marketplace.core import storage
from marketplace.core.scratch import scratch
from marketplace.datasets import crew, sources
from marketplace.datasets.models import Dataset, Erasure, Upload, Version
from marketplace.jobs import broker, mapreduce, milestones
from marketplace.jobs.models import Job
from marketplace.ledger import receipts
from marketplace.ledger.models import Entry
from mechanisms.errors import InputError
from mechanisms.ingest import room
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Progress, Source
from mechanisms.ingest.formats.sheet_choices import sheet_choices
from mechanisms.ingest.likeness.people_sample import Sample, enough_partitions, sample_of
from mechanisms.ingest.likeness.sketches import People
from mechanisms.ingest.locations.towers import tower_points
from mechanisms.ingest.partitioning import IngestReport, Later, check_fit, ingest
from mechanisms.ingest.profile import profile
from mechanisms.ingest.versions import erasing
from mechanisms.ingest.versions.concerns import KeptOut, Review
from mechanisms.ingest.versions.respelling import copy_respelt
from mechanisms.ingest.versions.review import review_version
from mechanisms.ingest.versions.sequence import sequence_concerns
from mechanisms.lbs.training import Trained, train
from mechanisms.listing import review
from mechanisms.listing.measuring import ListingCost, listing_cost
from mechanisms.privacy.budget import Budget, Terms
from mechanisms.privacy.mapping import Mapper, PeriodMapper, RemoteMapper, ThreadMapper, answer_request
from mechanisms.privacy.queries import HeadCount
from mechanisms.products.comparisons import comparisons
from mechanisms.releases.fidelity import Figure, Report
from mechanisms.schema.added_periods import Edition
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period

_MAX_LIST_BYTES = 20 * 10**6
_ROOTS = ("uploads", "towers", "raw")


class Folders(NamedTuple):
    file: str
    towers: str
    partitions: str


def folders_of(owner: UUID) -> Folders:
    """Where an upload, or an erasure, keeps raw data."""
    return Folders(*(f"{root}/{owner}" for root in _ROOTS))


def owners() -> set[UUID]:
    return {UUID(name) for root in _ROOTS for name in storage.folders_in(root)}


def attempt_folder(job: Job) -> str:
    """For the partitions that this attempt writes."""
    return f"{folders_of(job.subject).partitions}/{job.folder}"


def receive(upload: Upload, file: File, towers: File | None) -> None:
    folders = folders_of(upload.pk)
    sources.checked_name(file, "file")
    if towers is not None:
        # Always a copy, since later versions rely on it long after the original may have changed.
        upload.towers_key = storage.save(f"{folders.towers}/{sources.checked_name(towers, 'towers')}", towers)
    sources.receive(upload, file, folders.file)


def public_towers(dataset: Dataset) -> np.ndarray | None:
    """Only their coordinates, and only if the provider has declared them public."""
    if not (dataset.towers_key and dataset.latest):
        return None
    with storage.readable(dataset.towers_key) as path:
        return tower_points(path, dataset.latest.reading_schema)


def check_upload(upload: Upload, schema: Schema) -> bool:
    """False if the check is left to the worker that reads the file."""
    with sources.opened(upload) as (source, towers):
        return check_fit(source, schema, towers=towers)


def sheets_of(upload: Upload, picked: str = "") -> list[str]:
    with sources.opened(upload) as (source, _):
        return sheet_choices(replace(source, sheet=picked or source.sheet))


def propose_schema(upload: Upload) -> dict[str, Any]:
    with sources.opened(upload) as (source, towers):
        return propose(source, towers).model_dump(mode="json")


def check_disk(source: Source, schema: Schema | None, base: Version | None, mode: str) -> int:
    needed = _room_needed(source, schema, base, mode) if schema else 0
    needed += 0 if storage.can_link(source.path) else source.size
    room.check_room(needed, storage.local_folders())
    return needed


def profile_upload(job: Job, upload: Upload, progress: Progress) -> dict[str, Any]:
    with sources.opened(upload, progress) as (source, towers):
        _check_room(job, upload, source, upload.schema)
        return profile(source, upload.schema, towers, _crew(job, upload)).model_dump(mode="json")


@contextmanager
def ingested(
    job: Job,
    upload: Upload,
    schema: Schema,
    progress: Progress,
    base: Version | None = None,
    later: Later | None = None,
) -> Iterator[IngestReport]:
    """Partitions on this machine, for `store`. A later version has a `base`."""
    with sources.opened(upload, progress) as (source, towers), scratch() as into:
        _check_room(job, upload, source, schema, base)
        with _respelt(base if upload.mode == Upload.Mode.APPEND else None, schema) as previous:
            report = ingest(source, schema, into, previous, towers, later, _crew(job, upload, base))
        yield report


def take_step(job: Job, request: bytes, number: int) -> bytes:
    """Of another worker's ingest."""
    return crew.answer(job, _steps_folder(job), request, number)


def store(file: IngestReport, schema: Schema, folder: str, erased: set[int], key: str) -> tuple[list[str], list[str]]:
    """Without the people whose ids have the `erased` digests. Gives the partitions' keys, and the notes."""
    with scratch() as into:
        partitions, notes = erasing.without_erased(file.partitions, schema, erased, key, into)
        storage.adopt(stored := {f"{folder}/{partition.name}": partition for partition in partitions})
        return list(stored), file.notes + notes


def find_erased(file: IngestReport, schema: Schema, erased: set[int], key: str) -> KeptOut | None:
    return erasing.find_erased(file.partitions, schema, erased, key)


def review_upload(
    upload: Upload, file: IngestReport, base: Version, schema: Schema, dropped: dict[str, float]
) -> Review:
    with _respelt(base, schema) as previous:
        replaces = upload.mode == Upload.Mode.REPLACE
        before = IngestReport(list(previous), [], dict(dropped))
        found = review_version(file, before, schema, replaces=replaces, only_new=upload.only_new)
        editions = [*upload.dataset.editions_up_to(base.pk).values(), Edition.of(schema.to_dict(), upload.period_end)]
        found.concerns += sequence_concerns(editions, file.partitions, before.partitions, replaces=replaces)
        return found


def widened_partitions(base: Version, schema: Schema, folder: str) -> list[str]:
    """Those that need no respelling are shared with `base`."""
    keys = []
    for key in base.partitions:
        with storage.readable(key) as path, scratch() as into:
            is_changed = copy_respelt(path, base.reading_schema, schema, into / path.name)
            keys.append(storage.put(into / path.name, folder) if is_changed else key)
    return keys


def sample_folder(job: Job) -> str:
    """For `show_sample`. It must go when the attempt ends."""
    return f"{attempt_folder(job)}-sample"


def show_sample(job: Job, partitions: Sequence[Path], schema: Schema) -> dict[str, Any]:
    """Put some of a file's rows where the worker of another upload finds them, with `shown_sample`."""
    keys = [storage.put(partition, sample_folder(job)) for partition in enough_partitions(partitions)]
    return {"keys": keys, "out_of": len(partitions), "schema": schema.public().to_dict()}


def shown_sample(shown: dict[str, Any]) -> Sample | None:
    return _sample(shown["keys"], Schema.parse(shown["schema"]), shown["out_of"])


def sample_of_files(partitions: Sequence[Path], schema: Schema) -> Sample:
    return sample_of(enough_partitions(partitions), schema, len(partitions))


def sample_of_version(version: Version) -> Sample | None:
    if sample := _sample(version.partitions, version.schema, len(version.partitions)):
        return sample
    version.refresh_from_db()  # an erasure may just have replaced them
    return _sample(version.partitions, version.schema, len(version.partitions))


def people_of(version: Version, key: str) -> People | None:
    if not (sample := sample_of_version(version)):
        return None
    with _opened(version.partitions) as partitions:
        return People(partitions, version.schema, sample.has_distinctive_ids, key)


def foresee_listing(schema: Schema, partitions: Sequence[str], terms: Terms, cap: Budget) -> ListingCost:
    """For the provider alone: it has no noise."""
    return review.foresee(_in_threads(schema, partitions), partial(listing_cost, schema, terms, cap))


def describe_cuts(listed: Schema, partitions: Sequence[str], found: list[str]) -> list[str]:
    """For the provider alone: it has no noise."""
    return review.describe_cuts(_in_threads(listed, partitions), found)


def mapper(schema: Schema, partitions: Sequence[str], job: Job, charge: Entry) -> Mapper:
    """Every paid read starts here, once its charge is committed, so none comes before the receipt."""
    receipts.keep_entry(charge)
    receipts.require_up_to_date(charge.ledger_id)
    if broker.is_redis() and len(partitions) > 1:
        gather = partial(mapreduce.gather, job, charge, partitions=len(partitions), answer=map_partition)
        return RemoteMapper(schema, partitions, gather)
    return _in_threads(schema, partitions)


def map_partition(request: bytes, number: int) -> bytes:
    return answer_request(request, number, lambda key: partial(_open, key))


def train_predictor(schema: Schema, partitions: Sequence[str], progress: Callable[[float], None], seed: int) -> Trained:
    """For the provider's own gateway. It has no noise, so no release may depend on it."""
    return train(schema, [partial(_open, key) for key in partitions], progress, seed)


def can_compare(product: str) -> bool:
    return product in comparisons()


def compare(product: str, version: Version, period: str | None, release: Path) -> dict[str, Any]:
    """For the provider alone: it has no noise."""
    whole = _in_threads(version.schema, version.partitions)
    real = PeriodMapper(whole, Period.read(period, whole.schema)) if period else whole
    if period and not real.sums([HeadCount()])[0]:
        nobody = Figure(
            name="People",
            value=0,
            explanation="Nobody has a row in this period, so all of it is noise.",
            is_share=False,
        )
        return Report(figures=[nobody]).model_dump(mode="json")
    return comparisons()[product](real, release).model_dump(mode="json")


def read_people(schema: Schema, texts: Sequence[str], file: File | None) -> list[set[str]]:
    if file is not None:
        if file.size > _MAX_LIST_BYTES:
            raise InputError(f"The file is larger than the limit of {_MAX_LIST_BYTES:,} bytes. Send only ids.", "file")
        with scratch() as folder:
            (folder / "list").write_bytes(file.read())
            texts = erasing.texts_in_file(folder / "list", schema)
    return erasing.read_people(list(texts), schema, "people" if file is None else "file")


def digests_of(people: Iterable[Iterable[str]], key: str) -> list[int]:
    return erasing.digests_of(people, key)


def receive_people(erasure: Erasure, people: list[set[str]]) -> None:
    """The list is stored as a file, since a database keeps what it deletes for a while."""
    erasure.people_listed = len(people)
    storage.save(_people_key(erasure.pk), ContentFile(json.dumps(people, default=list).encode()))


def listed_people(erasure: Erasure) -> list[list[str]]:
    return list(json.loads(storage.read(_people_key(erasure.pk))))


def partitions_without(erasure: Erasure, versions: Sequence[Version], folder: str) -> tuple[list[list[str]], int]:
    """Each version's partitions without the listed people, and how many of them were found. It deletes nothing."""
    people = listed_people(erasure)
    ids, found = {each for spellings in people for each in spellings}, set[str]()
    partitions: list[list[str]] = []
    for version in versions:
        partitions.append([])
        for key in version.partitions:
            with storage.readable(key) as path, scratch() as into:
                held, left = erasing.copy_without(path, str(version.reading_schema.person), ids, into / path.name)
                found |= held
                if left:
                    partitions[-1].append(storage.put(into / path.name, f"{folder}/{version.number}") if held else key)
    return partitions, sum(not found.isdisjoint(spellings) for spellings in people)


def delete_unused_partitions(owner: UUID, in_use: set[str]) -> None:
    """Of those that an upload or an erasure wrote, in any attempt."""
    for key in set(storage.files_in(folders_of(owner).partitions)) - in_use:
        default_storage.delete(key)


def _crew(job: Job, upload: Upload, base: Version | None = None) -> crew.Workers:
    context = hashlib.sha256(repr((upload.encoding, upload.towers_in_force, base and base.partitions)).encode())
    return crew.Workers(job, _steps_folder(job), upload.sheet, context.hexdigest())


def _steps_folder(job: Job) -> str:
    return f"{folders_of(job.subject).file}/steps-{job.pk}"


def _check_room(job: Job, upload: Upload, source: Source, schema: Schema, base: Version | None = None) -> None:
    """Before the first step, since later the work itself has taken some of the room."""
    folders = storage.local_folders()
    is_in_doubt = room.may_lack_room(source, _bytes_added_to(base, upload.mode), folders)
    # A disk that is quite full is the node's fault, and is waited out.
    if is_in_doubt and not milestones.reached(job) and storage.is_writable():
        room.check_room(_room_needed(source, schema, base, upload.mode), folders)


def _room_needed(source: Source, schema: Schema, base: Version | None, mode: str) -> int:
    own = room.room_needed(source, schema)
    return room.room_for_version(own, _bytes_added_to(base, mode)) if base else own


def _bytes_added_to(base: Version | None, mode: str) -> int:
    return sum(map(default_storage.size, base.partitions)) if base and mode == Upload.Mode.APPEND else 0


def _sample(keys: Sequence[str], schema: Schema, out_of: int) -> Sample | None:
    """None if there are no rows, or no longer."""
    with suppress(FileNotFoundError), ExitStack() as opened:
        if partitions := enough_partitions(opened.enter_context(storage.readable(key)) for key in keys):
            return sample_of(partitions, schema, out_of)
    return None


@contextmanager
def _opened(keys: Sequence[str]) -> Iterator[list[Path]]:
    with ExitStack() as opened:
        yield [opened.enter_context(storage.readable(key)) for key in keys]


@contextmanager
def _respelt(version: Version | None, schema: Schema) -> Iterator[list[Path]]:
    """A version's partitions as they would be under a wider schema."""
    if version is None:
        yield []
        return
    with _opened(version.partitions) as partitions, scratch() as into:
        copies = {path: into / str(number) for number, path in enumerate(partitions)}
        yield [
            copy if copy_respelt(path, version.reading_schema, schema, copy) else path for path, copy in copies.items()
        ]


def _people_key(erasure: UUID) -> str:
    return f"{folders_of(erasure).file}/people"


def _in_threads(schema: Schema, partitions: Sequence[str]) -> ThreadMapper:
    return ThreadMapper(schema, [partial(_open, key) for key in partitions])


def _open(key: str) -> Any:
    return default_storage.open(key)
