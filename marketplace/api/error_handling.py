"""Which problem a call is answered with, for each kind of error."""

import logging
import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions

from marketplace.core.errors import BudgetExceeded, InsufficientCredits, RateLimited, Refusal
from marketplace.core.outages import RETRY_AFTER, outage_behind
from marketplace.core.problems import problem, unavailable
from mechanisms.errors import InputError

log = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> JsonResponse:
    match error:
        case InputError():
            return problem(400, str(error), field=error.field)
        case exceptions.ValidationError(detail=dict(causes)):
            detail = " ".join(f"{field}: {message}" for field, messages in causes.items() for message in messages)
            return problem(400, detail, field=next(iter(causes)))
        case BudgetExceeded():
            largest = float(error.largest_epsilon)
            return problem(error.status, str(error), limit=error.limit, largest_order_epsilon=largest)
        case InsufficientCredits():
            return problem(error.status, str(error), price=str(error.price), available=str(error.available))
        case RateLimited():
            return problem(error.status, str(error), {"Retry-After": str(error.retry_after)})
        case exceptions.Throttled():
            wait = getattr(error, "wait", None) or 1
            detail = f"You may make {settings.STOA_CALLS_PER_MINUTE:,} calls a minute. Try again in {wait} seconds."
            return problem(429, detail, {"Retry-After": str(wait)})
        case Refusal():
            return problem(error.status, str(error))
        case Http404():
            return problem(404, "There is nothing with this id that you can see.")
        case exceptions.NotAuthenticated():
            return problem(401, 'Send a token, as "Authorization: Bearer TOKEN".', {"WWW-Authenticate": "Bearer"})
        case exceptions.AuthenticationFailed():
            return problem(401, str(error), {"WWW-Authenticate": "Bearer"})
        case exceptions.UnsupportedMediaType():
            return problem(415, f"{error} Send {context['request'].parsers[0].media_type}.")
        case exceptions.APIException():
            return problem(error.status_code, str(error))
        case RequestDataTooBig():
            return problem(413, f"Apart from files, a body may have {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes.")
        case SuspiciousOperation():
            return problem(400, "The request has too many fields or files.")
    if outage := outage_behind(error):
        return unavailable(outage)
    log.error("A call to %s failed.", context["request"].path, exc_info=error)
    return problem(500, "The server could not answer. Try again, and tell the operator if it happens again.")


@csrf_exempt
def unknown_path(request: HttpRequest) -> JsonResponse:
    return problem(404, "There is no such call. Check the id and the final slash; /api/v1/docs/ lists every call.")


def server_error(request: HttpRequest) -> HttpResponse:
    """For an error in any view or middleware. A page is made without the request, whose session is in the database."""
    if not (outage := outage_behind(sys.exception())):
        return defaults.server_error(request)
    if request.path.startswith("/api/"):
        return unavailable(outage)
    outage.log()
    if request.path.startswith("/federation/"):
        return JsonResponse({"detail": outage.for_users}, status=503, headers=RETRY_AFTER)  # all that a peer accepts
    return HttpResponse(render_to_string("503.html", {"cause": outage.for_users}), status=503, headers=RETRY_AFTER)
