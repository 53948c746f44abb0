from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api import ranges
from marketplace.api.protocol import OrderParser
from marketplace.api.serializers import orders as shapes
from marketplace.api.views.base import Resource, get_action
from marketplace.care import retiring
from marketplace.orders import attachments, queries, series, services, work
from marketplace.orders.fidelity import fidelity_of
from marketplace.orders.models import Order, Release
from marketplace.orders.precision import quote_for_precision
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote
from marketplace.orders.tiers import tiers_for
from mechanisms.products.registry import PRODUCTS

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="Sent again, it answers with the first order."
)


class Products(Resource):
    serializer_class = shapes.ProductSerializer

    def list(self, request: Request) -> Response:
        """What can be ordered, with each product's options."""
        return self.show_page([*PRODUCTS.values()], self.serializer_class)


class Quotes(Resource):
    serializer_class = shapes.QuoteSerializer
    parser_classes = [OrderParser]

    @extend_schema(request=shapes.NewQuoteSerializer, responses={200: shapes.QuoteSerializer})
    def create(self, request: Request) -> Response:
        """The price of an order, the error expected from noise, and releases already made that would do. Free."""
        given = shapes.NewQuoteSerializer.read(request.data)
        precision, wanted = given.pop("precision", None), OrderRequest(**given)
        if precision is None:
            return self.show(quote(self.user, wanted))
        return self.show(quote_for_precision(self.user, wanted, precision))

    @extend_schema(request=shapes.NewOrderSerializer, responses={200: shapes.TiersSerializer})
    @action(detail=False, methods=["post"])
    def offers(self, request: Request) -> Response:
        """A few offers that fit, to choose among by precision and price. Send an order without `epsilon`. Free."""
        wanted = OrderRequest(**shapes.NewOrderSerializer.read(request.data))
        return Response(shapes.TiersSerializer({"offers": tiers_for(self.user, wanted)}).data)


class Orders(RetrieveModelMixin, Resource):
    """An order. Poll it until it is `delivered`, and then fetch its `release`."""

    serializer_class = shapes.OrderSerializer
    parser_classes = [OrderParser]

    def get_queryset(self) -> QuerySet[Order]:
        return queries.visible_orders(self.user)

    @extend_schema(parameters=[shapes.OrderFilterSerializer])
    def list(self, request: Request) -> Response:
        """The organisation's purchases and sales, newest first. An admin sees all."""
        return self.show_matching(shapes.OrderFilterSerializer)

    @extend_schema(request=shapes.NewOrderSerializer, parameters=[IDEMPOTENCY_KEY])
    def create(self, request: Request) -> Response:
        """Order, which accepts the licence. 402 without credits; 409 past a limit; 503 if its node is down."""
        wanted = OrderRequest(**shapes.NewOrderSerializer.read(request.data))
        order = services.place(self.user, wanted, request.headers.get(IDEMPOTENCY_KEY.name, ""))
        work.fill_if_small_copy(order)
        return self.show(order, status=201)

    @get_action(dict[str, Any], url_path="options")
    def full_options(self, request: Request, pk: str) -> Response:
        """Its options with each file in full, where the order itself has only a digest and a summary."""
        order = self.get_object()
        return Response(attachments.in_full(order.product, order.options))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Let the order run. For the provider."""
        order = self.get_object()
        services.approve(self.user, order)
        return self.show(order)

    @extend_schema(request=shapes.RejectionSerializer)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        """Refuse the order, which frees its credits and budget. For the provider."""
        order = self.get_object()
        services.reject(self.user, order, **shapes.RejectionSerializer.read(request.data))
        return self.show(order)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Withdraw an order that has not started, which frees its credits and budget. For the buyer."""
        order = self.get_object()
        services.cancel(self.user, order)
        return self.show(order)


class Releases(Resource):
    serializer_class = shapes.OwnedReleaseSerializer

    def get_queryset(self) -> QuerySet[Release]:
        return queries.known_releases(queries.buyer_of(self.user))

    def list(self, request: Request) -> Response:
        """The releases that the caller's organisation has bought or derived."""
        return self.show_page(queries.owned_releases(self.user).prefetch_related("files"), self.serializer_class)

    def retrieve(self, request: Request, pk: str) -> Response:
        """A release's files with their checksums, for those who bought it."""
        release = self.get_object()
        queries.require_owner(queries.buyer_of(self.user), release)
        return self.show(release)

    @action(detail=True, serializer_class=shapes.FidelitySerializer)
    def fidelity(self, request: Request, pk: str) -> Response:
        """The release's exact distance from the raw data, for its provider alone. Poll until it is `ready`."""
        return self.show(fidelity_of(self.user, self.get_object()))

    @extend_schema(request=None, responses=shapes.ReleaseSerializer(many=True))
    @action(detail=True, methods=["post"])
    def retire(self, request: Request, pk: str) -> Response:
        """Sell nothing more from it or its measurements. For the provider. Lists the releases that shared those."""
        retiring.retire(self.user, release := self.get_object())
        return self.show_page(retiring.goes_with(release), shapes.ReleaseSerializer)

    @get_action(shapes.InstalmentSerializer(many=True))
    def series(self, request: Request, pk: str) -> Response:
        """The caller's releases of the same question, over the data set's versions and periods, the oldest first."""
        return self.show_page(series.series_of(self.user, self.get_object()), shapes.InstalmentSerializer)

    @extend_schema(responses={(200, "text/csv"): str})
    def series_csv(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The whole series as one table: each release's rows, after its version and its days."""
        return series.download(self.user, self.get_object())

    @extend_schema(
        parameters=[ranges.RANGE], responses={(code, "application/octet-stream", "*/*"): bytes for code in (200, 206)}
    )
    def file(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """One file, for those who bought the release."""
        return ranges.send(request, *queries.open_file(self.user, self.get_object(), name))
