"""The shape of every failure that a program is told of: an RFC 9457 problem."""

from http import HTTPStatus

from django.http import JsonResponse

from marketplace.core.outages import RETRY_AFTER, Outage

MEDIA_TYPE = "application/problem+json"


def problem(status: int, detail: str, headers: dict[str, str] | None = None, **more: object) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    body |= {name: value for name, value in more.items() if value is not None}
    return JsonResponse(body, status=status, headers=headers, content_type=MEDIA_TYPE)


def unavailable(outage: Outage) -> JsonResponse:
    outage.log()
    return problem(503, outage.for_users, RETRY_AFTER)
