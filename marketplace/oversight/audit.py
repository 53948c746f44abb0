"""The audit log: who did what. Admins read it, so nothing from raw data and nothing about a draft may enter it."""

from django.db.models import Model, Q, QuerySet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.oversight.models import Event

_NAMING_FIELDS = ("title", "name", "username")


def record(by: User | None, action: str, subject: Model, reason: str = "") -> None:
    """`action` reads on from the user's name, such as "paused a listing". Call it in the act's own transaction."""
    Event.objects.create(
        by=by,
        action=action,
        subject_kind=str(subject._meta.verbose_name),
        subject_id=str(subject.pk),
        subject_name=_name_of(subject),
        reason=reason,
    )


def events(by: User, search: str = "") -> QuerySet[Event]:
    require_admin(by)
    fields = ("by__username", "action", "subject_id", "subject_name", "reason") if search else ()
    matching = Q(*((f"{field}__icontains", search) for field in fields), _connector=Q.OR)
    return Event.objects.filter(matching).select_related("by")


def _name_of(subject: Model) -> str:
    """An order goes by its data set's name, and a ledger by its provider's."""
    named = getattr(subject, "dataset", None) or getattr(subject, "owner", subject)
    return next((getattr(named, field) for field in _NAMING_FIELDS if hasattr(named, field)), "")
