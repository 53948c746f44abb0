from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts.roles import require_admin
from marketplace.api.resends import idempotent
from marketplace.api.serializers import peers as shapes
from marketplace.api.views.base import Resource, get_action, post_action
from marketplace.federation.peers import services
from marketplace.federation.remote import comparing, settlements, statements


class Node(Resource):
    serializer_class = shapes.NodeSerializer

    def retrieve(self, request: Request) -> Response:
        """This node's public key. For admins."""
        return self.show({"public_key": services.own_key(self.user)})


class Peers(ListModelMixin, RetrieveModelMixin, Resource):
    """The nodes that this one trades with, and their health. For admins."""

    serializer_class = shapes.PeerSerializer
    visible_to = staticmethod(services.visible_peers)

    @extend_schema(request=shapes.NewPeerSerializer)
    def create(self, request: Request) -> Response:
        """Add a peer, or bring back a revoked one. Its admin must add this node too."""
        require_admin(self.user)
        peer = services.add(self.user, **shapes.NewPeerSerializer.read(request.data))
        return self.show(self.get_queryset().get(pk=peer.pk), status=201)

    @extend_schema(request=shapes.PeerChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a peer's name, address, share or credit limit."""
        peer = self.get_object()
        services.change(self.user, peer, **shapes.PeerChangeSerializer.read(request.data))
        return self.show(peer)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke a peer. Its listings leave the catalogue, and no message passes either way."""
        services.revoke(self.user, self.get_object())
        return Response(status=204)

    @post_action(responses={202: shapes.PeerSerializer})
    def harvest(self, request: Request, pk: str) -> Response:
        """Have a worker read its listings now, ahead of the schedule."""
        peer = self.get_object()
        services.harvest_soon(self.user, peer)
        return self.show(peer, status=202)


class Statements(Resource):
    serializer_class = shapes.StatementSerializer
    visible_to = staticmethod(services.visible_peers)

    @get_action()
    def statement(self, request: Request, pk: str) -> Response:
        """What this node and the peer owe each other, and whether the peer's copy matches. For admins."""
        return self.show(comparing.compared(self.user, self.get_object()))

    @get_action(shapes.LineSerializer(many=True), url_path="statement/lines")
    def lines(self, request: Request, pk: str) -> Response:
        """One line for each order that is owed, newest first. For admins."""
        return self.show_page(statements.lines(self.user, self.get_object()), shapes.LineSerializer)

    @post_action(
        shapes.NewSettlementSerializer, responses={201: shapes.SettlementSerializer}, url_path="statement/settlements"
    )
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
