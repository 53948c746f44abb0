"""An admin knows the password of a member whom they add. So after the first, the organisation must consent."""

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log, mail, members, services
from marketplace.accounts.models import MemberRequest, Membership, Organisation, User
from marketplace.accounts.roles import describe, require_a_role, require_admin, require_member
from marketplace.core.errors import Conflict, Forbidden


def waiting(by: User) -> QuerySet[MemberRequest]:
    requests = MemberRequest.objects.filter(asked_by__is_active=True).select_related("organisation", "asked_by")
    return requests if by.is_admin else requests.filter(organisation=require_member(by))


@transaction.atomic
def add_or_ask(
    by: User, organisation: Organisation, username: str, password: str, *, provider: bool = False, buyer: bool = False
) -> User | MemberRequest:
    """A request replaces any earlier one for this username."""
    require_admin(by)
    if not organisation.memberships.exists():
        return services.create_member(by, organisation, username, password, provider=provider, buyer=buyer)
    require_a_role(provider, buyer)
    user = User(username=username)
    services.prepare_user(user, password)
    organisation.member_requests.filter(username=user.username).delete()
    request = organisation.member_requests.create(
        asked_by=by, username=user.username, password=user.password, is_provider=provider, is_buyer=buyer
    )
    if not (deciders := _deciders(request)):
        raise Conflict(
            f"A new member needs the consent of one who is a {describe(request.roles)}, and {organisation} has none. "
            "Ask for a role that one of its members has, or have the operator run stoa add-member."
        )
    for decider in deciders:
        mail.tell(decider, "An admin asks to add a member", "asked", "portal:members", asked=request)
    action_log.record(by, "asked to add a member", request, f"To {organisation}, as {describe(request.roles)}.")
    return request


@transaction.atomic
def consent(by: User, request: MemberRequest) -> User:
    if by not in _deciders(request):
        raise Forbidden(f"Only a member of {request.organisation} who has the roles that are asked for can consent.")
    _close(by, request)
    if User.named(request.username):
        raise Conflict(f"The username {request.username} has since been taken. Decline, and ask the admin for another.")
    user = User.objects.create(
        pk=request.pk, username=request.username, password=request.password, is_password_given=True
    )
    Membership.objects.create(
        user=user, organisation=request.organisation, is_provider=request.is_provider, is_buyer=request.is_buyer
    )
    action_log.record(by, "consented to a member", user, f"As {describe(request.roles)}.")
    return user


@transaction.atomic
def decline(by: User, request: MemberRequest) -> None:
    """Any member may, and so may an admin."""
    _close(by, request)
    action_log.record(by, "declined a member", request, f"At {request.organisation}.")


def _deciders(request: MemberRequest) -> list[User]:
    """A role that the organisation never had opens nothing, so any member can consent to it."""
    everyone = request.organisation.memberships.select_related("user")
    needed = request.roles & members.ever_held(everyone)
    return [each.user for each in everyone if each.user.is_active and needed <= each.roles]


def _close(by: User, request: MemberRequest) -> None:
    if not waiting(by).filter(pk=request.pk).delete()[0]:
        raise Conflict("This request has already been decided.")
