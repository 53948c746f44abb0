"""Where Stoa departs from django-allauth's defaults."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.stages import EmailVerificationStage
from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from marketplace.accounts import addresses, invitations, mail, outbox, services, sign_ups
from marketplace.accounts.models import Membership, User
from marketplace.accounts.smtp import MailFailed
from mechanisms.wording import counted

_PROOFS = {"email_confirmation", "email_confirmation_signup"}
# Not a reset link: a failure to send one would tell which addresses have an account.
_AWAITED = {*_PROOFS, "account_already_exists", "login_code"}


class SignUpVerificationStage(EmailVerificationStage):
    """Only a sign-up must prove an address. An account that an admin made may have none."""

    def handle(self) -> tuple[HttpResponse | None, bool]:
        if self.login.user and self.login.user.is_approved:
            return None, True
        return super().handle()


class Adapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.STOA_OPEN_SIGN_UP

    def get_login_stages(self) -> list[str]:
        ours = {"allauth.account.stages.EmailVerificationStage": f"{__name__}.SignUpVerificationStage"}
        return [ours.get(stage, stage) for stage in super().get_login_stages()]

    def set_password(self, user: User, password: str) -> None:
        if user.is_password_given and self.request.user == user:  # by a reset, the address has just proved itself
            addresses.release(user)
        services.change_password(user, password)
        if others := _ways_in(user):
            messages.warning(self.request, f"These still give access: {others}. Remove any that you do not know.")

    @transaction.atomic
    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        user = email_address.user
        if email_address.can_set_verified():  # while the old address still counts
            mail.tell(user, "Your address was changed", "readdressed", "portal:account", new=email_address.email)
        confirmed = super().confirm_email(request, email_address)
        if confirmed and not user.is_approved:
            sign_ups.tell_admins(user.organisation)
        return confirmed

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        kind = template_prefix.rpartition("/")[2]
        if kind not in _PROOFS and not addresses.is_verified(email):
            return
        # allauth makes its links from the Host header, which whoever asks for the mail can choose.
        links = {name: settings.STOA_URL + urlsplit(url).path for name, url in context.items() if name.endswith("_url")}
        site = {"name": "Stoa", "domain": settings.STOA_URL}
        written = self.render_mail(template_prefix, email, {"email": email} | context | links | {"current_site": site})
        if kind in _AWAITED:
            self._send_now(email, written.subject, written.body)
        elif kind == "password_reset_key":
            outbox.post(email, written.subject, written.body, timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT))
        else:
            outbox.post(email, written.subject, written.body)

    def _send_now(self, to: str, subject: str, body: str) -> None:
        try:
            mail.send_now(to, subject, body)
        except MailFailed as failure:
            ratelimit.clear(self.request, action="confirm_email", key=to.lower())  # or a retry would send nothing
            page = render(self.request, "account/mail_failed.html", {"cause": failure}, status=failure.status)
            raise ImmediateHttpResponse(page) from None


def _ways_in(user: User) -> str:
    """What someone who knew the old password could have left behind, in words. Empty if there is nothing."""
    colleagues = Membership.objects.filter(organisation=user.organisation, user__is_active=True).exclude(user=user)
    counts = {
        "API token": user.tokens.filter(revoked_at=None).count(),
        "other member": colleagues.count(),
        "open invitation": invitations.pending(user).count() if user.organisation and user.is_approved else 0,
    }
    address = [f"password resets by {user.verified_email}"] if user.verified_email else []
    return ", ".join([*address, *(counted(count, thing) for thing, count in counts.items() if count)])
