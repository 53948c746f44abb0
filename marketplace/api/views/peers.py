from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts.roles import require_admin
from marketplace.api.serializers import peers as shapes
from marketplace.api.views.base import Resource
from marketplace.federation.peers import services
from marketplace.federation.peers.models import Peer


class Node(Resource):
    serializer_class = shapes.NodeSerializer

    def retrieve(self, request: Request) -> Response:
        """This node's public key. For admins."""
        return self.show({"public_key": services.own_key(self.user)})


class Peers(ListModelMixin, RetrieveModelMixin, Resource):
    """The nodes that this one trades with, and their health. For admins."""

    serializer_class = shapes.PeerSerializer

    def get_queryset(self) -> QuerySet[Peer]:
        return services.visible_peers(self.user)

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

    @extend_schema(request=None, responses={202: shapes.PeerSerializer})
    @action(detail=True, methods=["post"])
    def harvest(self, request: Request, pk: str) -> Response:
        """Have a worker read its listings now, ahead of the schedule."""
        peer = self.get_object()
        services.harvest_soon(self.user, peer)
        return self.show(peer, status=202)
