"""A release's files, between a worker's folder and storage."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marketplace import storage
from marketplace.orders.models import Release, ReleaseFile


@contextmanager
def fetched(release: Release) -> Iterator[Path]:
    with storage.scratch() as folder:
        for file in release.files.all():
            storage.fetch(file.key, folder / file.name)
        yield folder


def store(release: Release, path: Path, folder: str) -> ReleaseFile:
    with path.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    key = storage.put(path, folder)
    return ReleaseFile(release=release, name=path.name, key=key, size=path.stat().st_size, sha256=checksum)
