"""Private files, reached only through Django's storage so that they need not be on this machine."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from django.conf import settings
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
    if not isinstance(file, NodeFile):
        return save(key, file)
    keep_all({key: file.path})
    return key


def keep_all(paths: dict[str, Path]) -> None:
    """Files of this machine, under new keys. Each gets a second name in place of a copy, where it can."""
    for key, path in paths.items():
        if not _linked(path, _path(key)):
            with path.open("rb") as content:
                default_storage.save(key, File(content))
    _flush(*paths)


def adopt(paths: dict[str, Path]) -> None:
    """As `keep_all`, for files of Stoa's own that will not be written to again."""
    for path in paths.values():
        path.chmod(settings.FILE_UPLOAD_PERMISSIONS)
    keep_all(paths)


def bring(key: str, path: Path) -> None:
    """As `fetch`, for reading only."""
    if not _linked(_path(key), path):
        fetch(key, path)


def local_folders() -> list[Path]:
    """Where on this machine files are stored, if they are."""
    return [next(each for each in (path, *path.parents) if each.exists())] if (path := _path("")) else []


def can_link(path: Path) -> bool:
    """False where `keep` is sure to copy it to this machine's storage."""
    return all(folder.stat().st_dev == path.stat().st_dev for folder in local_folders())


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


def _linked(path: Path | None, link: Path | None) -> bool:
    if path and link:
        with suppress(OSError):
            for folder in reversed(link.parents):
                if not folder.exists():
                    folder.mkdir(settings.FILE_UPLOAD_DIRECTORY_PERMISSIONS, exist_ok=True)
            os.link(path.resolve(), link)
            return True
    return False


def _flush(*keys: str) -> None:
    """The files, and the folders that lead to them, which may be new."""
    paths = {key: path for key in keys if (path := _path(key))}
    above = {folder for key, path in paths.items() for folder in path.parents[: len(Path(key).parts)]}
    for each in (*paths.values(), *sorted(above, reverse=True)):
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
