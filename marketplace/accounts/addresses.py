"""An address belongs to the account that verified it. Merely typing one reserves nothing, and gets no mail."""

from allauth.account.models import EmailAddress

from marketplace.accounts.models import UnsentMail, User


def is_verified(address: str) -> bool:
    return EmailAddress.objects.is_verified(address)


def set_verified(user: User, address: str) -> None:
    user.email = address.lower()
    user.save(update_fields=["email"])
    EmailAddress.objects.filter(user=user).delete()
    EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)


def release(user: User) -> None:
    """Another account can then verify it."""
    UnsentMail.objects.filter(to=user.verified_email).delete()
    EmailAddress.objects.filter(user=user).update(verified=False)
