"""A data set's table of public places. The provider declares it public by sending it."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from django.core.files import File

from marketplace.core import storage
from marketplace.datasets.models import Dataset
from mechanisms.errors import InputError
from mechanisms.lbs.places import Places, read_places

MAX_BYTES = 100 * 10**6


def places_folder(dataset: Dataset) -> str:
    return f"places/{dataset.pk}"


def receive_places(dataset: Dataset, file: File) -> None:
    """Store a table of places, and check that it can be read."""
    if file.size > MAX_BYTES:
        raise InputError(f"The table of places is larger than the limit of {MAX_BYTES:,} bytes.", "places")
    dataset.places_key = storage.save(f"{places_folder(dataset)}/places", file)
    places_of(dataset)


def places_file(dataset: Dataset) -> AbstractContextManager[Path | None]:
    return storage.readable(dataset.places_key) if dataset.places_key else nullcontext()


def places_of(dataset: Dataset) -> Places | None:
    with places_file(dataset) as path:
        return read_places(path) if path else None
