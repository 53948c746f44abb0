from django.shortcuts import render

from marketplace.accounts import outbox
from marketplace.portal.pages import Request, Response, page, paged


@page
def failures(request: Request) -> Response:
    context = {"rows": paged(request, outbox.failures(request.user)), "days": outbox.SHOWN_FOR.days}
    return render(request, "portal/unsent_mail.html", context)
