"""Receipts: what a restored database must not forget, kept in file storage, which a restore never rolls back.

A receipt is written only after its row is committed, and is listed before its row is looked for. So one with no row
always means that the database went back in time, never that a process crashed or is halfway through.
"""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import pydantic
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from marketplace.core import storage
from marketplace.core.errors import Conflict
from marketplace.core.prepared import prepared
from marketplace.ledger.models import Entry, Fork, Ledger
from mechanisms.format_versions import Format

FORMAT = Format(version=2)
BEHIND = "This node was restored from a backup, and its operator must bring the ledger up to date. Try again later."
KINDS_OF_ENTRY = (Entry.Kind.CHARGE, Entry.Kind.CAP)
_ROOT = "receipts/ledgers"


class LedgerBehind(Conflict):
    def __init__(self) -> None:
        super().__init__(BEHIND)


class Receipt(pydantic.BaseModel):
    """Of a charge, a cap, an erasure or a retirement, whose id it has. It holds nothing about any person."""

    format: int = FORMAT.version
    kind: Literal["charge", "cap", "erasure", "retirement"]
    id: UUID
    at: datetime
    ledger: UUID
    owner: UUID
    delta: float
    epsilon: Decimal = Decimal(0)
    units: int = 0
    searches: int = 0
    buyer: UUID | None = None
    order: UUID | None = None
    allowance: UUID | None = None
    fingerprints: dict[str, str] = {}
    """For a listing: the title under which each file was charged to the ledger."""
    sketches: dict[str, dict[str, pydantic.JsonValue]] = {}
    """And the sketch of each file's people together."""
    dataset: UUID | None = None
    by: UUID | None = None
    everything: bool = False
    retired: UUID | None = None


def keep(ledger: Ledger, **facts: object) -> None:
    receipt = Receipt.model_validate({"ledger": ledger.pk, "owner": ledger.owner_id, "delta": ledger.delta} | facts)
    storage.write_once(f"{_ROOT}/{ledger.pk}/{receipt.id}.json", receipt.model_dump_json(exclude_none=True).encode())


def keep_entry(entry: Entry) -> None:
    """For a committed charge or cap. Doing it again changes nothing."""
    facts = {name: getattr(entry, name) for name in ("kind", "id", "epsilon", "units", "searches")}
    facts["allowance"] = entry.settles.allowance_id if entry.settles else None
    if order := getattr(entry.settles, "order", None):
        facts["order"] = order.pk
    elif entry.kind == Entry.Kind.CHARGE:
        files = entry.ledger.fingerprints.exclude(charged_as="")
        facts["fingerprints"] = dict(files.values_list("digest", "charged_as"))
        facts["sketches"] = dict(files.filter(sketch__isnull=False).values_list("digest", "sketch"))
    keep(entry.ledger, at=entry.created_at, buyer=entry.buyer_id, **facts)


def keep_fork(fork: Fork) -> None:
    """A database from before the fork would publish the answers that were set aside, as a second draw.

    Every format knows a lost charge, so this is one. It fails an order, and pays for a listing's second draw.
    """
    charge = fork.charge
    if order := getattr(charge.settles, "order", None):
        facts = {"order": order.pk}
    else:
        facts = {name: getattr(charge, name) for name in ("epsilon", "units", "searches")}
    keep(charge.ledger, kind="charge", id=fork.pk, at=fork.created_at, buyer=charge.buyer_id, **facts)


def require_up_to_date(ledger: UUID) -> None:
    """The guard against a restore."""
    if lost(ledger):
        raise LedgerBehind


def require_no_lost_ledger(owner: UUID) -> None:
    """A provider whose ledger was lost would otherwise upload the same people again, for a fresh budget."""
    unknown = set(ledgers()) - set(Ledger.objects.values_list("pk", flat=True))
    if any(_read(key).owner == owner for ledger in unknown for key in list(keys(ledger).values())[:1]):
        raise LedgerBehind


def ledgers() -> list[UUID]:
    return [UUID(name) for name in storage.folders_in(_ROOT)]


def keys(ledger: UUID) -> dict[UUID, str]:
    """By the receipt's id."""
    return _by_id(_stored(ledger))


def lost(ledger: UUID) -> list[Receipt]:
    """Those that the database does not know, the oldest first."""
    # Each order asks this under the ledger's lock, so the many that are known are matched as text.
    names = _stored(ledger)
    known = {pk.replace("-", "") for (pk,) in _ids_of_entries(ledger)}
    stored = _by_id({name: key for name, key in names.items() if name not in known})
    unknown = set(stored)
    if not unknown:
        return []
    unknown -= set(Fork.objects.filter(charge__ledger=ledger).values_list("pk", flat=True))
    unknown -= set(Ledger.objects.filter(pk=ledger).values_list("datasets__retirements", flat=True))
    erasures = list(Ledger.objects.filter(pk=ledger).values_list("datasets", "datasets__erasures"))
    found = [_read(stored[pk]) for pk in unknown - {erasure for _, erasure in erasures}]
    # An erasure or a retirement needs no putting back where the database has lost its whole data set.
    datasets = {None, *(dataset for dataset, _ in erasures)}
    return sorted((receipt for receipt in found if receipt.dataset in datasets), key=lambda receipt: receipt.at)


def _stored(ledger: UUID) -> dict[str, str]:
    """By the digits of the id. Where two processes wrote one at once, a bucket adds a suffix to the second's name."""
    return {key.rpartition("/")[2][:36].replace("-", ""): key for key in storage.files_in(f"{_ROOT}/{ledger}")}


def _by_id(stored: dict[str, str]) -> dict[UUID, str]:
    found = {}
    for digits, key in stored.items():
        with suppress(ValueError):  # a draft that a crash left
            found[UUID(digits)] = key
    return found


@prepared
def _ids_of_entries(ledger: UUID) -> QuerySet[Entry, Any]:
    return Entry.objects.filter(ledger=ledger, kind__in=KINDS_OF_ENTRY).order_by().values_list(Cast("pk", TextField()))


def _read(key: str) -> Receipt:
    return Receipt.model_validate(FORMAT.parse(storage.read(key), key))
