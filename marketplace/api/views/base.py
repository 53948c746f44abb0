from collections.abc import Callable
from typing import Any, cast

from django.db.models import QuerySet
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.viewsets import GenericViewSet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.datasets import queries
from marketplace.datasets.models import Dataset


class Resource(GenericViewSet):
    """Its queryset holds only what the caller may know of, so that anything else answers 404."""

    lookup_value_converter = "uuid"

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


class DatasetResource(Resource):
    def get_queryset(self) -> QuerySet[Dataset]:
        return queries.visible_datasets(self.user)

    def own_dataset(self) -> Dataset:
        """Checked before the body is read."""
        dataset = self.get_object()
        require_provider_of(self.user, dataset.provider_id)
        return dataset
