"""The demo's three accounts."""

import secrets
from collections.abc import Iterable

from django.db import transaction

from marketplace.accounts import addresses, services
from marketplace.accounts.models import Organisation, User
from marketplace.billing.services import top_up
from mechanisms.errors import InputError

_PROVIDER, _BUYER = "Example provider", "Example buyer"
_CREDITS = 100_000


@transaction.atomic
def set_up() -> tuple[dict[str, str], dict[str, str]]:
    """Passwords and tokens by username. Each start issues new ones, since only their hashes are kept."""
    passwords = {username: secrets.token_urlsafe(12) for username in ("provider", "buyer", "admin")}
    if is_new := not User.objects.exists():
        _create(passwords)
    elif not Organisation.objects.filter(name=_PROVIDER, memberships__user__username="provider").exists():
        raise InputError("This node has real accounts. Set STOA_HOME to an empty folder for the demo.")
    tokens = {}
    for user in User.objects.filter(username__in=passwords):
        if not is_new:
            user.set_password(passwords[user.username])
        user.is_password_given = False  # whoever runs the demo plays every role
        user.save()
        for earlier in user.tokens.filter(name="demo"):
            services.revoke_token(user, earlier)
        tokens[user.username] = services.issue_token(user, "demo")[1]
    return passwords, tokens


def give_addresses(usernames: Iterable[str]) -> None:
    """So that mail about their orders shows on the console. No server accepts these."""
    for user in User.objects.filter(username__in=usernames):
        if not user.verified_email:
            addresses.set_verified(user, f"{user.username}@example.invalid")


def _create(passwords: dict[str, str]) -> None:
    admin = services.create_admin("admin", passwords["admin"])
    provider, buyer = (services.create_organisation(admin, name) for name in (_PROVIDER, _BUYER))
    services.create_member(admin, provider, "provider", passwords["provider"], provider=True)
    services.create_member(admin, buyer, "buyer", passwords["buyer"], buyer=True)
    top_up(admin, buyer, _CREDITS, "Demo credits")
