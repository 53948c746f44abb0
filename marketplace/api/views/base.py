from collections.abc import Callable
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.fields import empty
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.datasets import queries
from marketplace.datasets.models import Dataset


def get_action(responses: Any = empty, url_path: str | None = None) -> Callable[[Any], Any]:
    """A GET below one object's address, with its entry in the OpenAPI document."""
    return lambda call: extend_schema(responses=responses)(action(detail=True, url_path=url_path)(call))


def post_action(body: Any = None, responses: Any = empty, url_path: str | None = None) -> Callable[[Any], Any]:
    """A POST below one object's address, with its entry in the OpenAPI document."""
    route = action(detail=True, methods=["post"], url_path=url_path)
    return lambda call: extend_schema(request=body, responses=responses)(route(call))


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
        serializer = serializer or self.get_serializer_class()
        return Response(serializer(value, context=self.get_serializer_context()).data, status)

    def show_page(
        self, rows: Any, serializer: type[BaseSerializer], each: Callable[[Any], object] = lambda row: row
    ) -> Response:
        page = [each(row) for row in self.paginate_queryset(rows) or ()]
        return self.get_paginated_response(serializer(page, many=True, context=self.get_serializer_context()).data)

    def show_matching(self, filters: type[BaseSerializer]) -> Response:
        """A page of the rows that the query string asks for."""
        wanted = filters(data=self.request.query_params)
        wanted.is_valid(raise_exception=True)
        return self.show_page(self.get_queryset().filter(**wanted.validated_data), self.get_serializer_class())


class DatasetResource(Resource):
    visible_to = staticmethod(queries.visible_datasets)

    def own_dataset(self) -> Dataset:
        """Checked before the body is read."""
        dataset = self.get_object()
        require_provider_of(self.user, dataset.provider_id)
        return dataset
