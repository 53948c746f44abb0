from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import action_log
from marketplace.accounts.models import Event, Organisation
from marketplace.accounts.roles import require_admin
from marketplace.accounts.services import own_organisations
from marketplace.api.resends import idempotent
from marketplace.api.serializers import oversight as shapes
from marketplace.api.serializers.wallets import TransferSerializer
from marketplace.api.views.base import Resource
from marketplace.billing import payouts
from marketplace.billing.services import earnings, wallet_of
from marketplace.datasets.models import Dataset
from marketplace.operations import exports, metrics, stops

_gives_a_reason = extend_schema(request=shapes.StopReasonSerializer, responses={204: None})
_answers_csv = extend_schema(responses={(200, "text/csv"): str})


class Freezes(Resource):
    def get_queryset(self) -> QuerySet[Dataset]:
        return stops.freezable(self.user)

    @_gives_a_reason
    @action(detail=True, methods=["post"])
    def freeze(self, request: Request, pk: str) -> Response:
        """Refuse new orders for the data set, and reject those that have not begun. For admins."""
        stops.freeze(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)

    @_gives_a_reason
    @action(detail=True, methods=["post"])
    def unfreeze(self, request: Request, pk: str) -> Response:
        """Let the data set take orders again. For admins."""
        stops.unfreeze(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)


class Suspensions(Resource):
    def get_queryset(self) -> QuerySet[Organisation]:
        return stops.suspendable(self.user)

    @_gives_a_reason
    @action(detail=True, methods=["post"])
    def suspend(self, request: Request, pk: str) -> Response:
        """Stop the organisation's purchases and sales, and reject those that have not begun. For admins."""
        stops.suspend(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)

    @_gives_a_reason
    @action(detail=True, methods=["post"])
    def reinstate(self, request: Request, pk: str) -> Response:
        """Let the organisation buy and sell again. For admins."""
        stops.reinstate(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)


class Payouts(Resource):
    serializer_class = shapes.PayoutBalanceSerializer

    def get_queryset(self) -> QuerySet[Organisation]:
        return own_organisations(self.user)

    @action(detail=True)
    def earnings(self, request: Request, pk: str) -> Response:
        """What a provider has earned and been paid. For admins."""
        provider = self.get_object()
        paid = {"paid_out": wallet_of(provider).paid_out, "unpaid": payouts.unpaid(provider)}
        return self.show({"earned": earnings(provider)} | paid)

    @extend_schema(request=shapes.PayoutSerializer, responses={201: TransferSerializer})
    @action(detail=True, methods=["post"], url_path="payouts")
    @idempotent
    def pay_out(self, request: Request, pk: str) -> Response:
        """Record that the provider was paid. 409 above its unpaid earnings, or for a used reference. For admins."""
        paid = payouts.pay_out(self.user, self.get_object(), **shapes.PayoutSerializer.read(request.data))
        return self.show(paid, TransferSerializer, 201)


class Events(ListModelMixin, Resource):
    """The audit log, newest first. For admins."""

    serializer_class = shapes.EventSerializer

    def get_queryset(self) -> QuerySet[Event]:
        return action_log.events(self.user)


class Exports(Resource):
    @_answers_csv
    def ledger(self, request: Request) -> StreamingHttpResponse:
        """Every ledger's entries, oldest first. For admins."""
        return exports.ledger(self.user)

    @_answers_csv
    def audit_log(self, request: Request) -> StreamingHttpResponse:
        """The audit log, oldest first. For admins."""
        return exports.audit_log(self.user)


class Metrics(Resource):
    @extend_schema(exclude=True)
    def retrieve(self, request: Request) -> HttpResponse:
        require_admin(self.user)
        return HttpResponse(generate_latest(metrics.Market()), content_type=CONTENT_TYPE_LATEST)
