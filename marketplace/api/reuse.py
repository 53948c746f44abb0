"""One serializer of each kind for each thread, since making its fields takes longer than using them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from rest_framework.serializers import BaseSerializer

_Serializer = TypeVar("_Serializer", bound=BaseSerializer)


class _Made(threading.local):
    def __init__(self) -> None:
        self.by_kind: dict[type, Any] = {}


_made = _Made()


def serializer(kind: type[_Serializer]) -> _Serializer:
    """For `run_validation` and `to_representation`, which leave nothing in it."""
    if kind not in _made.by_kind:
        _made.by_kind[kind] = kind(context={})
    return _made.by_kind[kind]


@contextmanager
def in_context(kind: type[_Serializer], context: Mapping[str, Any]) -> Iterator[_Serializer]:
    ready = serializer(kind)
    shared = cast(dict[str, Any], ready.context)  # its nested serializers read this one too
    shared.update(context)
    try:
        yield ready
    finally:
        shared.clear()
