"""Private files, reached only through Django's storage so that they need not be on this machine."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage


@contextmanager
def scratch() -> Iterator[Path]:
    """A private temporary folder, for libraries that need paths."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        yield Path(folder)


def put(path: Path, folder: str) -> str:
    with path.open("rb") as content:
        return default_storage.save(f"{folder}/{path.name}", File(content))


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
