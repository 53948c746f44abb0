from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import statements as shapes
from marketplace.api.views.base import Resource
from marketplace.federation.models import Peer
from marketplace.federation.peers import visible_peers
from marketplace.remote import statements


class Statements(Resource):
    serializer_class = shapes.StatementSerializer

    def get_queryset(self) -> QuerySet[Peer]:
        return visible_peers(self.user)

    @action(detail=True)
    def statement(self, request: Request, pk: str) -> Response:
        """What this node and the peer owe each other, and whether the peer's copy matches. For admins."""
        return self.show(statements.compared(self.user, self.get_object()))

    @extend_schema(responses=shapes.LineSerializer(many=True))
    @action(detail=True, url_path="statement/lines")
    def lines(self, request: Request, pk: str) -> Response:
        """One line for each order that is owed, newest first. For admins."""
        return self.show_page(statements.lines(self.user, self.get_object()), shapes.LineSerializer)
