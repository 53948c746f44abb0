"""What is stored: a release against its charges and its checksums, and a version against the files that it names."""

import hashlib
from collections import Counter
from collections.abc import Iterator

from django.core.files.storage import default_storage

from marketplace.datasets.models import Version
from marketplace.federation.remote.models import Line
from marketplace.ledger.models import Entry, Ledger
from marketplace.orders.endings import end_of
from marketplace.orders.models import Order, Release, Stage

_HOLD_ENDS: dict[str, list[str | None]] = {
    Stage.Status.HELD: [None],
    Stage.Status.MEASURING: [Entry.Kind.CHARGE],
    Stage.Status.KEPT: [Entry.Kind.CHARGE],
    Stage.Status.DROPPED: [Entry.Kind.CHARGE, Entry.Kind.FREE],
}


def release_problems(release: Release) -> Iterator[str]:
    charge = release.charge
    if charge and (charge.kind != Entry.Kind.CHARGE or charge.ledger_id != release.dataset.ledger_id):
        yield "it has no charge on its data set's ledger."
    if charge or release.stage:
        yield from _budget_problems(release)
    if release.origin == Release.Origin.PEER and not release.orders.filter(line__debtor=Line.Debtor.THIS_NODE).exists():
        yield "it is a copy of a peer's release, but no order bought it."
    if release.origin == Release.Origin.JOINT:
        parts = Order.objects.filter(joint__release=release)
        if not parts.exists() or parts.exclude(status=Order.Status.DELIVERED, epsilon=release.epsilon).exists():
            yield "it is joint, but not every data set in it was charged its ε."
    for file in release.files.all():
        if not default_storage.exists(file.key):
            yield f"{file.name} is missing."
            continue
        with default_storage.open(file.key) as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
                yield f"{file.name} does not match its checksum."


def _budget_problems(release: Release) -> Iterator[str]:
    budget, run = release.dataset.ledger.terms.cost(release.epsilon), release.stage.run if release.stage else []
    is_charged_in_full = release.charge is not None and release.charge.units == budget.units
    if release.manifest.get("budget") != {"currency": budget.currency.value, "units": budget.units} or not (
        run or is_charged_in_full
    ):
        yield "the budget that it states is not the budget that was charged."
    if sum(stage.units for stage in run) > budget.units:
        yield "it rests on more than the budget that it states."
    if any(end_of(stage.hold) != Entry.Kind.CHARGE or stage.version_id != release.version_id for stage in run):
        yield "it rests on a measurement that was not charged for its version."


def stage_problems(ledger: Ledger) -> Iterator[str]:
    """Call it under the ledger's lock."""
    stages = Stage.objects.filter(version__dataset__ledger=ledger).select_related("hold__settlement", "parent")
    covered = Counter[Entry]()
    for stage in stages:
        covered[stage.hold] += stage.units
        if stage.hold.ledger_id != ledger.pk or end_of(stage.hold) not in _HOLD_ENDS[stage.status]:
            yield f"measurement {stage.pk} is {stage.status}, which does not match its hold."
        if stage.total_units != stage.units + (stage.parent.total_units if stage.parent else 0):
            yield f"measurement {stage.pk} does not count all that it rests on."
    for hold, units in covered.items():
        if units != hold.units and end_of(hold) != Entry.Kind.FREE:
            yield f"entry {hold.pk} does not match the measurements that it pays for."


def version_problems(version: Version) -> Iterator[str]:
    missing = {key for key in version.partitions if not default_storage.exists(key)}
    if missing:
        version.refresh_from_db()  # an erasure may just have replaced them
    if missing.intersection(version.partitions):
        yield "some of its raw data is missing, so an order for it would be charged and fail."
