"""Keyed digests of the ids that were erased from a ledger's data sets, so that no later file brings them back.

They lie beside the receipts, which a restore never rolls back, as one file for each erasure and each readmission.
"""

import json
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.utils.crypto import salted_hmac

from marketplace.core import storage
from mechanisms.format_versions import Format

FORMAT = Format(version=1)
_ROOT = "receipts/erased"


def key_of(provider: UUID) -> str:
    """From the secret key, so that a copy of the files or of the database alone lets no one be looked up."""
    return salted_hmac("stoa.people", provider.bytes, algorithm="sha256").hexdigest()[:32]


def record(ledger: UUID, name: UUID, at: datetime, digests: Iterable[int], are_erased: bool) -> None:
    """Doing it again changes nothing."""
    entry = {"format": FORMAT.version, "at": at.timestamp(), "erased": are_erased, "digests": list(digests)}
    storage.write_once(f"{_ROOT}/{ledger}/{name}.json", json.dumps(entry).encode())


def has_any(ledger: UUID) -> bool:
    return bool(_keys(ledger))


def digests(ledger: UUID) -> set[int]:
    """Of those who are kept out now."""
    entries = [FORMAT.parse(storage.read(key), key) for key in _keys(ledger)]
    kept_out: set[int] = set()
    for entry in sorted(entries, key=lambda entry: entry["at"]):
        (kept_out.update if entry["erased"] else kept_out.difference_update)(entry["digests"])
    return kept_out


def _keys(ledger: UUID) -> list[str]:
    """Without any draft that a crash left."""
    return [key for key in storage.files_in(f"{_ROOT}/{ledger}") if key.endswith(".json")]
