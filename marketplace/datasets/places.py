"""A data set's table of public places. The provider declares it public by sending it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage

from marketplace import storage
from marketplace.datasets.models import Dataset
from mechanisms.errors import InputError
from mechanisms.lbs.places import Places, read_places

MAX_BYTES = 100 * 10**6


@contextmanager
def receiving_places(dataset: Dataset, file: File | None) -> Iterator[None]:
    """Store a readable table of places, and keep it only if the block succeeds."""
    try:
        if file is not None:
            if file.size > MAX_BYTES:
                raise InputError(f"The table of places is larger than the limit of {MAX_BYTES:,} bytes.", "places")
            dataset.places_key = default_storage.save(f"places/{dataset.pk}/places", file)
            places_of(dataset)
        yield
    except BaseException:
        delete_places(dataset)
        raise


def places_file(dataset: Dataset) -> AbstractContextManager[Path | None]:
    return storage.readable(dataset.places_key) if dataset.places_key else nullcontext()


def places_of(dataset: Dataset) -> Places | None:
    with places_file(dataset) as path:
        return read_places(path) if path else None


def delete_places(dataset: Dataset) -> None:
    storage.delete_folder(f"places/{dataset.pk}")
