"""Mail about accounts. Only a link that proves an address goes to one that is not verified."""

from collections.abc import Iterable
from uuid import uuid4

from django.conf import settings
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from marketplace.accounts import outbox, smtp
from marketplace.accounts.models import Organisation, User


def tell(user: User, subject: str, template: str, page: str, **context: object) -> None:
    """Through the outbox, if they have a verified address. `page` is the one that the mail links to."""
    tell_each([user], subject, template, reverse(page), **context)


def tell_each(users: Iterable[User], subject: str, template: str, path: str, **context: object) -> None:
    for user in users:
        if to := user.verified_email:
            outbox.post(to, *compose(subject, template, path, **context))


def members_of(organisation: Organisation) -> QuerySet[User]:
    return User.objects.filter(membership__organisation=organisation, is_active=True)


def providers_of(organisation: Organisation) -> QuerySet[User]:
    return members_of(organisation).filter(membership__is_provider=True)


def send_now(to: str, subject: str, body: str) -> None:
    """For a mail that someone waits for. They hear of a failure and can ask again, so its secret is never stored."""
    smtp.hand_over(to, subject, body, uuid4(), timezone.now())


def compose(subject: str, template: str, path: str, **context: object) -> tuple[str, str]:
    body = render_to_string(f"account/email/{template}.txt", context | {"link": settings.STOA_URL + path})
    return f"Stoa: {subject}", body
