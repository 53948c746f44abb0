"""The only module that touches stored raw data: uploads, and the partitions made from them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from marketplace import storage
from marketplace.datasets.models import Upload
from mechanisms.data.ingest import check_fit, ingest
from mechanisms.data.profile import profile
from mechanisms.data.propose import propose
from mechanisms.data.schema import Schema
from mechanisms.errors import InputError
from mechanisms.privacy.mapping import ThreadMapper


@contextmanager
def receiving(upload: Upload, file: File, schema: Schema | None) -> Iterator[None]:
    """Store a file that fits `schema`, and keep it only if the block succeeds."""
    if not file.size:
        raise InputError("The file is empty. Upload one with a header and rows.", "file")
    if file.size > settings.STOA_MAX_UPLOAD_BYTES:
        raise InputError(f"The file is larger than the limit of {settings.STOA_MAX_UPLOAD_BYTES:,} bytes.", "file")
    upload.file_name = re.sub(r"[^\w .-]", "_", Path(file.name or "").name)[-60:].strip(". ") or "upload"
    try:
        upload.file_key = default_storage.save(f"uploads/{upload.pk}/file", file)
        if schema:
            check_upload(upload, schema)
        yield
    except BaseException:
        delete_file(upload)
        raise


def check_upload(upload: Upload, schema: Schema) -> None:
    with _local(upload) as path:
        check_fit(path, schema)


def propose_schema(upload: Upload) -> dict[str, Any]:
    with _local(upload) as path:
        return propose(path).model_dump(mode="json")


def profile_upload(upload: Upload) -> dict[str, Any]:
    with _local(upload) as path:
        return profile(path, upload.schema).model_dump(mode="json")


def ingest_upload(
    upload: Upload, schema: Schema, attempt: str, previous: Sequence[str] = ()
) -> tuple[list[str], list[str]]:
    """The keys of the new partitions, and notes for the provider. Each attempt writes to a folder of its own."""
    with _local(upload) as path, storage.scratch() as folder:
        earlier = [storage.fetch(key, folder / "previous" / Path(key).name) for key in previous]
        (into := folder / "new").mkdir()
        report = ingest(path, schema, into, earlier)
        return [storage.put(partition, f"raw/{upload.pk}/{attempt}") for partition in report.partitions], report.notes


def mapper(schema: Schema, partitions: Sequence[str]) -> ThreadMapper:
    return ThreadMapper(schema, [partial(_open, key) for key in partitions])


def delete_file(upload: Upload) -> None:
    storage.delete_folder(f"uploads/{upload.pk}")


def delete_partitions(upload: Upload, but_attempt: str | None = None) -> None:
    storage.delete_folder(f"raw/{upload.pk}", but_attempt)


def _open(key: str) -> Any:
    return default_storage.open(key)


@contextmanager
def _local(upload: Upload) -> Iterator[Path]:
    with storage.scratch() as folder:
        yield storage.fetch(upload.file_key, folder / upload.file_name)
