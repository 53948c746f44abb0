"""An admin's pages about other nodes."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.accounts.roles import require_admin
from marketplace.federation.peers import services
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import comparing, settlements, statements
from marketplace.federation.remote.credit import credit_of
from marketplace.portal.forms.peers import NewPeerForm, PeerForm, SettlementForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, post_only, posted
from marketplace.portal.templatetags.portal import exact


@page
def peers(request: Request) -> Response:
    rows = [(peer, credit_of(peer)) for peer in services.visible_peers(request.user)]
    context = {"peers": rows, "own_key": services.own_key(request.user)}
    return render(request, "portal/peers.html", context)


@page
def add(request: Request) -> Response:
    require_admin(request.user)
    form = NewPeerForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            peer = services.add(request.user, **form.cleaned_data)
            told = f"{peer} is added. Its listings come once its admin has added this node."
            return done(request, told, "portal:peers")
    lead = "Get the address and the key from its admin, by a way that you trust. A revoked peer's key brings it back."
    return form_page(request, form, "Add a peer", "Add the peer", lead)


@page
def change(request: Request, pk: UUID) -> Response:
    peer = _peer(request, pk)
    title = f"Change {peer}"
    shown = {"name": peer.name, "address": peer.address, "share": exact(peer.share), "credit_limit": peer.credit_limit}
    form = PeerForm(initial=shown, **posted(request))
    if form.is_valid():
        with errors_on(form):
            services.change(request.user, peer, **form.cleaned_data)
            return done(request, f"{peer} is saved.", "portal:peers")
    return form_page(request, form, title, "Save the peer", f"Its public key is {peer.public_key}")


@post_only
def harvest(request: Request, pk: UUID) -> Response:
    services.harvest_soon(request.user, peer := _peer(request, pk))
    return done(request, f"A worker is about to call {peer}. Reload this page to see how it went.", "portal:peers")


@post_only
def revoke(request: Request, pk: UUID) -> Response:
    services.revoke(request.user, peer := _peer(request, pk))
    return done(request, f"{peer} is revoked, and its listings are withdrawn.", "portal:peers")


@page
def statement(request: Request, pk: UUID) -> Response:
    peer = _peer(request, pk)
    form = SettlementForm(peer, statements.balance(peer), **posted(request))
    if form.is_valid():
        with errors_on(form):
            settlements.record(request.user, peer, **form.cleaned_data)
            return done(request, "The settlement is recorded.", "portal:statement", pk)
    context = {
        "peer": peer,
        "form": form,
        "statement": comparing.compared(request.user, peer),
        "settlements": settlements.history(request.user, peer),
        "rows": paged(request, statements.lines(request.user, peer)),
    }
    return render(request, "portal/statement.html", context)


def _peer(request: Request, pk: UUID) -> Peer:
    return get_object_or_404(services.visible_peers(request.user), pk=pk)
