from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.federation.peers.services import visible_peers
from marketplace.federation.remote import comparing, settlements, statements
from marketplace.portal.forms.peers import SettlementForm
from marketplace.portal.pages import Request, Response, done, errors_on, page, paged, posted


@page
def statement(request: Request, pk: UUID) -> Response:
    peer = get_object_or_404(visible_peers(request.user), pk=pk)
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
