"""How requests are authenticated, limited, read and paged."""

import json
from collections.abc import Iterable, Mapping
from typing import IO, Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.core.exceptions import RequestDataTooBig
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import APIException, AuthenticationFailed, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

from marketplace.accounts.models import User
from marketplace.accounts.services import user_for_token
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.attached import MAX_BYTES, is_too_large


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if user := user_for_token(key):
            return user, None
        raise AuthenticationFailed(
            "This token is unknown or revoked, or is only for a gateway. Make a new one in the portal."
        )


class JsonParser(BaseParser):
    """Lets NaN through, so that the field which holds it is refused by name."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        return _loaded(body)


class OrderParser(JsonParser):
    """A buyer's new quote, order or subscription may hold a whole file among its options, but no more of the rest."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        if not (
            parser_context and parser_context["view"].action == "create" and parser_context["request"].user.is_buyer
        ):
            return super().parse(stream)
        if is_too_large(body := stream.read(MAX_BYTES + 1)):
            raise OrderTooBig
        given = _loaded(body)
        if len(body) > (most := settings.DATA_UPLOAD_MAX_MEMORY_SIZE) and _size_without_files(given, len(body)) > most:
            raise RequestDataTooBig
        return given


class OrderTooBig(APIException):
    status_code = 413
    default_detail = f"With a file among its options, a body may have {MAX_BYTES // 2**20} MiB. Simplify the file."


def _loaded(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ParseError(f"The body is not JSON: {error}.") from None


def _size_without_files(given: Any, whole: int) -> int:
    match given:
        case {"product": str(name), "options": dict(options)} if name in PRODUCTS:
            if files := PRODUCTS[name].options.attachable:
                return len(json.dumps(given | {"options": options | dict.fromkeys(files)}))
    return whole


class OneFormat(DefaultContentNegotiation):
    """Each call answers in one format, whatever the Accept header asks for."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class Pages(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        """DRF marks the links as nullable in a way that OpenAPI 3.1 ignores."""
        page = super().get_paginated_response_schema(schema)
        page["properties"] |= {link: {"type": ["string", "null"], "format": "uri"} for link in ("next", "previous")}
        return page


class CallsPerMinute(UserRateThrottle):
    """For a user with all their tokens, or for an address where a call needs none."""

    # Each web process counts for itself. The shared cache is a table, and would make every call a write.
    cache = LocMemCache("calls", {"OPTIONS": {"MAX_ENTRIES": 10_000}})

    def get_rate(self) -> str:
        return f"{settings.STOA_CALLS_PER_MINUTE}/minute"
