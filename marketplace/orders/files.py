"""A release's files, between a worker's folder and storage."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from marketplace.core import storage
from marketplace.core.scratch import scratch
from marketplace.jobs import tentative
from marketplace.orders.models import Release, ReleaseFile


@contextmanager
def fetched(release: Release) -> Iterator[Path]:
    with scratch() as folder:
        for file in release.files.all():
            storage.fetch(file.key, folder / file.name)
        yield folder


@contextmanager
def stored(release: Release, made: Path, folder: str) -> Iterator[Callable[[], None]]:
    """Gives the function that publishes the release. Unless its transaction commits, the files are deleted."""
    with tentative.writing(folder) as keep:
        files = [_store(release, path, folder) for path in sorted(made.iterdir())]

        def publish() -> None:
            keep()
            release.save(force_insert=True)
            ReleaseFile.objects.bulk_create(files)

        yield publish


def _store(release: Release, path: Path, folder: str) -> ReleaseFile:
    with path.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    key = storage.put(path, folder)
    return ReleaseFile(release=release, name=path.name, key=key, size=path.stat().st_size, sha256=checksum)
