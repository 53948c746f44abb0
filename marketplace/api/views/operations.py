from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import action_log
from marketplace.accounts.roles import require_admin
from marketplace.accounts.services import own_organisations
from marketplace.api.resends import idempotent
from marketplace.api.serializers import operations as shapes
from marketplace.api.serializers.wallets import TransferSerializer
from marketplace.api.views.base import Resource, get_action, post_action
from marketplace.billing import payouts
from marketplace.billing.services import earnings, wallet_of
from marketplace.operations import exports, metrics, stops

_answers_csv = extend_schema(responses={(200, "text/csv"): str})


class Freezes(Resource):
    visible_to = staticmethod(stops.freezable)

    @post_action(shapes.StopReasonSerializer, responses={204: None})
    def freeze(self, request: Request, pk: str) -> Response:
        """Refuse new orders for the data set, and reject those that have not begun. For admins."""
        stops.freeze(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)

    @post_action(shapes.StopReasonSerializer, responses={204: None})
    def unfreeze(self, request: Request, pk: str) -> Response:
        """Let the data set take orders again. For admins."""
        stops.unfreeze(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)


class Suspensions(Resource):
    visible_to = staticmethod(stops.suspendable)

    @post_action(shapes.StopReasonSerializer, responses={204: None})
    def suspend(self, request: Request, pk: str) -> Response:
        """Stop the organisation's purchases and sales, and reject those that have not begun. For admins."""
        stops.suspend(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)

    @post_action(shapes.StopReasonSerializer, responses={204: None})
    def reinstate(self, request: Request, pk: str) -> Response:
        """Let the organisation buy and sell again. For admins."""
        stops.reinstate(self.user, self.get_object(), **shapes.StopReasonSerializer.read(request.data))
        return Response(status=204)


class Payouts(Resource):
    serializer_class = shapes.PayoutBalanceSerializer
    visible_to = staticmethod(own_organisations)

    @get_action()
    def earnings(self, request: Request, pk: str) -> Response:
        """What a provider has earned and been paid. For admins."""
        provider = self.get_object()
        paid = {"paid_out": wallet_of(provider).paid_out, "unpaid": payouts.unpaid(provider)}
        return self.show({"earned": earnings(provider)} | paid)

    @post_action(shapes.PayoutSerializer, responses={201: TransferSerializer}, url_path="payouts")
    @idempotent
    def pay_out(self, request: Request, pk: str) -> Response:
        """Record that the provider was paid. 409 above its unpaid earnings, or for a used reference. For admins."""
        paid = payouts.pay_out(self.user, self.get_object(), **shapes.PayoutSerializer.read(request.data))
        return self.show(paid, TransferSerializer, 201)


class Events(ListModelMixin, Resource):
    """The audit log, newest first. For admins."""

    serializer_class = shapes.EventSerializer
    visible_to = staticmethod(action_log.events)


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
