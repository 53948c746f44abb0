from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import invitations, member_requests, members, services, sign_ups
from marketplace.accounts.models import Membership, Token, User
from marketplace.api.serializers import accounts as shapes
from marketplace.api.views.base import Resource, post_action


class Me(Resource):
    serializer_class = shapes.UserSerializer

    def retrieve(self, request: Request) -> Response:
        """Whose token this is, with their organisation and roles."""
        return self.show(self.user)


class Tokens(ListModelMixin, Resource):
    """The caller's tokens. An admin can revoke anyone's."""

    serializer_class = shapes.TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        if self.action != "destroy":
            return services.own_tokens(self.user)
        return Token.objects.all() if self.user.is_admin else services.tokens_in_care_of(self.user)

    @extend_schema(request=shapes.NameSerializer)
    def create(self, request: Request) -> Response:
        """Make a token. Its `secret` is shown this once."""
        token, secret = services.issue_token(self.user, **shapes.NameSerializer.read(request.data))
        return Response(shapes.TokenSerializer(token, context={"secret": secret}).data, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke a token of the caller's, or of a gateway that they provide."""
        services.revoke_token(self.user, self.get_object())
        return Response(status=204)


class Organisations(ListModelMixin, Resource):
    """Every organisation. For admins."""

    serializer_class = shapes.OrganisationSerializer
    visible_to = staticmethod(services.own_organisations)

    @extend_schema(request=shapes.NameSerializer)
    def create(self, request: Request) -> Response:
        """Add an organisation. For admins."""
        made = services.create_organisation(self.user, **shapes.NameSerializer.read(request.data))
        return self.show(made, status=201)

    @post_action(
        shapes.NewMemberSerializer, responses={201: shapes.UserSerializer, 202: shapes.MemberRequestSerializer}
    )
    def members(self, request: Request, pk: str) -> Response:
        """Add a provider or a buyer. For admins. After the first, it answers 202 and waits for a member's consent."""
        made = member_requests.add_or_ask(self.user, self.get_object(), **shapes.NewMemberSerializer.read(request.data))
        if isinstance(made, User):
            return self.show(made, shapes.UserSerializer, 201)
        return self.show(made, shapes.MemberRequestSerializer, 202)


class Admins(ListModelMixin, Resource):
    """Every admin. For admins."""

    serializer_class = shapes.UserSerializer
    visible_to = staticmethod(services.current_admins)

    def destroy(self, request: Request, pk: str) -> Response:
        """End an admin's sign-ins and tokens for good. 409 for the last."""
        services.remove_admin(self.user, self.get_object())
        return Response(status=204)


class SignUps(ListModelMixin, Resource):
    """Organisations that signed up, and wait for approval. For admins."""

    queryset = Membership.objects.none()  # for the OpenAPI document
    serializer_class = shapes.SignUpSerializer
    lookup_field, lookup_url_kwarg = "organisation", "id"
    visible_to = staticmethod(sign_ups.waiting)

    @post_action(responses=shapes.OrganisationSerializer)
    def approve(self, request: Request, id: str) -> Response:
        """Let the organisation in. 409 if its address is not verified, or its name is taken."""
        organisation = self.get_object().organisation
        sign_ups.approve(self.user, organisation)
        return self.show(organisation, shapes.OrganisationSerializer)

    @post_action(responses={204: None})
    def decline(self, request: Request, id: str) -> Response:
        """Delete the organisation and its account."""
        sign_ups.decline(self.user, self.get_object().organisation)
        return Response(status=204)


class Invitations(ListModelMixin, Resource):
    """The open invitations to the caller's organisation."""

    serializer_class = shapes.InvitationSerializer
    visible_to = staticmethod(invitations.pending)

    @extend_schema(request=shapes.NewInvitationSerializer)
    def create(self, request: Request) -> Response:
        """Mail an invitation, with roles that the caller has."""
        return self.show(invitations.invite(self.user, **shapes.NewInvitationSerializer.read(request.data)), status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Withdraw an invitation."""
        invitations.withdraw(self.user, self.get_object())
        return Response(status=204)


class Members(ListModelMixin, Resource):
    """The members of the caller's organisation. An admin sees those of every one."""

    queryset = Membership.objects.none()  # for the OpenAPI document
    serializer_class = shapes.MemberSerializer
    lookup_field, lookup_url_kwarg = "user", "id"
    visible_to = staticmethod(members.visible)

    @extend_schema(request=shapes.RolesSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        """Give or take a role that the caller has. An admin takes any, and gives one that no colleague ever had."""
        member = self.get_object()
        members.change_roles(self.user, member, **shapes.RolesSerializer.read(request.data))
        return self.show(member)

    def destroy(self, request: Request, id: str) -> Response:
        """End a member's sign-ins and tokens for good. For admins."""
        services.deactivate(self.user, self.get_object().user)
        return Response(status=204)


class MemberRequests(ListModelMixin, Resource):
    """Accounts that an admin asks the caller's organisation to take in. An admin sees all that wait."""

    serializer_class = shapes.MemberRequestSerializer
    visible_to = staticmethod(member_requests.waiting)

    @post_action(responses={201: shapes.UserSerializer})
    def consent(self, request: Request, pk: str) -> Response:
        """Make the account, whose password the admin chose. For a member who has its roles."""
        return self.show(member_requests.consent(self.user, self.get_object()), shapes.UserSerializer, 201)

    @post_action(responses={204: None})
    def decline(self, request: Request, pk: str) -> Response:
        """Delete the request."""
        member_requests.decline(self.user, self.get_object())
        return Response(status=204)
