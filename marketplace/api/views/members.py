from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import invitations, member_requests, members, services, sign_ups
from marketplace.accounts.models import Invitation, MemberRequest, Membership
from marketplace.api.serializers import members as shapes
from marketplace.api.serializers.accounts import OrganisationSerializer, UserSerializer
from marketplace.api.views.base import Resource


class SignUps(ListModelMixin, Resource):
    """Organisations that signed up, and wait for approval. For admins."""

    queryset = Membership.objects.none()  # for the OpenAPI document
    serializer_class = shapes.SignUpSerializer
    lookup_field, lookup_url_kwarg = "organisation", "id"

    def get_queryset(self) -> QuerySet[Membership]:
        return sign_ups.waiting(self.user)

    @extend_schema(request=None, responses=OrganisationSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, id: str) -> Response:
        """Let the organisation in. 409 if its address is not verified, or its name is taken."""
        organisation = self.get_object().organisation
        sign_ups.approve(self.user, organisation)
        return self.show(organisation, OrganisationSerializer)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def decline(self, request: Request, id: str) -> Response:
        """Delete the organisation and its account."""
        sign_ups.decline(self.user, self.get_object().organisation)
        return Response(status=204)


class Invitations(ListModelMixin, Resource):
    """The open invitations to the caller's organisation."""

    serializer_class = shapes.InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        return invitations.pending(self.user)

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

    def get_queryset(self) -> QuerySet[Membership]:
        return members.visible(self.user)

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

    def get_queryset(self) -> QuerySet[MemberRequest]:
        return member_requests.waiting(self.user)

    @extend_schema(request=None, responses={201: UserSerializer})
    @action(detail=True, methods=["post"])
    def consent(self, request: Request, pk: str) -> Response:
        """Make the account, whose password the admin chose. For a member who has its roles."""
        return self.show(member_requests.consent(self.user, self.get_object()), UserSerializer, 201)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def decline(self, request: Request, pk: str) -> Response:
        """Delete the request."""
        member_requests.decline(self.user, self.get_object())
        return Response(status=204)
