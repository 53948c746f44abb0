"""What holds for every request, whichever view answers it."""

import logging
import traceback
from collections.abc import Callable
from contextlib import suppress

from django.http import HttpRequest, HttpResponseBase

from marketplace.core.outages import outage_behind

View = Callable[[HttpRequest], HttpResponseBase]

_POLICY = "object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
_OWN_FILES = "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'"
_IMAGE_SOURCE = "stoa.image_source"  # with a dot, so that no request's header can set it


def content_security_policy(get_response: View) -> View:
    """A page loads nothing but the node's own files. Swagger UI, which shows no user's text, has an inline script."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        is_swagger = request.resolver_match and request.resolver_match.view_name == "api:docs"
        images = f"img-src 'self' data: {request.META.get(_IMAGE_SOURCE, '')}".strip()
        response["Content-Security-Policy"] = _POLICY if is_swagger else f"{_OWN_FILES}; {images}; {_POLICY}"
        return response

    return middleware


def allow_images_from(source: str, request: HttpRequest) -> None:
    """For the page that answers this request alone."""
    request.META[_IMAGE_SOURCE] = source


def delete_uploads_in_transit(get_response: View) -> View:
    """Django leaves an upload that an error cut short, as a full disk does, until Python collects the garbage."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        for handler in request.upload_handlers:
            with suppress(OSError):  # closing deletes the file even if it cannot be flushed
                handler.upload_interrupted()
        return response

    return middleware


class WithoutMessages(logging.Filter):
    """A request can read an upload, and an exception's message may quote it. Only the type and place are logged."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and (error := record.exc_info[1]):
            places = "".join(traceback.format_tb(error.__traceback__))
            record.exc_info = None
            if not outage_behind(error):  # that has a line of its own, and each request would repeat the places
                record.exc_text = f"Traceback (most recent call last):\n{places}{type(error).__name__}"
        return True
