"""Who may act as what."""

from uuid import UUID

from django.db.models import Q

from marketplace.accounts.models import Organisation, User
from marketplace.core.errors import Forbidden
from mechanisms.errors import InputError

NOTHING = Q(pk__in=[])


def describe(roles: set[str]) -> str:
    return " and ".join(sorted(roles, reverse=True))


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin can do this.")


def require_member(user: User) -> Organisation:
    if not (user.is_provider or user.is_buyer):
        raise Forbidden("Only a member of an organisation can do this.")
    return user.membership.organisation


def require_a_role(provider: bool, buyer: bool) -> None:
    if not (provider or buyer):
        raise InputError("A member needs a role. Choose provider, buyer or both.")


def require_provider(user: User) -> Organisation:
    if not user.is_provider:
        raise Forbidden("Only a provider can do this. Ask a colleague who is one, or else an admin, for the role.")
    return user.membership.organisation


def require_provider_of(user: User, organisation_id: UUID) -> None:
    if not user.provides_for(organisation_id):
        raise Forbidden("Only the data set's provider can do this.")


def require_buyer(user: User) -> Organisation:
    if not user.is_buyer:
        raise Forbidden("Only a buyer can do this. Ask a colleague who is one, or else an admin, for the role.")
    return user.membership.organisation


def provided_by(user: User, field: str) -> Q:
    """Rows whose `field` is the organisation that `user` provides for."""
    return Q(**{field: user.membership.organisation_id}) if user.is_provider else NOTHING


def bought_by(user: User, field: str) -> Q:
    """Rows whose `field` is the organisation that `user` buys for."""
    return Q(**{field: user.membership.organisation_id}) if user.is_buyer else NOTHING
