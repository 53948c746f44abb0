"""Mail about joining the market."""

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string


def send(to: str, subject: str, template: str, path: str, **context: object) -> None:
    """`path` is the page that the mail links to."""
    body = render_to_string(f"account/email/{template}.txt", context | {"link": settings.STOA_URL + path})
    send_mail(f"Stoa: {subject}", body, None, [to])
