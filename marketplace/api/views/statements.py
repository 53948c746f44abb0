from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.resends import idempotent
from marketplace.api.serializers import statements as shapes
from marketplace.api.views.base import Resource
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import visible_peers
from marketplace.federation.remote import comparing, settlements, statements


class Statements(Resource):
    serializer_class = shapes.StatementSerializer

    def get_queryset(self) -> QuerySet[Peer]:
        return visible_peers(self.user)

    @action(detail=True)
    def statement(self, request: Request, pk: str) -> Response:
        """What this node and the peer owe each other, and whether the peer's copy matches. For admins."""
        return self.show(comparing.compared(self.user, self.get_object()))

    @extend_schema(responses=shapes.LineSerializer(many=True))
    @action(detail=True, url_path="statement/lines")
    def lines(self, request: Request, pk: str) -> Response:
        """One line for each order that is owed, newest first. For admins."""
        return self.show_page(statements.lines(self.user, self.get_object()), shapes.LineSerializer)

    @extend_schema(request=shapes.NewSettlementSerializer, responses={201: shapes.SettlementSerializer})
    @action(detail=True, methods=["post"], url_path="statement/settlements")
    @idempotent
    def settle(self, request: Request, pk: str) -> Response:
        """Record a payment between the two operators. 409 for a reference that is already recorded. For admins."""
        peer, given = self.get_object(), shapes.NewSettlementSerializer.read(request.data)
        return self.show(settlements.record(self.user, peer, **given), shapes.SettlementSerializer, 201)

    @extend_schema(responses=shapes.SettlementSerializer(many=True))
    @settle.mapping.get
    def history(self, request: Request, pk: str) -> Response:
        """The payments that this node's admins have recorded, newest first. For admins."""
        return self.show_page(settlements.history(self.user, self.get_object()), shapes.SettlementSerializer)
