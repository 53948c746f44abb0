"""Members invite others into their organisation. The link goes only to the address, so using it verifies that."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from marketplace.accounts import action_log, addresses, mail
from marketplace.accounts.models import Invitation, Membership, Organisation, User
from marketplace.accounts.roles import require_a_role, require_member
from marketplace.accounts.services import create_user, digest_of
from marketplace.core.errors import Conflict, Forbidden, NotFound, RateLimited, validate

DAYS_VALID = 7
MOST_A_DAY = 50


def pending(by: User) -> QuerySet[Invitation]:
    return _usable().filter(organisation=require_member(by))


def invite(by: User, email: str, *, provider: bool = False, buyer: bool = False) -> Invitation:
    """It replaces any earlier invitation to this address."""
    organisation = require_member(by)
    require_a_role(provider, buyer)
    if (provider and not by.is_provider) or (buyer and not by.is_buyer):
        raise Forbidden("You can give only a role that you have. Ask a member who has it, or an admin.")
    _require_room(organisation)
    secret, now = secrets.token_urlsafe(32), timezone.now()
    invitation = Invitation(
        organisation=organisation,
        invited_by=by,
        email=email.strip().lower(),
        is_provider=provider,
        is_buyer=buyer,
        digest=digest_of(secret),
        expires_at=now + timedelta(days=DAYS_VALID),
    )
    validate(invitation)
    _send(invitation, secret)  # outside the transaction, which a slow mail server would hold open
    with transaction.atomic():
        pending(by).filter(email=invitation.email).update(closed_at=now)
        invitation.save()
        action_log.record(by, "invited a member", organisation, invitation.email)
    return invitation


@transaction.atomic
def withdraw(by: User, invitation: Invitation) -> None:
    if not pending(by).filter(pk=invitation.pk).update(closed_at=timezone.now()):
        raise Conflict("This invitation has already been used, withdrawn or has expired.")
    action_log.record(by, "withdrew an invitation", invitation.organisation, invitation.email)


def find(secret: str) -> Invitation:
    if invitation := _usable().filter(digest=digest_of(secret)).first():
        return invitation
    raise NotFound("This invitation has been used, was withdrawn or has expired. Ask a member for a new one.")


@transaction.atomic
def accept(invitation: Invitation, username: str, password: str) -> User:
    if not Invitation.objects.filter(pk=invitation.pk, closed_at=None).update(closed_at=timezone.now()):
        raise Conflict("This invitation has just been used or withdrawn. Ask a member for a new one.")
    if addresses.is_verified(invitation.email):
        raise Conflict(f"{invitation.email} already has an account. Ask for an invitation to another address.")
    user = create_user(User(username=username, email=invitation.email), password)
    addresses.set_verified(user, invitation.email)
    roles = {"is_provider": invitation.is_provider, "is_buyer": invitation.is_buyer}
    Membership.objects.create(user=user, organisation=invitation.organisation, **roles)
    action_log.record(user, "joined an organisation", invitation.organisation)
    mail.tell(invitation.invited_by, "Your invitation was accepted", "joined", "portal:members", member=user)
    return user


def _usable() -> QuerySet[Invitation]:
    """An invitation ends when its sender is removed, or loses a role that it gives."""
    return Invitation.objects.filter(
        Q(is_provider=False) | Q(invited_by__membership__is_provider=True),
        Q(is_buyer=False) | Q(invited_by__membership__is_buyer=True),
        closed_at=None,
        expires_at__gt=timezone.now(),
        invited_by__is_active=True,
    )


def _require_room(organisation: Organisation) -> None:
    day = timedelta(days=1)
    if organisation.invitations.filter(created_at__gt=timezone.now() - day).count() >= MOST_A_DAY:
        message = f"An organisation may send {MOST_A_DAY} invitations a day. Send the rest tomorrow."
        raise RateLimited(message, int(day.total_seconds()))


def _send(invitation: Invitation, secret: str) -> None:
    path = reverse("portal:invitation", args=[secret])
    mail.send_now(
        invitation.email, *mail.compose("You are invited", "invited", path, invitation=invitation, days=DAYS_VALID)
    )
