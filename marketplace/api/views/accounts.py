from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import services
from marketplace.accounts.models import Organisation, Token
from marketplace.api.serializers import accounts as shapes
from marketplace.api.views.base import Resource


class Me(Resource):
    serializer_class = shapes.UserSerializer

    def retrieve(self, request: Request) -> Response:
        """Whose token this is, with their organisation and roles."""
        return self.show(self.user)


class Tokens(ListModelMixin, Resource):
    """The caller's tokens. An admin can revoke anyone's."""

    serializer_class = shapes.TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.all() if self.user.is_admin and self.action == "destroy" else self.user.tokens.all()

    @extend_schema(request=shapes.NameSerializer)
    def create(self, request: Request) -> Response:
        """Make a token. Its `secret` is shown this once."""
        token, secret = services.issue_token(self.user, **shapes.NameSerializer.read(request.data))
        return Response(shapes.TokenSerializer(token, context={"secret": secret}).data, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke a token."""
        services.revoke_token(self.user, self.get_object())
        return Response(status=204)


class Organisations(ListModelMixin, Resource):
    """Every organisation. For admins."""

    serializer_class = shapes.OrganisationSerializer

    def get_queryset(self) -> QuerySet[Organisation]:
        return services.own_organisations(self.user)

    @extend_schema(request=shapes.NameSerializer)
    def create(self, request: Request) -> Response:
        """Add an organisation. For admins."""
        return self.show(
            services.create_organisation(self.user, **shapes.NameSerializer.read(request.data)), status=201
        )

    @extend_schema(request=shapes.NewMemberSerializer, responses={201: shapes.UserSerializer})
    @action(detail=True, methods=["post"])
    def members(self, request: Request, pk: str) -> Response:
        """Add a provider or a buyer. For admins."""
        member = services.create_member(self.user, self.get_object(), **shapes.NewMemberSerializer.read(request.data))
        return self.show(member, shapes.UserSerializer, 201)
