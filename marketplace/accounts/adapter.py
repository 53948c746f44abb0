"""Where Stoa departs from django-allauth's defaults."""

import logging
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.stages import EmailVerificationStage
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from marketplace.accounts import sign_ups

log = logging.getLogger(__name__)


class SignUpVerificationStage(EmailVerificationStage):
    """Only a sign-up must prove an address. An account that an admin made may have none."""

    def handle(self) -> tuple[HttpResponse | None, bool]:
        if self.login.user and self.login.user.is_approved:
            return None, True
        return super().handle()


class Adapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        ours = {"allauth.account.stages.EmailVerificationStage": f"{__name__}.SignUpVerificationStage"}
        return [ours.get(stage, stage) for stage in super().get_login_stages()]

    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        confirmed = super().confirm_email(request, email_address)
        if confirmed and not email_address.user.is_approved:
            sign_ups.tell_admins(email_address.user.organisation)
        return confirmed

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """allauth makes its links from the Host header, which whoever asks for the mail can choose."""
        links = {name: settings.STOA_URL + urlsplit(url).path for name, url in context.items() if name.endswith("_url")}
        site = {"name": "Stoa", "domain": settings.STOA_URL}
        try:
            super().send_mail(template_prefix, email, context | links | {"current_site": site})
        except OSError:  # an error page would tell which addresses have an account
            log.exception("An account's mail could not be sent.")
