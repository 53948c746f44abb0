"""Listing and removing admins. Only the operator's command line makes one."""

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log, services
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.core.errors import Conflict


def current(by: User | None) -> QuerySet[User]:
    """`by` is None for the operator's command line."""
    if by:
        require_admin(by)
    return User.objects.filter(is_superuser=True, is_active=True).order_by("date_joined", "pk")


@transaction.atomic
def remove(by: User | None, admin: User) -> None:
    everyone = list(current(by).select_for_update(no_key=True))  # or two could remove each other at once
    if admin not in everyone:
        raise Conflict(f"{admin} is not an admin. stoa list-admins names those who are.")
    if everyone == [admin]:
        raise Conflict(f"{admin} is the last admin. Make another first, with stoa create-admin.")
    services.close_account(admin)
    action_log.record(by, "removed an admin", admin)
