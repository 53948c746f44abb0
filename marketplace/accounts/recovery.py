"""Letting in those who are locked out. For the operator's command line alone: an admin could take any account so."""

from allauth.mfa.models import Authenticator
from django.db import transaction

from marketplace.accounts import action_log, mail, services
from marketplace.accounts.models import Membership, Organisation, User
from mechanisms.errors import InputError

_WAY_OUT = "Check the name, and set STOA_HOME as for stoa serve."


def find_user(username: str) -> User:
    if (user := User.named(username)) and user.is_active:
        return user
    raise InputError(f'There is no user "{username}". {_WAY_OUT}')


def find_member(username: str) -> Membership:
    if member := Membership.objects.filter(user=find_user(username)).first():
        return member
    raise InputError(f"{username} is an admin, and so a member of no organisation. Name a member.")


def find_organisation(name: str) -> Organisation:
    if organisation := Organisation.objects.filter(peer=None, is_approved=True, name=name).first():
        return organisation
    raise InputError(f'There is no organisation "{name}". {_WAY_OUT}')


@transaction.atomic
def reset_password(username: str, password: str) -> None:
    user = find_user(username)
    services.require_strong(password, user)
    services.change_password(user, password)
    mail.tell(user, "The operator has reset your password", "reset_by_operator", "account_login")
    action_log.record(None, "reset a password", user, "The operator ran stoa reset-password.")


@transaction.atomic
def reset_two_factor(username: str) -> None:
    user = find_user(username)
    if not Authenticator.objects.filter(user=user).delete()[0]:
        raise InputError(f"{username} has not set up two-factor, so their password alone signs them in.")
    action_log.record(None, "turned off two-factor sign-in", user, "The operator ran stoa reset-two-factor.")
