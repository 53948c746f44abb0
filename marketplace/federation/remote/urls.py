"""The calls by which a peer buys from this node."""

from django.core.files.storage import default_storage
from django.http import FileResponse
from django.urls import path

from marketplace.federation.peers.inbound import peer_view
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import messages, owner, statements


@peer_view(messages.FileWanted)
def file(peer: Peer, wanted: messages.FileWanted) -> FileResponse:
    stored = owner.bought_file(peer, wanted.order, wanted.name)
    return FileResponse(default_storage.open(stored.key), content_type="application/octet-stream")


urlpatterns = [
    path("quotes", peer_view(messages.Wanted)(owner.terms)),
    path("option-files", peer_view(messages.OptionFile)(owner.store_file)),
    path("orders", peer_view(messages.Placement)(owner.receive)),
    path("orders/cancel", peer_view(messages.OrderId)(lambda peer, which: owner.cancel(peer, which.order))),
    path("orders/close", peer_view(messages.Closing)(lambda peer, end: owner.close(peer, end.order, end.is_paid))),
    path("orders/file", file),
    path("releases", peer_view(messages.OffersWanted)(lambda _, wanted: owner.offers(wanted.after))),
    path("statement", peer_view(messages.StatementWanted)(lambda peer, _: statements.totals(peer))),
]
