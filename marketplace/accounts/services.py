"""Making and ending accounts, and issuing tokens."""

import hashlib
import secrets
from collections.abc import Collection
from uuid import UUID

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from marketplace.accounts import action_log, addresses
from marketplace.accounts.models import Membership, Organisation, Token, User
from marketplace.accounts.roles import describe, provided_by, require_a_role, require_admin
from marketplace.core.errors import Conflict, Forbidden, validate
from marketplace.core.prepared import prepared
from mechanisms.errors import InputError


def create_admin(username: str, password: str) -> User:
    """Only the operator's command line makes one, and needs no sign-in."""
    return create_user(User(username=username, is_superuser=True), password)


def current_admins(by: User | None) -> QuerySet[User]:
    """`by` is None for the operator's command line."""
    if by:
        require_admin(by)
    return User.objects.filter(is_superuser=True, is_active=True).order_by("date_joined", "pk")


@transaction.atomic
def remove_admin(by: User | None, admin: User) -> None:
    everyone = list(current_admins(by).select_for_update(no_key=True))  # or two could remove each other at once
    if admin not in everyone:
        raise Conflict(f"{admin} is not an admin. stoa list-admins names those who are.")
    if everyone == [admin]:
        raise Conflict(f"{admin} is the last admin. Make another first, with stoa create-admin.")
    close_account(admin)
    action_log.record(by, "removed an admin", admin)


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
    action_log.record(by, "created an organisation", organisation)
    return organisation


@transaction.atomic
def create_member(
    by: User | None,
    organisation: Organisation,
    username: str,
    password: str,
    *,
    provider: bool = False,
    buyer: bool = False,
) -> User:
    """An admin makes only the first. `by` is None for the operator's command line."""
    if by:
        require_admin(by)
        Organisation.objects.select_for_update(no_key=True).get(pk=organisation.pk)
        if organisation.memberships.exists():  # removed ones too, or an admin could remove them first
            raise Conflict(f"{organisation} has had a member, so another needs its consent. Ask for that instead.")
    if organisation.peer_id:
        raise InputError("This organisation belongs to another node. Only that node's admin can give it members.")
    require_a_role(provider, buyer)
    user = User(username=username)
    prepare_user(user, password)
    user.is_password_given = by is not None
    user.save()
    member = Membership.objects.create(user=user, organisation=organisation, is_provider=provider, is_buyer=buyer)
    action_log.record(by, "created a member", user, f"As {describe(member.roles)}.")
    return user


@transaction.atomic
def deactivate(by: User, member: User) -> None:
    require_admin(by)
    close_account(member)
    action_log.record(by, "removed a member", member, f"They were a {describe(member.membership.roles)}.")


def close_account(user: User) -> None:
    """Ends their sign-ins and all their tokens. What they did stays on record, under their name."""
    User.objects.filter(pk=user.pk).update(is_active=False)
    addresses.release(user)


@transaction.atomic
def change_password(user: User, password: str) -> None:
    if user.is_password_given:  # whoever chose it could have made a token with it
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(user, token)
    user.set_password(password)
    user.save(update_fields=["password", "is_password_given"])


def issue_token(user: User, name: str, gateway: UUID | None = None) -> tuple[Token, str]:
    """The token and its secret, which is not stored and cannot be shown again."""
    secret = f"stoa_{secrets.token_urlsafe(32)}"
    token = Token(user=user, name=name.strip(), prefix=secret[:10], digest=digest_of(secret), gateway_id=gateway)
    validate(token)
    token.save()
    _record(user, "made", token)
    return token, secret


def own_tokens(user: User) -> QuerySet[Token]:
    """Those that act as the user."""
    return user.tokens.filter(gateway=None)


def tokens_in_care_of(user: User) -> QuerySet[Token]:
    """Those that they made, and those of the gateways that they provide."""
    return Token.objects.filter(Q(user=user) | provided_by(user, "gateway__dataset__provider"))


def revoke_token(by: User, token: Token) -> None:
    if not (by.is_admin or tokens_in_care_of(by).filter(pk=token.pk).exists()):
        raise Forbidden("Only its holder or an admin can revoke a token.")
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        _record(by, "revoked", token)
    token.refresh_from_db()


def _record(by: User, verb: str, token: Token) -> None:
    if token.gateway:
        action_log.record(by, f"{verb} a gateway token", token, f"For {token.gateway.dataset.title}.")
    else:
        action_log.record(by, f"{verb} a token", token)


def live_tokens(digests: Collection[str]) -> list[Token]:
    return [token for token in _with_holders().select_related("gateway").filter(digest__in=digests) if token.is_live]


def user_for_token(secret: str) -> User | None:
    token = _own_token(digest_of(secret)).first()
    return token.user if token and token.is_live else None


@prepared
def _own_token(digest: str) -> QuerySet[Token]:
    """A gateway's token acts as nobody."""
    return _with_holders().filter(digest=digest, gateway=None).order_by()


def _with_holders() -> QuerySet[Token]:
    return Token.objects.select_related("user__membership__organisation")


def create_user(user: User, password: str) -> User:
    prepare_user(user, password)
    user.save()
    return user


def prepare_user(user: User, password: str) -> None:
    require_strong(password, user)
    user.set_password(password)
    validate(user)
    if User.named(user.username):
        raise InputError("username: A user with that username already exists.", "username")


def require_strong(password: str, user: User) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages), "password") from None


def digest_of(secret: str) -> str:
    # A secret has 256 random bits, so it needs neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
