"""Bringing a release that was bought from a peer into this node's storage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from marketplace.core.errors import Conflict
from marketplace.federation.peers import client
from marketplace.federation.remote.messages import Delivery, FileWanted, to_the_minute
from marketplace.federation.remote.models import Offer, Sent, local_id
from marketplace.federation.remote.screening import screen
from marketplace.orders.files import stored
from marketplace.orders.models import Release
from mechanisms.releases.manifest import FORMAT, MANIFEST, Manifest

_MAX_MANIFEST_BYTES = 32 * 2**20


@contextmanager
def fetched(sent: Sent, delivery: Delivery) -> Iterator[Callable[[], Release]]:
    """Gives the function that publishes the copy. Files that end up unpublished are deleted."""
    recipe = sent.order.recipe
    release = Release(id=local_id(sent.peer, delivery.release), origin=Release.Origin.PEER, **recipe)
    if sent.offer_id not in (None, release.pk):
        raise _not_as_ordered(sent, "it is another release")
    if earlier := Release.objects.filter(pk=release.pk).first():
        if any(getattr(earlier, name) != value for name, value in recipe.items()):
            raise _not_as_ordered(sent, "it is another release")
        yield lambda: earlier
        return
    with stored(release, f"releases/{release.pk}/{uuid4()}", partial(_download, sent, delivery)) as published:

        def publish() -> Release:
            facts = {"remote_id": delivery.release, "created_at": to_the_minute(timezone.now())}
            Offer.objects.get_or_create(pk=published().pk, defaults=recipe | facts)
            return release

        yield publish


def _download(sent: Sent, delivery: Delivery, folder: Path) -> Manifest:
    if sum(file.size for file in delivery.files) > settings.STOA_MAX_UPLOAD_BYTES:
        raise _not_as_ordered(sent, "its files are larger than STOA_MAX_UPLOAD_BYTES")
    for file in delivery.files:
        wanted = FileWanted(order=sent.order_id, name=file.name)
        client.download(sent.peer, "orders/file", wanted, folder / file.name, file.sha256, file.size)
        try:
            screen(folder / file.name)  # after the owner's checksum is checked, and before this node's is taken
        except ValueError as cause:
            raise _not_as_ordered(sent, f"its {file.name} {cause}") from None
    return _manifest(sent, folder / MANIFEST)


def _manifest(sent: Sent, path: Path) -> Manifest:
    order = sent.order
    ordered = {"product": order.product, "epsilon": float(order.epsilon), "delta": order.dataset.ledger.delta}
    try:
        with path.open("rb") as file:
            manifest = Manifest.model_validate_json(file.read(_MAX_MANIFEST_BYTES), strict=True)
        if manifest.format <= FORMAT.version and all(getattr(manifest, key) == value for key, value in ordered.items()):
            return manifest
    except (FileNotFoundError, ValueError):
        pass
    raise _not_as_ordered(sent, f"its {MANIFEST} does not state the order's product and guarantee")


def _not_as_ordered(sent: Sent, cause: str) -> Conflict:
    return Conflict(f"What {sent.peer} delivered for order {sent.order_id} is not accepted: {cause}.")
