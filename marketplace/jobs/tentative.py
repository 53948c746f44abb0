"""Stored files that no row refers to, yet or any more. They are mostly raw data, so not even a crash may leave them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from marketplace.core import storage
from marketplace.jobs import services as jobs
from marketplace.jobs.models import TentativeFiles

SWEPT_FOR = timedelta(days=1)
"""A writer that lost its lease may still be writing, and may then be killed."""

log = logging.getLogger(__name__)


@contextmanager
def writing(*folders: str) -> Iterator[Callable[[], None]]:
    """Gives `keep`. Call it in the transaction that records the files: unless that commits, they are deleted."""
    files = TentativeFiles.objects.create(folders=folders, leased_until=jobs.LEASE.end())
    row = TentativeFiles.objects.filter(pk=files.pk)
    held, may_be_kept = row.exclude(leased_until=None), False

    def keep() -> None:
        nonlocal may_be_kept
        if not held.delete()[0]:
            raise jobs.LeaseLost
        may_be_kept = True

    try:
        with jobs.LEASE.keeping(held):
            yield keep
    finally:
        with _leaving_faults_to_the_sweeper():
            # A commit can raise and still succeed. An update, unlike a read, waits for one that is under way.
            if not may_be_kept or row.update(leased_until=None):
                _delete(files)


def discard(*folders: str) -> None:
    """Delete folders if the caller's transaction commits."""
    files = TentativeFiles.objects.create(folders=folders)
    transaction.on_commit(lambda: _delete(files), robust=True)


def has_kept_files(folder: str) -> bool:
    """Rows are read before and after the files, since a row is made before its files and deleted after them."""

    def tentative_folders() -> set[str]:
        return {f"{each}/" for folders in TentativeFiles.objects.values_list("folders", flat=True) for each in folders}

    before, files = tentative_folders(), list(storage.files_in(folder))
    unkept = tuple(before | tentative_folders())
    return any(not key.startswith(unkept) for key in files)


def delete_abandoned_files() -> None:
    now = timezone.now()
    TentativeFiles.objects.filter(leased_until__lt=now).update(leased_until=None)
    for files in TentativeFiles.objects.filter(leased_until=None):
        with _leaving_faults_to_the_sweeper():
            _delete(files, for_good=files.created_at < now - SWEPT_FOR)


def _delete(files: TentativeFiles, for_good: bool = True) -> None:
    for folder in files.folders:
        storage.delete_folder(folder)
    if for_good:
        files.delete()


@contextmanager
def _leaving_faults_to_the_sweeper() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("Unused files could not be deleted (%s). The sweeper will try again.", type(error).__name__)
