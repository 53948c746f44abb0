"""The audit log: who did what. Admins read it, so nothing from raw data and nothing about a draft may enter it."""

from django.db.models import Model

from marketplace.accounts.models import User
from marketplace.oversight.models import Event

_NAMING_FIELDS = ("title", "name", "username")


def record(by: User | None, action: str, subject: Model, reason: str = "") -> None:
    """`action` reads on from the user's name, such as "paused a listing". Call it in the act's own transaction."""
    Event.objects.create(
        by=by,
        action=action,
        subject_kind=subject._meta.verbose_name or "",
        subject_id=str(subject.pk),
        subject_name=_name_of(subject),
        reason=reason,
    )


def _name_of(subject: Model) -> str:
    """What has no name, such as an order, goes by its data set's."""
    named = getattr(subject, "dataset", subject)
    return next((getattr(named, field) for field in _NAMING_FIELDS if hasattr(named, field)), "")
