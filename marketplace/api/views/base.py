from collections.abc import Callable, Sequence
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.fields import empty
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.api import reuse
from marketplace.datasets import queries
from marketplace.datasets.models import Dataset


def get_action(responses: Any = empty, url_path: str | None = None) -> Callable[[Any], Any]:
    """A GET below one object's address, with its entry in the OpenAPI document."""
    return lambda call: extend_schema(responses=responses)(action(detail=True, url_path=url_path)(call))


def post_action(body: Any = None, responses: Any = empty, url_path: str | None = None) -> Callable[[Any], Any]:
    """A POST below one object's address, with its entry in the OpenAPI document."""
    route = action(detail=True, methods=["post"], url_path=url_path)
    return lambda call: extend_schema(request=body, responses=responses)(route(call))


def read_query(filters: type[BaseSerializer], request: Request) -> dict[str, Any]:
    return dict(reuse.serializer(filters).run_validation(request.query_params))


class Resource(GenericViewSet):
    """Its queryset holds only what the caller may know of, so that anything else answers 404."""

    lookup_value_converter = "uuid"
    visible_to: Callable[[User], QuerySet[Any]]

    def get_queryset(self) -> QuerySet[Any]:
        return self.visible_to(self.user)

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def show(self, value: object, serializer: type[BaseSerializer] | None = None, status: int = 200) -> Response:
        return Response(self._represented([value], serializer or self.get_serializer_class())[0], status)

    def show_page(
        self, rows: Any, serializer: type[BaseSerializer], each: Callable[[Any], object] = lambda row: row
    ) -> Response:
        return self.show_as_page([each(row) for row in self.page_of(rows)], serializer)

    def page_of(self, rows: Any) -> list[Any]:
        return [*(self.paginate_queryset(rows) or ())]

    def show_as_page(self, page: Sequence[Any], serializer: type[BaseSerializer]) -> Response:
        return self.get_paginated_response(self._represented(page, serializer))

    def show_matching(self, filters: type[BaseSerializer]) -> Response:
        """A page of the rows that the query string asks for."""
        wanted = read_query(filters, self.request)
        return self.show_page(self.get_queryset().filter(**wanted), self.get_serializer_class())

    def _represented(self, values: Sequence[Any], serializer: type[BaseSerializer]) -> list[Any]:
        with reuse.in_context(serializer, self.get_serializer_context()) as ready:
            return [ready.to_representation(value) for value in values]


class DatasetResource(Resource):
    visible_to = staticmethod(queries.visible_datasets)

    def own_dataset(self) -> Dataset:
        """Checked before the body is read."""
        dataset = self.get_object()
        require_provider_of(self.user, dataset.provider_id)
        return dataset
