"""Temporary files, which often hold raw rows. Each process has a folder of them, which goes once it has died."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from uuid import uuid4

from django.conf import settings

from marketplace.core import locks


@contextmanager
def scratch() -> Iterator[Path]:
    """A private temporary folder, for libraries that need paths."""
    with tempfile.TemporaryDirectory(dir=_own_folder()) as folder:
        yield Path(folder)


def keep_temporary_files_in_reach(**_: object) -> None:
    """For those that libraries make, such as an upload in transit and what ingest spills."""
    try:
        tempfile.tempdir = _own_folder()
    except OSError:  # a full disk must not stop a request that writes nothing
        tempfile.tempdir = str(_root())


def delete_abandoned_scratch() -> None:
    for folder in locks.abandoned(_root(), "process-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _own_folder() -> str:
    if not Path(_folder_of(os.getpid())).exists():  # an operator has cleared it away
        _folder_of.cache_clear()
    return _folder_of(os.getpid())


@cache
def _folder_of(process: int) -> str:
    delete_abandoned_scratch()  # a machine with no worker has no sweeper
    folder = _root() / f"process-{process}-{uuid4().hex[:8]}"
    locks.make_locked(folder)
    return str(folder)


def _root() -> Path:
    return Path(settings.STOA_HOME, "tmp")
