"""A call that is sent again with its Idempotency-Key gets the first answer, and does nothing more."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.db import transaction
from django.db.models import Model
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import submissions
from mechanisms.errors import InputError

KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="Sent again, it gets the first answer."
)
_LONGEST_KEY = 255


def key_of(request: Request) -> str:
    key = request.headers.get(KEY.name, "")
    if len(key) > _LONGEST_KEY or not key.isprintable():
        raise InputError(f"{KEY.name} must be at most {_LONGEST_KEY} printable characters.", KEY.name)
    return key


def idempotent(call: Callable[..., Response]) -> Callable[..., Response]:
    """The call runs in one transaction with its key, so it must be short. Its answer is stored, so it has no secret."""

    @extend_schema(parameters=[KEY])
    @wraps(call)
    def once(view: object, request: Request, **arguments: Any) -> Response:
        if not (given := key_of(request)):
            return call(view, request, **arguments)
        key, asked = submissions.digest(request.user.pk, given), submissions.digest(request.path, request.data)
        with transaction.atomic():
            if first := submissions.claim(key, asked):
                return Response(**first)
            response = call(view, request, **arguments)
            submissions.finish(key, {"data": response.data, "status": response.status_code})
            return response

    return once


class _Overtaken(Exception):
    """Rolls an upload back."""


def uploaded_once(request: Request, receive: Callable[[Callable[[Model], None] | None], Model]) -> str:
    """The id of what `receive` makes, or made for this key before.

    Storing a file is too long for one transaction, so `receive` takes the key in the one that records the file.
    """
    if not (given := key_of(request)):
        return str(receive(None).pk)
    files = submissions.contents(request.FILES)
    key = submissions.digest(request.user.pk, given)
    asked = submissions.digest(given, request.path, request.data, files)  # salted, since it outlives the file

    def take_key(made: Model) -> None:
        if submissions.claim(key, asked):
            raise _Overtaken
        submissions.finish(key, str(made.pk))

    if not submissions.is_claimed(key):
        with suppress(_Overtaken):
            return str(receive(take_key).pk)
    return str(submissions.claim(key, asked))
