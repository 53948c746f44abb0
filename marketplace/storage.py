"""Private files, reached only through Django's storage so that they need not be on this machine."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


@contextmanager
def scratch() -> Iterator[Path]:
    """A private temporary folder, for libraries that need paths."""
    with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
        yield Path(folder)


@cache
def process_folder() -> str:
    """This process's temporary files. It holds a lock on the folder for as long as it lives."""
    folder = tempfile.mkdtemp(prefix="process-", dir=settings.FILE_UPLOAD_TEMP_DIR)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    return folder


def delete_abandoned_scratch() -> None:
    """Copies of raw data that a killed process left. A new folder may not be locked yet."""
    for folder in Path(settings.FILE_UPLOAD_TEMP_DIR).glob("process-*"):
        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            if folder.stat().st_mtime < time.time() - 5:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


class NodeFile(File):
    """A file that is already on this machine. It stays its owner's, and is never moved or changed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.open("rb"), path.name)
        self.path = path.resolve()


def keep(file: File, key: str) -> str:
    """A node's file gets a second name in place of a copy, where it shares a file system with the storage."""
    if isinstance(file, NodeFile) and (link := _path(key)):
        with suppress(OSError):
            link.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.link(file.path, link)
            return key
    return default_storage.save(key, file)


@contextmanager
def readable(key: str) -> Iterator[Path]:
    """A stored file's path, for reading only. It is a copy only where the storage is elsewhere."""
    if path := _path(key):
        yield path
    else:
        with scratch() as folder:
            yield fetch(key, folder / Path(key).name)


def put(path: Path, folder: str) -> str:
    with path.open("rb") as content:
        return default_storage.save(f"{folder}/{path.name}", File(content))


def write_once(key: str, content: bytes) -> None:
    """The file appears whole or not at all, and outlasts a power cut. One that is there already stays."""
    if default_storage.exists(key):
        return
    if not (path := _path(key)):
        default_storage.save(key, ContentFile(content))
        return
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix="draft-", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    with ExitStack() as stack:
        stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        os.fsync(folder)


def fetch(key: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(key) as stored, path.open("wb") as copy:
        shutil.copyfileobj(stored, copy)
    return path


def delete_folder(folder: str, but: str | None = None) -> None:
    """Delete a folder's files and subfolders, except the subfolder `but`."""
    with suppress(FileNotFoundError):
        subfolders, files = default_storage.listdir(folder)
        for name in files:
            default_storage.delete(f"{folder}/{name}")
        for name in subfolders:
            if name != but:
                delete_folder(f"{folder}/{name}")
        if but is None:
            default_storage.delete(folder)


def files_in(folder: str) -> Iterator[str]:
    """The keys of a folder's files, and of its subfolders'."""
    with suppress(FileNotFoundError):
        subfolders, files = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in files)
        for name in subfolders:
            yield from files_in(f"{folder}/{name}")


def folders_in(folder: str) -> list[str]:
    try:
        return default_storage.listdir(folder)[0]
    except FileNotFoundError:
        return []


def _path(key: str) -> Path | None:
    try:
        return Path(default_storage.path(key))
    except NotImplementedError:
        return None
