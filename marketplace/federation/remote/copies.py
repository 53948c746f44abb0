"""Bringing a release that was bought from a peer into this node's storage."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from marketplace.core.errors import Conflict
from marketplace.core.scratch import scratch
from marketplace.federation.peers import client
from marketplace.federation.remote.messages import Delivery, FileWanted, to_the_minute
from marketplace.federation.remote.models import Offer, Sent, local_id
from marketplace.federation.remote.screening import screen
from marketplace.orders.files import stored
from marketplace.orders.models import Release
from mechanisms.releases.running import MANIFEST

_MAX_MANIFEST_BYTES = 32 * 2**20
_RECIPE = ("dataset_id", "version_id", "product", "options", "epsilon")


@contextmanager
def fetched(sent: Sent, delivery: Delivery) -> Iterator[Callable[[], Release]]:
    """Gives the function that publishes the copy. Files that end up unpublished are deleted."""
    recipe = {name: getattr(sent.order, name) for name in _RECIPE}
    release = Release(id=local_id(sent.peer, delivery.release), origin=Release.Origin.PEER, **recipe)
    if sent.offer_id not in (None, release.pk):
        raise _not_as_ordered(sent, "it is another release")
    if earlier := Release.objects.filter(pk=release.pk).first():
        if any(getattr(earlier, name) != value for name, value in recipe.items()):
            raise _not_as_ordered(sent, "it is another release")
        yield lambda: earlier
        return
    with scratch() as folder:
        _download(sent, delivery, folder)
        release.manifest = _manifest(sent, folder / MANIFEST)
        with stored(release, folder, f"releases/{release.pk}/{uuid4()}") as publish_files:

            def publish() -> Release:
                publish_files()
                facts = {"remote_id": delivery.release, "created_at": to_the_minute(timezone.now())}
                Offer.objects.get_or_create(pk=release.pk, defaults=recipe | facts)
                return release

            yield publish


def _download(sent: Sent, delivery: Delivery, folder: Path) -> None:
    if sum(file.size for file in delivery.files) > settings.STOA_MAX_UPLOAD_BYTES:
        raise _not_as_ordered(sent, "its files are larger than STOA_MAX_UPLOAD_BYTES")
    for file in delivery.files:
        wanted = FileWanted(order=sent.order_id, name=file.name)
        client.download(sent.peer, "orders/file", wanted, folder / file.name, file.sha256, file.size)
        try:
            screen(folder / file.name)  # after the owner's checksum is checked, and before this node's is taken
        except ValueError as cause:
            raise _not_as_ordered(sent, f"its {file.name} {cause}") from None


def _manifest(sent: Sent, path: Path) -> dict[str, Any]:
    order = sent.order
    ordered = {
        "product": order.product,
        "unit": "person",
        "epsilon": float(order.epsilon),
        "delta": order.dataset.ledger.delta,
    }
    try:
        with path.open("rb") as file:
            manifest: dict[str, Any] = json.loads(file.read(_MAX_MANIFEST_BYTES))
        if all(manifest[key] == value for key, value in ordered.items()):
            return manifest
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        pass
    raise _not_as_ordered(sent, f"its {MANIFEST} does not state the order's product and guarantee")


def _not_as_ordered(sent: Sent, cause: str) -> Conflict:
    return Conflict(f"What {sent.peer} delivered for order {sent.order_id} is not accepted: {cause}.")
