"""The answer to a request whose view or middleware raised an error."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from marketplace.core.outages import RETRY_AFTER, outage_behind
from marketplace.core.problems import unavailable


def server_error(request: HttpRequest) -> HttpResponse:
    """A page is made without the request, whose user and session are in the database."""
    if not (outage := outage_behind(sys.exception())):
        return defaults.server_error(request)
    if request.path.startswith("/api/"):
        return unavailable(outage)
    outage.log()
    if request.path.startswith("/federation/"):
        return JsonResponse({"detail": outage.for_users}, status=503, headers=RETRY_AFTER)  # all that a peer accepts
    return HttpResponse(render_to_string("503.html", {"cause": outage.for_users}), status=503, headers=RETRY_AFTER)
