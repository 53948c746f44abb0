"""The owner's side of a peer's order. The order is an ordinary one, whose buyer is a stand-in that buys on credit."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from marketplace.accounts.models import Organisation
from marketplace.billing.money import to_cents
from marketplace.core.errors import Conflict, NotFound, Refusal
from marketplace.datasets.queries import shared_catalogue
from marketplace.federation.peers import schedule
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import lock_peer, stand_in
from marketplace.federation.remote import credit, deadlines, messages, statements
from marketplace.federation.remote.messages import Placement, Recipe, Standing, Wanted, digest_of, to_the_minute
from marketplace.federation.remote.models import Received
from marketplace.orders import attachments
from marketplace.orders.endings import NOT_RECEIVED, Status, end
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order, Release, ReleaseFile
from marketplace.orders.offers import OWN
from marketplace.orders.queries import releases_on_sale
from marketplace.orders.quotes import OrderRequest, Quote
from marketplace.orders.quoting import quote_here
from mechanisms.errors import InputError
from mechanisms.releases.attached import Attached

TERMS_CHANGED = "The price or the licence changed before the order arrived. Ask for a new quote."
REVOKED = "The admin of the data set's node revoked the buyer's node."


def terms(peer: Peer, wanted: Wanted) -> messages.Terms:
    """Stores nothing, not even a buyer that is new here."""
    _require_files(wanted)
    newcomer = Organisation(peer=peer, remote_id=wanted.buyer)
    buyer = peer.organisations.filter(remote_id=wanted.buyer).first() or newcomer
    offered = _quote(buyer, wanted)
    if offered.fits:  # an ε that does not fit is still priced
        credit.require_room(peer, offered.dataset, offered.price)
    return messages.Terms(
        price_cents=to_cents(offered.price),
        licence=offered.licence,
        needs_approval=offered.needs_approval,
        room=offered.room,
        reuse=_reuse(offered),
        needs_purpose=offered.needs_purpose,
    )


def store_file(peer: Peer, file: messages.OptionFile) -> messages.Stored:
    attachments.store(Attached(file.json_text.encode()), peer.pk)
    return messages.Stored()


def _require_files(wanted: Wanted) -> None:
    if not all(map(attachments.is_here, wanted.files)):
        raise InputError("The owner's node lacks a file that the options name. Try again.", messages.LACKS_FILE)


def _reuse(offered: Quote) -> messages.Reuse | None:
    if not (charge := offered.charge):
        return None
    return messages.Reuse(
        charged=charge.units, reused=charge.reused_units, fits=offered.fits, worth=offered.worth_units
    )


def receive(peer: Peer, placement: Placement) -> Standing:
    """The first word on an id stands. A refusal is kept too, since the buyer is refunded on the strength of it."""
    if not (received := _received(peer, placement.order)):
        _require_files(placement.wanted)  # not a refusal to keep: it is asked again once they are sent
        with transaction.atomic():
            lock_peer(peer)
            received = _received(peer, placement.order) or _place(peer, placement)
    if received.order_id:
        deadlines.note_asked(received.order_id)
    return _standing(received)


@transaction.atomic
def cancel(peer: Peer, order_id: UUID) -> Standing:
    """An order that has begun runs on. One that has not arrived yet will be refused when it does."""
    lock_peer(peer)
    received = _received(peer, order_id) or Received.objects.create(peer=peer, remote_id=order_id)
    if received.order:
        _stop(received.order, Status.CANCELLED)
    return _standing(received)


@transaction.atomic
def close(peer: Peer, order_id: UUID, is_paid: bool) -> Standing:
    """The provider is paid exactly if the buyer paid, so no operator pays for either. The first word stands."""
    cancel(peer, order_id)
    received = Received.objects.get(peer=peer, remote_id=order_id)
    if order := received.order:
        order.lock()
        if order.status == Status.DELIVERED and not statements.is_owed(order):
            if is_paid:
                statements.collect(order)
            else:
                end(order, [Status.DELIVERED], Status.FAILED, release=None, reason=NOT_RECEIVED)
    return _standing(received)


@schedule.when(lambda peer: peer.revoked_at is not None and _open_orders(peer).exists())
def reject_revoked(peer: Peer) -> None:
    for order in _open_orders(peer):
        _stop(order, Status.REJECTED, REVOKED)


@schedule.when(lambda peer: deadlines.forsaken(peer).exists())
def expire_forsaken(peer: Peer) -> None:
    for order in deadlines.forsaken(peer):
        _stop(order, Status.EXPIRED)


def asked_by(peer: Peer, order_id: UUID) -> Order:
    """The order that a peer placed here, by the id that it has at that peer."""
    if order := Order.objects.filter(received__peer=peer, received__remote_id=order_id).first():
        return order
    raise NotFound("Your node has no order here with this id.")


def bought_file(peer: Peer, order_id: UUID, name: str) -> ReleaseFile:
    order = asked_by(peer, order_id)
    if order.release and (file := order.release.files.filter(name=name).first()):
        statements.hand_over(order)
        return file
    raise NotFound("This order has delivered no such file.")


def offers(after: UUID | None) -> messages.Offers:
    releases = _shared_releases().exclude(OWN.repeats).order_by("pk")
    page = (releases.filter(pk__gt=after) if after else releases)[: messages.OFFERS_A_PAGE]
    return messages.Offers(offers=[_facts(release) for release in page])


def _open_orders(peer: Peer) -> QuerySet[Order]:
    return Order.objects.filter(received__peer=peer, status__in=Order.OPEN)


def _received(peer: Peer, order_id: UUID) -> Received | None:
    return Received.objects.filter(peer=peer, remote_id=order_id).first()


def _place(peer: Peer, placement: Placement) -> Received:
    try:
        with transaction.atomic():
            buyer = stand_in(peer, placement.wanted.buyer, placement.buyer_name)
            offered = _quote(buyer, placement.wanted)
            agreed = (placement.price_cents, placement.licence_sha256)
            if (to_cents(offered.price), digest_of(offered.licence)) != agreed:
                raise Conflict(TERMS_CHANGED)
            if placement.is_part and offered.kind == Order.Kind.NEW:
                offered = replace(offered, kind=Order.Kind.PART)
            order = kind_of(offered).open(None, offered, asked_at=timezone.now())
            credit.require_room(peer, offered.dataset, offered.price)  # the order counts once it is received
            return Received.objects.create(peer=peer, remote_id=placement.order, order=order)
    except (Refusal, InputError) as error:
        refusal = str(error).replace("\0", "")[:1000]
        return Received.objects.create(peer=peer, remote_id=placement.order, refusal=refusal)


def _quote(buyer: Organisation, wanted: Wanted) -> Quote:
    """What is not shared is refused in the same words as what does not exist."""
    goods = wanted.goods
    if isinstance(goods, Recipe):
        if shared_catalogue().filter(pk=goods.dataset).exists():
            return quote_here(buyer, OrderRequest(**goods.model_dump(), fresh=wanted.fresh, purpose=wanted.purpose))
    elif _shared_releases().filter(pk=goods).exists():
        if Order.objects.filter(buyer=buyer.pk, release=goods, line=None).exists():  # it would count as bought
            raise Conflict("An earlier order of yours for this release is still being closed. Try again in a minute.")
        return quote_here(buyer, OrderRequest(release=goods, purpose=wanted.purpose))
    raise Conflict("This is no longer offered to other nodes.")


def _stop(order: Order, ending: Order.Status, reason: str = "") -> None:
    with suppress(Conflict):
        kind_of(order).abandon(order, ending, reason)


def _standing(received: Received) -> Standing:
    if not received.order_id:
        return Standing(status=Status.REJECTED if received.refusal else Status.CANCELLED, reason=received.refusal)
    # One query, so that the status and the debt are of one moment.
    order = Order.objects.select_related("line", "release").get(pk=received.order_id)
    delivery = None
    if order.release:
        files = [messages.FileFacts(**file) for file in order.release.files.values("name", "size", "sha256")]
        delivery = messages.Delivery(release=order.release.pk, files=files)
    return Standing(
        status=Status(order.status),
        reason=order.reason,
        expires_at=order.expires_at and to_the_minute(order.expires_at),
        is_owed=hasattr(order, "line"),
        delivery=delivery,
    )


def _facts(release: Release) -> messages.OfferFacts:
    recipe = Recipe.of(release.version, release.product, release.epsilon, release.options)
    return messages.OfferFacts(release=release.pk, recipe=recipe, created_at=to_the_minute(release.created_at))


def _shared_releases() -> QuerySet[Release]:
    return releases_on_sale().filter(dataset__in=shared_catalogue())
