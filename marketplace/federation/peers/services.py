"""What an admin does with peers, and how a peer's organisations appear here."""

import ipaddress
import re
from uuid import UUID

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.billing.money import parse_credits, to_cents
from marketplace.core.errors import Conflict, validate
from marketplace.datasets.models import Dataset
from marketplace.datasets.offer import parse_share
from marketplace.federation.peers import keys
from marketplace.federation.peers.models import Peer
from mechanisms.errors import InputError

_SHORTEST_SECRET = 32


def visible_peers(user: User) -> QuerySet[Peer]:
    require_admin(user)
    listed = Q(organisations__datasets__status=Dataset.Status.LISTED)
    return Peer.objects.annotate(listings=Count("organisations__datasets", filter=listed)).order_by("name")


def own_key(user: User) -> str:
    require_admin(user)
    if len(settings.SECRET_KEY) < _SHORTEST_SECRET:
        raise Conflict(
            "This node's key comes from STOA_SECRET_KEY, which is short enough to guess. "
            f"Set it to at least {_SHORTEST_SECRET} random characters before peering."
        )
    return keys.own_public_key()


@transaction.atomic
def add(by: User, name: str, address: str, public_key: str, share: object = None, credit_limit: object = None) -> Peer:
    """A revoked peer's key brings that peer back, with its listings and what is owed."""
    own, key = own_key(by), _parse_key(public_key)
    if key == own:
        raise InputError("public_key is this node's own. Enter the one on the other node's Peers page.", "public_key")
    peer = Peer.objects.filter(public_key=key).exclude(revoked_at=None).first() or Peer(public_key=key)
    peer.revoked_at, peer.harvest_began_at, peer.harvested_at, peer.error = None, None, None, ""
    _apply(peer, name, address, share, credit_limit)
    peer.save()
    action_log.record(by, "added a peer", peer, f"{peer.address}, with a credit limit of {peer.credit_limit:,}")
    return peer


@transaction.atomic
def change(
    by: User,
    peer: Peer,
    name: str | None = None,
    address: str | None = None,
    share: object = None,
    credit_limit: object = None,
) -> None:
    """A lower limit or share binds new orders only."""
    require_admin(by)
    lock_peer(peer)
    before = _terms(peer)
    _apply(peer, name, address, share, credit_limit)
    peer.save(update_fields=["name", "address", "share", "credit_limit_cents"])
    action_log.record(by, "changed a peer", peer, action_log.changes(before, _terms(peer)))
    harvest_soon(by, peer)


def harvest_soon(by: User, peer: Peer) -> None:
    require_admin(by)
    Peer.objects.filter(pk=peer.pk).update(harvest_began_at=None)


@transaction.atomic
def revoke(by: User, peer: Peer) -> None:
    """No message passes either way from now on. What was bought, spent and owed stays on record."""
    require_admin(by)
    Peer.objects.filter(pk=peer.pk, revoked_at=None).update(revoked_at=timezone.now())
    listings_of(peer).update(status=Dataset.Status.WITHDRAWN)
    action_log.record(by, "revoked a peer", peer)
    peer.refresh_from_db()


def lock_peer(peer: Peer) -> None:
    """The guard of a peer's orders and its credit: one message or settlement acts at a time. It reads afresh."""
    peer.refresh_from_db(from_queryset=Peer.objects.select_for_update(no_key=True))


def listings_of(peer: Peer) -> QuerySet[Dataset]:
    return Dataset.objects.filter(provider__peer=peer)


def stand_in(peer: Peer, remote_id: UUID, name: str) -> Organisation:
    name = name[:200]
    organisation, _ = Organisation.objects.get_or_create(peer=peer, remote_id=remote_id, defaults={"name": name})
    if organisation.name != name:
        organisation.name = name
        organisation.save(update_fields=["name"])
    return organisation


def _terms(peer: Peer) -> dict[str, object]:
    return {"Name": peer.name, "Address": peer.address, "Share": peer.share, "Credit limit": peer.credit_limit}


def _apply(peer: Peer, name: str | None, address: str | None, share: object, credit_limit: object) -> None:
    if name is not None:
        peer.name = name.strip()
    if address is not None:
        peer.address = _parse_address(address)
    if share is not None:
        peer.share = parse_share(share, "share")
    if credit_limit is not None:
        peer.credit_limit_cents = to_cents(parse_credits(credit_limit, "credit_limit"))
    validate(peer)


def _parse_key(given: str) -> str:
    try:
        return keys.spell(keys.parse(given.strip()))
    except ValueError:
        message = "public_key is not a node's key. Copy all 44 characters from the other node's Peers page."
        raise InputError(message, "public_key") from None


def _parse_address(given: str) -> str:
    """Read by the library that will call it, so that the two cannot disagree on the host."""
    malformed = InputError("address must be a host with no path, such as https://stoa.example.org.", "address")
    try:
        url = httpx.URL(given.strip())
        is_host = re.fullmatch(rb"[\w.:-]+", url.raw_host) and url.host
    except (httpx.InvalidURL, ValueError):
        raise malformed from None
    if not is_host or url.scheme not in ("http", "https"):
        raise malformed
    if url.userinfo or url.raw_path != b"/" or url.fragment or not 0 < (url.port or 1) < 2**16:
        raise malformed
    if url.scheme != "https" and not _is_loopback(url.host):
        raise InputError("address must start with https://, unless the peer is on this machine's loopback.", "address")
    return f"{url.scheme}://{url.netloc.decode()}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
