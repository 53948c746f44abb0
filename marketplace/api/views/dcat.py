from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.protocol import Pages
from marketplace.api.views.base import Resource
from marketplace.datasets import dcat
from marketplace.datasets.queries import catalogue


class Dcat(Resource):
    @extend_schema(
        parameters=[OpenApiParameter("page", int), OpenApiParameter("page_size", int)],
        responses={(200, dcat.MEDIA_TYPE): dict[str, Any]},
        tags=["datasets"],
    )
    def retrieve(self, request: Request) -> Response:
        """The catalogue as DCAT 3 in JSON-LD. Follow `hydra:next`, under `hydra:view`, for the next page."""
        pages = Pages()
        pages.paginate_queryset(catalogue(), request)
        assert pages.page is not None
        return Response(dcat.catalogue_page(request, pages.page), content_type=dcat.MEDIA_TYPE)
