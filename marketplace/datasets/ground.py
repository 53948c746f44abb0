"""What a provider makes public about the land: a table of places, an outline, and where its towers are."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from uuid import uuid4

import shapely
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core import storage
from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets import raw
from marketplace.datasets.models import Dataset, Upload
from marketplace.jobs import tentative
from mechanisms.errors import InputError
from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.geo.places import Places
from mechanisms.lbs.places import read_places
from mechanisms.releases.ground import check_ground, ground_of, read_outline
from mechanisms.schema.model import Schema

MAX_PLACES_BYTES = 100 * 10**6
PARTS = {"places_key": "the table of places", "outline_key": "the outline", "towers_key": "the towers"}
_NO_TOWERS = "There is no table of towers to make public. Send one with this data file."
_OLD_TOWERS = (
    "Its table of towers is private, so made-up records still lie on the earlier one, which is public. "
    "To use this one, make the towers public again."
)


def folders_of(dataset: Dataset) -> tuple[str, str]:
    """The second holds only a table from before tables could be replaced."""
    return f"ground/{dataset.pk}", f"places/{dataset.pk}"


def current(dataset: Dataset) -> Ground:
    """All from one moment, although the provider may be replacing a file. Tables have none."""
    if dataset.require_schema().kind != "mobility":
        return NO_GROUND
    while True:
        dataset.refresh_from_db(fields=[*PARTS])
        try:
            return _read(dataset)
        except (InputError, OSError):
            if Dataset.objects.get(pk=dataset.pk).ground_edition == dataset.ground_edition:
                raise


def places_of(dataset: Dataset) -> Places | None:
    if not dataset.places_key:
        return None
    with storage.readable(dataset.places_key) as path:
        return read_places(path)


def problems(dataset: Dataset) -> Iterator[str]:
    """As after a restore of a database that is older than a replacement."""
    for field, part in PARTS.items():
        is_gone = (key := getattr(dataset, field)) and not default_storage.exists(key)
        if is_gone and Dataset.objects.filter(pk=dataset.pk, **{field: key}).exists():  # and not just replaced
            yield f"The file with {part} is missing. The provider must replace or remove it."


def warnings(dataset: Dataset, schema: Schema) -> list[str]:
    """For files that came before the box was known."""
    try:
        _check(dataset, schema)
    except InputError as error:
        return [str(error)]
    return []


def receive(
    first: Upload, places: File | None, outline: File | None, public_towers: bool, schema: Schema | None
) -> None:
    """With a new data set's first file. It saves no row."""
    dataset = first.dataset
    if public_towers:
        require_towers(first)
        dataset.towers_key = first.towers_key
    _store(dataset, folders_of(dataset)[0], places, outline)
    _check(dataset, schema)


def change(
    by: User,
    dataset: Dataset,
    places: File | None = None,
    outline: File | None = None,
    public_towers: bool | None = None,
    remove_places: bool = False,
    remove_outline: bool = False,
) -> None:
    """What is not named stays. It costs no budget, and releases already made keep what they have."""
    require_provider_of(by, dataset.provider_id)
    changed: dict[str, str] = {}
    for name, file, is_removed in (("places", places, remove_places), ("outline", outline, remove_outline)):
        if is_removed and file is not None:
            raise InputError("A file cannot be both replaced and removed. Choose one of the two.", name)
        if is_removed:
            changed[f"{name}_key"] = ""
    if public_towers is not None:
        changed["towers_key"] = require_towers(_with_the_towers(dataset)) if public_towers else ""
    wanted, folder = Dataset.objects.get(pk=dataset.pk), f"{folders_of(dataset)[0]}/{uuid4()}"
    with tentative.writing(folder) as keep:
        changed |= _store(wanted, folder, places, outline)
        vars(wanted).update(changed)
        if any(changed.values()):  # taking something back is never refused
            _check(wanted, known_schema(wanted))
        with transaction.atomic():
            keep()
            _record(by, dataset, changed)
            if public_towers is False:
                dataset.uploads.update(public_towers=False)


def follow(upload: Upload, dataset: Dataset) -> list[str]:
    """In the transaction that lists a version. Gives notes for its provider."""
    dataset.lock()
    if Upload.objects.filter(pk=upload.pk, public_towers=True).exists():
        _record(upload.by, dataset, {"towers_key": upload.towers_key})
    return [_OLD_TOWERS] if upload.towers_key and dataset.towers_key not in ("", upload.towers_key) else []


def require_towers(upload: Upload | None) -> str:
    """Only its own, since the table that a version inherits may be one that is still queued, and private."""
    if not (upload and (key := upload.towers_key)):
        raise InputError(_NO_TOWERS, "public_towers")
    return key


def towers_in_use(dataset: Dataset) -> str:
    """The key of the table that `public_towers` would make public, if there is one."""
    upload = _with_the_towers(dataset)
    return upload.towers_key if upload else ""


def known_schema(dataset: Dataset) -> Schema | None:
    """For its provider alone. A draft's is the one last reviewed."""
    if dataset.latest:
        return dataset.latest.schema
    first = dataset.uploads.get()
    return first.schema if first.schema_json else None


def _with_the_towers(dataset: Dataset) -> Upload | None:
    uploads = dataset.uploads.filter(status=Upload.Status.LISTED) if dataset.latest_id else dataset.uploads
    return uploads.exclude(towers_key="").first()


def _read(dataset: Dataset) -> Ground:
    outline = shapely.from_wkb(storage.read(dataset.outline_key)) if dataset.outline_key else None
    return ground_of(places_of(dataset), outline, raw.public_towers(dataset), dataset.ground_edition)


def _check(dataset: Dataset, schema: Schema | None) -> None:
    if lost := next(problems(dataset), None):
        raise InputError(lost)
    ground = _read(dataset)
    if schema:
        check_ground(ground, schema)


def _store(dataset: Dataset, folder: str, places: File | None, outline: File | None) -> dict[str, str]:
    """Each file has a folder of its own, which goes when it is replaced."""
    keys = {}
    if places is not None:
        if places.size > MAX_PLACES_BYTES:
            raise InputError(f"The table of places is larger than the limit of {MAX_PLACES_BYTES:,} bytes.", "places")
        keys["places_key"] = storage.save(f"{folder}/places/places", places)
    if outline is not None:
        united = read_outline(outline)
        keys["outline_key"] = storage.save(f"{folder}/outline/outline.wkb", ContentFile(united.wkb))
    vars(dataset).update(keys)
    return keys


def _record(by: User, dataset: Dataset, changed: dict[str, str]) -> None:
    try:
        dataset.lock()
    except Dataset.DoesNotExist:
        raise NotFound("This draft was discarded.") from None
    if any(changed.values()) and dataset.is_erased:
        raise Conflict("All of this data set's raw data is erased, so no more releases are made of it.")
    if changed.get("places_key") == "" and Dataset.objects.filter(pk=dataset.pk, gateway__uses_table=True).exists():
        raise Conflict("The gateway answers from this table of places. Replace the table, or change the gateway first.")
    done = []
    for field, key in changed.items():
        if (old := getattr(dataset, field)) != key:
            done.append(f"{'Replaced' if old and key else 'Published' if key else 'Withdrew'} {PARTS[field]}.")
            if old and field != "towers_key":  # later versions still need the towers
                tentative.discard(str(PurePosixPath(old).parent))
    vars(dataset).update(changed)
    dataset.save(update_fields=changed)
    if done and dataset.latest_id:
        action_log.record(by, "changed what is public about the land", dataset, " ".join(done))
