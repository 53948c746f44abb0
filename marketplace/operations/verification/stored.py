"""What is stored: a release against its charge and its checksums, and a version against the files that it names."""

import hashlib
from collections.abc import Iterator

from django.core.files.storage import default_storage

from marketplace.datasets.models import Version
from marketplace.federation.remote.models import Line
from marketplace.ledger.models import Entry
from marketplace.orders.models import Order, Release


def release_problems(release: Release) -> Iterator[str]:
    if charge := release.charge:
        paid = {"currency": charge.budget.currency.value, "units": charge.units}
        if charge.kind != Entry.Kind.CHARGE or charge.ledger_id != release.dataset.ledger_id:
            yield "it has no charge on its data set's ledger."
        if release.epsilon != charge.epsilon or release.manifest.get("budget") != paid:
            yield "the budget that it states is not the budget that was charged."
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


def version_problems(version: Version) -> Iterator[str]:
    missing = {key for key in version.partitions if not default_storage.exists(key)}
    if missing:
        version.refresh_from_db()  # an erasure may just have replaced them
    if missing.intersection(version.partitions):
        yield "some of its raw data is missing, so an order for it would be charged and fail."
