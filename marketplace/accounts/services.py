"""Making and ending accounts, and issuing tokens."""

import hashlib
import secrets

from allauth.mfa.models import Authenticator
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from marketplace.accounts import addresses
from marketplace.accounts.models import Membership, Organisation, Token, User
from marketplace.accounts.roles import require_a_role, require_admin
from marketplace.errors import Forbidden, validate
from marketplace.oversight import audit
from mechanisms.errors import InputError


def create_admin(username: str, password: str) -> User:
    """For the operator's command line, which needs no sign-in."""
    return create_user(User(username=username, is_superuser=True), password)


def own_organisations(by: User) -> QuerySet[Organisation]:
    """Without the stand-ins for those at peers, and without sign-ups that wait."""
    require_admin(by)
    return Organisation.objects.filter(peer=None, is_approved=True)


@transaction.atomic
def create_organisation(by: User, name: str) -> Organisation:
    require_admin(by)
    organisation = Organisation(name=name.strip())
    validate(organisation)
    organisation.save()
    audit.record(by, "created an organisation", organisation)
    return organisation


@transaction.atomic
def create_member(
    by: User, organisation: Organisation, username: str, password: str, *, provider: bool = False, buyer: bool = False
) -> User:
    require_admin(by)
    if organisation.peer_id:
        raise InputError("This organisation belongs to another node. Only that node's admin can give it members.")
    require_a_role(provider, buyer)
    user = create_user(User(username=username), password)
    Membership.objects.create(user=user, organisation=organisation, is_provider=provider, is_buyer=buyer)
    audit.record(by, "created a member", user)
    return user


@transaction.atomic
def deactivate(by: User, member: User) -> None:
    """Ends a member's sign-ins and all their tokens. What they did stays on record."""
    require_admin(by)
    User.objects.filter(pk=member.pk).update(is_active=False)
    addresses.release(member)
    audit.record(by, "removed a member", member)


@transaction.atomic
def reset_two_factor(username: str) -> None:
    """For the operator's command line, so that an admin who is locked out can be let in too."""
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None:
        raise InputError(f'There is no user "{username}". Check the name, and set STOA_HOME as for stoa serve.')
    if not Authenticator.objects.filter(user=user).delete()[0]:
        raise InputError(f"{username} has not set up two-factor, so their password alone signs them in.")
    audit.record(None, "turned off two-factor sign-in", user, "The operator ran stoa reset-two-factor.")


def issue_token(user: User, name: str) -> tuple[Token, str]:
    """The token and its secret, which is not stored and cannot be shown again."""
    secret = f"stoa_{secrets.token_urlsafe(32)}"
    token = Token(user=user, name=name.strip(), prefix=secret[:10], digest=digest_of(secret))
    validate(token)
    token.save()
    audit.record(user, "made a token", token)
    return token, secret


def revoke_token(by: User, token: Token) -> None:
    if token.user_id != by.pk and not by.is_admin:
        raise Forbidden("Only its holder or an admin can revoke a token.")
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(by, "revoked a token", token)
    token.refresh_from_db()


def user_for_token(secret: str) -> User | None:
    users = User.objects.select_related("membership__organisation")
    user = users.filter(is_active=True, tokens__digest=digest_of(secret), tokens__revoked_at=None).first()
    return user if user and user.is_approved else None


def create_user(user: User, password: str) -> User:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages), "password") from None
    user.set_password(password)
    validate(user)
    if User.named(user.username):
        raise InputError("username: A user with that username already exists.", "username")
    user.save()
    return user


def digest_of(secret: str) -> str:
    # A secret has 256 random bits, so it needs neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
