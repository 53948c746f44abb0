"""Private files, reached only through Django's storage so that they need not be on this machine."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from marketplace.core.scratch import scratch

log = logging.getLogger(__name__)


class NodeFile(File):
    """A file that is already on this machine. It stays its owner's, and is never moved or changed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.open("rb"), path.name)
        self.path = path.resolve()


def save(key: str, content: File) -> str:
    """It is on the disk before a row can refer to it, so it outlasts a power cut as the row does."""
    key = default_storage.save(key, content)
    _flush(key)
    return key


def keep(file: File, key: str) -> str:
    """A node's file gets a second name in place of a copy, where it shares a file system with the storage."""
    if isinstance(file, NodeFile) and (link := _path(key)):
        with suppress(OSError):
            link.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.link(file.path, link)
            _flush(key)
            return key
    return save(key, file)


@contextmanager
def readable(key: str) -> Iterator[Path]:
    """A stored file's path, for reading only. It is a copy only where the storage is elsewhere."""
    if path := _path(key):
        yield path
    else:
        with scratch() as folder:
            yield fetch(key, folder / Path(key).name)


def read(key: str) -> bytes:
    with default_storage.open(key) as file:
        return bytes(file.read())


def put(path: Path, folder: str) -> str:
    with path.open("rb") as content:
        return save(f"{folder}/{path.name}", File(content))


def write_once(key: str, content: bytes) -> None:
    """The file appears whole or not at all, and outlasts a power cut. One that is there already stays."""
    if default_storage.exists(key):
        return
    if not (path := _path(key)):
        default_storage.save(key, ContentFile(content))
        return
    draft = str(Path(key).with_name(f"draft-{uuid4()}"))
    try:
        written = Path(default_storage.path(default_storage.save(draft, ContentFile(content))))
        _sync(written)
        written.replace(path)
    except OSError:
        default_storage.delete(draft)
        raise
    _flush(key)


def is_writable() -> bool:
    """Both the storage and this machine's temporary folder."""
    key, content = f"health/{uuid4()}", bytes(2**12)
    try:
        with scratch() as folder:
            (folder / "probe").write_bytes(content)
        try:
            default_storage.save(key, ContentFile(content))
        finally:
            default_storage.delete(key)
    except Exception as error:
        log.warning("A file could not be written (%s).", type(error).__name__)
        return False
    return True


def fetch(key: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(key) as stored, path.open("wb") as copy:
        shutil.copyfileobj(stored, copy)
    return path


def delete_folder(folder: str) -> None:
    with suppress(FileNotFoundError):
        subfolders, files = default_storage.listdir(folder)
        for name in files:
            default_storage.delete(f"{folder}/{name}")
        for name in subfolders:
            delete_folder(f"{folder}/{name}")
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


def _flush(key: str) -> None:
    """The file, and the folders that lead to it, which may be new."""
    if path := _path(key):
        for each in (path, *path.parents[: len(Path(key).parts)]):
            _sync(each)


def _sync(path: Path) -> None:
    with ExitStack() as stack:
        stack.callback(os.close, handle := os.open(path, os.O_RDONLY))
        os.fsync(handle)


def _path(key: str) -> Path | None:
    try:
        return Path(default_storage.path(key))
    except NotImplementedError:
        return None
