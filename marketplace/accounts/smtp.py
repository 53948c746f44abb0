"""Handing one message to the mail server, and saying why it was not taken."""

import logging
import smtplib
import ssl
from datetime import datetime
from email.utils import format_datetime
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage

from marketplace.core.errors import Refusal

log = logging.getLogger(__name__)


class MailFailed(Refusal):
    status = 503

    def __init__(self, to: str, cause: str, is_about_the_mail: bool = False, is_final: bool = False) -> None:
        remedy = "Check the address." if is_final else "Try again later, and tell the operator if it happens again."
        super().__init__(f"The mail to {to} was not sent. {cause} {remedy}")
        self.cause = cause
        self.is_about_the_mail = is_about_the_mail
        self.is_final = is_final


def hand_over(to: str, subject: str, body: str, mail_id: UUID, written_at: datetime) -> None:
    headers = {
        # The usual date and id both hold the exact time, and how long a run took depends on the data.
        "Date": format_datetime(written_at.replace(second=0, microsecond=0)),
        "Message-ID": f"<{mail_id}@{urlsplit(settings.STOA_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    try:
        EmailMessage(" ".join(subject.split()), body, to=[to], headers=headers).send()
    except (OSError, ValueError) as error:
        log.warning("A mail was not sent: %r", error)
        raise _failure(to, error) from None


def _failure(to: str, error: Exception) -> MailFailed:
    """It gives a reply's code alone: the words may quote the mail, and so a link that is its reader's secret."""
    match error:
        case smtplib.SMTPRecipientsRefused():
            code, _ = next(iter(error.recipients.values()))
            return MailFailed(to, f"The mail server refused the address (SMTP {code}).", True, code >= 500)
        case smtplib.SMTPDataError(smtp_code=code):
            return MailFailed(to, f"The mail server refused the message (SMTP {code}).", True, code >= 500)
        case smtplib.SMTPResponseException(smtp_code=code):
            return MailFailed(to, f"The mail server refused this node's sign-in or sender (SMTP {code}).")
        case smtplib.SMTPNotSupportedError():
            return MailFailed(to, "The mail server does not offer the TLS or the sign-in that this node asks for.")
        case ssl.SSLCertVerificationError():
            return MailFailed(to, "The mail server's certificate is not trusted.")
        case OSError():
            return MailFailed(to, "The mail server could not be reached.")
    return MailFailed(to, "A mail cannot carry this address, or this node's own.", True, True)
