"""Mail that must outlast a crash, or a mail server that is down. A crash just after sending sends it twice."""

import base64
import json
import time
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from marketplace.accounts.models import UnsentMail, User
from marketplace.accounts.roles import require_admin
from marketplace.accounts.smtp import MailFailed, hand_over

TRIED_FOR = timedelta(days=3)
SHOWN_FOR = timedelta(days=7)
_FIRST_WAIT = timedelta(minutes=2)  # also a sender's lease, so it is longer than all of one mail's timeouts
_LONGEST_WAIT = timedelta(hours=1)
_SECONDS_A_SWEEP = 2  # the sweeper has other chores


def post(to: str, subject: str, body: str, useful_for: timedelta = TRIED_FOR) -> None:
    """Call it in the transaction of the act that it tells of. It goes out after the commit."""
    now, sealed = timezone.now(), _seal().encrypt(json.dumps([subject, body]).encode()).decode()
    mail = UnsentMail.objects.create(to=to, sealed=sealed, due_at=now, expires_at=now + useful_for)
    transaction.on_commit(lambda: _attempt(mail), robust=True)


def send_due_mail() -> None:
    now, deadline = timezone.now(), time.monotonic() + _SECONDS_A_SWEEP
    if over := list(UnsentMail.objects.filter(expires_at__lte=now).exclude(due_at=None).values_list("pk", flat=True)):
        UnsentMail.objects.filter(pk__in=over).update(sealed="", due_at=None)
    if (old := UnsentMail.objects.filter(created_at__lte=now - SHOWN_FOR)).exists():
        old.delete()
    due = UnsentMail.objects.filter(due_at__lte=now)
    while time.monotonic() < deadline and (mail := due.order_by("due_at").first()):
        if (failure := _attempt(mail)) and not failure.is_about_the_mail:
            due.update(due_at=now + _FIRST_WAIT, cause=failure.cause)  # each would wait out the same timeout


def failures(by: User) -> QuerySet[UnsentMail]:
    require_admin(by)
    return UnsentMail.objects.exclude(cause="", due_at__isnull=False).order_by("-created_at")


def _attempt(mail: UnsentMail) -> MailFailed | None:
    row, wait = UnsentMail.objects.filter(pk=mail.pk), min(_FIRST_WAIT * (mail.attempts + 1), _LONGEST_WAIT)
    unclaimed = row.filter(attempts=mail.attempts, due_at__isnull=False)
    if not unclaimed.update(attempts=mail.attempts + 1, due_at=timezone.now() + wait):
        return None
    try:
        subject, body = json.loads(_seal().decrypt(mail.sealed))
        hand_over(mail.to, subject, body, mail.pk, mail.created_at)
    except InvalidToken:
        row.update(cause="The node's secret key has changed since it was written.", sealed="", due_at=None)
    except MailFailed as failure:
        row.update(cause=failure.cause, **({"sealed": "", "due_at": None} if failure.is_final else {}))
        return failure
    else:
        row.delete()
    return None


def _seal() -> Fernet:
    """A deleted row lives on in backups and in the database's log, and a mail may hold a reset link."""
    return Fernet(base64.urlsafe_b64encode(salted_hmac(__name__, "key", algorithm="sha256").digest()))
