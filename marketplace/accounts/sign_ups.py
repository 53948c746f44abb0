"""Organisations that signed up. A buyer's share of a budget is its organisation's, so an admin vets each new one."""

from datetime import timedelta

from allauth.account.models import EmailAddress
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from marketplace.accounts import action_log, mail
from marketplace.accounts.models import Membership, Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.core.errors import Conflict

NAME_HELD_FOR = timedelta(days=3)  # as long as the link that verifies a sign-up works


def found(user: User, name: str, *, provider: bool, buyer: bool) -> None:
    organisation = Organisation.objects.create(name=name, is_approved=False)
    Membership.objects.create(user=user, organisation=organisation, is_provider=provider, is_buyer=buyer)


def is_unverified(user: User) -> bool:
    return not user.is_approved and not user.verified_email


def has_lapsed(founder: User) -> bool:
    return founder.date_joined < timezone.now() - NAME_HELD_FOR


def delete(founder: User) -> None:
    """It frees the username and the address."""
    organisation = founder.membership.organisation
    founder.delete()
    organisation.delete()


def waiting(by: User) -> QuerySet[Membership]:
    """Each one's founder, with `is_verified` for their address. Verified ones first, then the oldest."""
    require_admin(by)
    founders = Membership.objects.filter(organisation__is_approved=False).select_related("user", "organisation")
    verified = EmailAddress.objects.filter(user=OuterRef("user"), verified=True)
    return founders.annotate(is_verified=Exists(verified)).order_by("-is_verified", "created_at")


@transaction.atomic
def approve(by: User, organisation: Organisation) -> None:
    founder = _founder(by, organisation)
    if is_unverified(founder):
        raise Conflict(f"{founder} has not verified their e-mail address. Approve the sign-up once they have.")
    if Organisation.objects.filter(peer=None, is_approved=True, name__iexact=organisation.name).exists():
        raise Conflict(f"{organisation} is already here. Decline the sign-up; a member can then invite {founder}.")
    organisation.is_approved = True
    organisation.save(update_fields=["is_approved"])
    action_log.record(by, "approved an organisation", organisation)
    mail.tell(founder, "Your organisation is approved", "approved", "portal:home", name=organisation.name)


@transaction.atomic
def decline(by: User, organisation: Organisation) -> None:
    founder = _founder(by, organisation)
    action_log.record(by, "declined an organisation", organisation)
    mail.tell(founder, "Your sign-up was declined", "declined", "account_signup", name=organisation.name)
    delete(founder)


def tell_admins(organisation: Organisation) -> None:
    for admin in User.objects.filter(is_superuser=True, is_active=True):
        mail.tell(admin, "A sign-up is waiting", "signed_up", "portal:sign-ups", name=organisation.name)


def _founder(by: User, organisation: Organisation) -> User:
    require_admin(by)
    if not Organisation.objects.select_for_update().filter(pk=organisation.pk, is_approved=False).first():
        raise Conflict("This sign-up has already been decided.")
    return organisation.memberships.get().user
