from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import admins, member_requests, services
from marketplace.accounts.models import Organisation, Token, User
from marketplace.api.serializers import accounts as shapes
from marketplace.api.serializers.members import MemberRequestSerializer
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

    @extend_schema(
        request=shapes.NewMemberSerializer, responses={201: shapes.UserSerializer, 202: MemberRequestSerializer}
    )
    @action(detail=True, methods=["post"])
    def members(self, request: Request, pk: str) -> Response:
        """Add a provider or a buyer. For admins. After the first, it answers 202 and waits for a member's consent."""
        made = member_requests.add_or_ask(self.user, self.get_object(), **shapes.NewMemberSerializer.read(request.data))
        if isinstance(made, User):
            return self.show(made, shapes.UserSerializer, 201)
        return self.show(made, MemberRequestSerializer, 202)


class Admins(ListModelMixin, Resource):
    """Every admin. For admins."""

    serializer_class = shapes.UserSerializer

    def get_queryset(self) -> QuerySet[User]:
        return admins.current(self.user)

    def destroy(self, request: Request, pk: str) -> Response:
        """End an admin's sign-ins and tokens for good. 409 for the last."""
        admins.remove(self.user, self.get_object())
        return Response(status=204)
