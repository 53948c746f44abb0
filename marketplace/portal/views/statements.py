from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.federation.peers import visible_peers
from marketplace.portal.pages import Request, Response, page, paged
from marketplace.remote import statements


@page
def statement(request: Request, pk: UUID) -> Response:
    peer = get_object_or_404(visible_peers(request.user), pk=pk)
    context = {
        "peer": peer,
        "statement": statements.compared(request.user, peer),
        "rows": paged(request, statements.lines(request.user, peer)),
    }
    return render(request, "portal/statement.html", context)
