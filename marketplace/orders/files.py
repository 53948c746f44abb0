"""A release's files, between a worker's folder and storage."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.utils import timezone

from marketplace.core import storage
from marketplace.core.scratch import scratch
from marketplace.jobs import tentative
from marketplace.orders.models import Release, ReleaseFile
from mechanisms.releases.manifest import Manifest


@contextmanager
def fetched(release: Release) -> Iterator[Path]:
    with scratch() as folder:
        for file in release.files.all():
            storage.fetch(file.key, folder / file.name)
        yield folder


@contextmanager
def stored(release: Release, folder: str, write: Callable[[Path], Manifest]) -> Iterator[Callable[[], Release]]:
    """`write` fills a directory and returns its manifest.

    Gives the function that publishes the release. Unless its transaction commits, the files are deleted.
    """
    with scratch() as made:
        release.manifest = write(made).to_json()
        with tentative.writing(folder) as keep:
            files = [_store(release, path, folder) for path in sorted(made.iterdir())]

            def publish() -> Release:
                keep()
                release.save(force_insert=True)
                ReleaseFile.objects.bulk_create(files)
                return release

            yield publish


def identity_of(release: Release) -> dict[str, object]:
    """How its manifest names it."""
    return {
        "id": str(release.pk),
        "dataset": {"id": str(release.dataset.pk), "title": release.dataset.title},
        "version": release.version.number,
        "created_at": timezone.now().isoformat(timespec="minutes"),
    }


def _store(release: Release, path: Path, folder: str) -> ReleaseFile:
    with path.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    key = storage.put(path, folder)
    return ReleaseFile(release=release, name=path.name, key=key, size=path.stat().st_size, sha256=checksum)
