"""Temporary files, which often hold raw rows. Each process has a folder of them, which goes once it has died."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from django.conf import settings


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
    for folder in _root().glob("process-*"):
        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


def _own_folder() -> str:
    if not Path(_folder_of(os.getpid())).exists():  # an operator has cleared it away
        _folder_of.cache_clear()
    return _folder_of(os.getpid())


@cache
def _folder_of(process: int) -> str:
    """It is locked for as long as the process lives, and gets the name that is swept only once it is."""
    delete_abandoned_scratch()  # a machine with no worker has no sweeper
    _root().mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{process}-", dir=_root()))
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    return str(folder.rename(folder.with_name(f"process-{folder.name}")))


def _root() -> Path:
    return Path(settings.STOA_HOME, "tmp")
