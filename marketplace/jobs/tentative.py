"""Stored files that no row refers to, yet or any more. They are mostly raw data, so not even a crash may leave them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from marketplace import storage
from marketplace.jobs import services as jobs
from marketplace.jobs.models import TentativeFiles

log = logging.getLogger(__name__)


@contextmanager
def writing(*folders: str) -> Iterator[Callable[[], None]]:
    """Gives `keep`. Call it in the transaction that records the files: unless that commits, they are deleted."""
    held = TentativeFiles.objects.filter(
        pk=TentativeFiles.objects.create(folders=folders, leased_until=timezone.now() + jobs.LEASE).pk,
        leased_until__isnull=False,
    )
    may_be_kept = False

    def keep() -> None:
        nonlocal may_be_kept
        if not held.delete()[0]:
            raise jobs.LeaseLost
        may_be_kept = True

    try:
        with jobs.heartbeat(lambda: held.update(leased_until=timezone.now() + jobs.LEASE), jobs.HEARTBEAT):
            yield keep
    finally:
        # A commit can succeed and still raise, so once `keep` has run only the database knows.
        try:
            if not may_be_kept or held.exists():
                _delete(folders)
                held.delete()
        except Exception as error:
            log.warning("Unused files are left to the sweeper (%s).", type(error).__name__)


def discard(*folders: str) -> None:
    """Delete folders if the caller's transaction commits."""
    files = TentativeFiles.objects.create(folders=folders)
    transaction.on_commit(lambda: _sweep(files), robust=True)


def delete_abandoned_files() -> None:
    TentativeFiles.objects.filter(leased_until__lt=timezone.now()).update(leased_until=None)
    for files in TentativeFiles.objects.filter(leased_until=None):
        _sweep(files)


def _sweep(files: TentativeFiles) -> None:
    _delete(files.folders)
    files.delete()


def _delete(folders: Sequence[str]) -> None:
    for folder in folders:
        storage.delete_folder(folder)
