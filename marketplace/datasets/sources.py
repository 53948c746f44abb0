"""An upload's own file or folder: storing it, and opening it again. It is raw data."""

import hmac
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile

from marketplace.core import storage
from marketplace.datasets.models import Upload
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import FolderFile, Progress, Source, unwatched
from mechanisms.ingest.formats.text_lines import first_bytes

_FINGERPRINT_BYTES = 32 * 2**20


class NodeFolder(File):
    """A folder of tables that is already on this machine. They stay their owner's, as a `NodeFile` does."""

    def __init__(self, source: Source) -> None:
        super().__init__(None, source.path.resolve().name)
        self.path, self.files, self.size = source.path, source.files, source.size


def receive(upload: Upload, file: File, folder: str) -> None:
    """A folder's files are stored by number, beside a list of their names and sizes."""
    upload.file_name = checked_name(file, "file")
    if isinstance(file, NodeFolder):
        upload.origin = Upload.Origin.FOLDER
        storage.keep_all({f"{folder}/{at}": file.path / each.name for at, each in enumerate(file.files)})
        listing = json.dumps([(each.name, each.size) for each in file.files])
        upload.file_key = storage.save(f"{folder}/files.json", ContentFile(listing.encode()))
    else:
        upload.origin = Upload.Origin.FILE if isinstance(file, storage.NodeFile) else Upload.Origin.UPLOAD
        upload.file_key = storage.keep(file, f"{folder}/{upload.file_name}")


@contextmanager
def opened(upload: Upload, progress: Progress = unwatched) -> Iterator[tuple[Source, Path | None]]:
    """With its table of towers."""
    key = upload.towers_in_force
    with storage.readable(upload.file_key) as path, storage.readable(key) if key else nullcontext() as towers:
        folder = upload.file_key.rpartition("/")[0]
        listing = json.loads(path.read_bytes()) if upload.origin == Upload.Origin.FOLDER else []
        files = tuple(
            FolderFile(name, size, partial(storage.readable, f"{folder}/{at}"))
            for at, (name, size) in enumerate(listing)
        )
        is_local = upload.origin != Upload.Origin.UPLOAD
        yield Source(path, upload.encoding, upload.sheet, progress=progress, files=files, is_local=is_local), towers


def fingerprint(upload: Upload) -> str:
    """Of how the file begins, without any gzip. Files that agree so far are about the same people."""
    with opened(upload) as (source, _), source.first() as path:
        return hmac.digest(upload.dataset.provider_id.bytes, first_bytes(path, _FINGERPRINT_BYTES), "sha256").hex()


def checked_name(file: File, field: str) -> str:
    what = "table of towers" if field == "towers" else "file"
    if not file.size:
        raise InputError(f"The {what} is empty. Upload one with a header and rows.", field)
    if file.size > settings.STOA_MAX_UPLOAD_BYTES and not isinstance(file, storage.NodeFile | NodeFolder):
        raise InputError(f"The {what} is larger than the limit of {settings.STOA_MAX_UPLOAD_BYTES:,} bytes.", field)
    return re.sub(r"[^\w .-]", "_", Path(file.name or "").name)[-60:].strip(". ") or "upload"
