"""The calls by which a peer buys from this node."""

from django.core.files.storage import default_storage
from django.http import FileResponse
from django.urls import path

from marketplace.federation.peers.inbound import peer_view
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import messages, owner, statements


@peer_view(messages.Wanted)
def quote(peer: Peer, wanted: messages.Wanted) -> messages.Terms:
    return owner.terms(peer, wanted)


@peer_view(messages.Placement)
def order(peer: Peer, placement: messages.Placement) -> messages.Standing:
    return owner.receive(peer, placement)


@peer_view(messages.OrderId)
def cancel(peer: Peer, which: messages.OrderId) -> messages.Standing:
    return owner.cancel(peer, which.order)


@peer_view(messages.Closing)
def close(peer: Peer, closing: messages.Closing) -> messages.Standing:
    return owner.close(peer, closing.order, closing.is_paid)


@peer_view(messages.FileWanted)
def file(peer: Peer, wanted: messages.FileWanted) -> FileResponse:
    stored = owner.bought_file(peer, wanted.order, wanted.name)
    return FileResponse(default_storage.open(stored.key), content_type="application/octet-stream")


@peer_view(messages.OffersWanted)
def releases(peer: Peer, wanted: messages.OffersWanted) -> messages.Offers:
    return owner.offers(wanted.after)


@peer_view(messages.StatementWanted)
def statement(peer: Peer, _: messages.StatementWanted) -> messages.Totals:
    return statements.totals(peer)


urlpatterns = [
    path("quotes", quote),
    path("orders", order),
    path("orders/cancel", cancel),
    path("orders/close", close),
    path("orders/file", file),
    path("releases", releases),
    path("statement", statement),
]
