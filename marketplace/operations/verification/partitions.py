"""A version, against the files that it names."""

from collections.abc import Iterator

from django.core.files.storage import default_storage

from marketplace.datasets.models import Version


def version_problems(version: Version) -> Iterator[str]:
    missing = {key for key in version.partitions if not default_storage.exists(key)}
    if missing:
        version.refresh_from_db()  # an erasure may just have replaced them
    if missing.intersection(version.partitions):
        yield "some of its raw data is missing, so an order for it would be charged and fail."
