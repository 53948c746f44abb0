"""The audit log: who did what. Admins read it, so nothing from raw data and nothing about a draft may enter it."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.db.models import F, Model, Q, QuerySet
from django.utils.text import Truncator

from marketplace.accounts.models import Event, User
from marketplace.accounts.roles import require_admin

_NAMING_FIELDS = ("title", "name", "username")
_LONGEST_VALUE = 300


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


def changes(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """A sentence for each value that differs, such as "Base price from 10 to 20."."""
    return " ".join(
        f"{label} from {_spelled(before[label])} to {_spelled(value)}."
        for label, value in after.items()
        if value != before[label]
    )


def events(by: User, search: str = "") -> QuerySet[Event]:
    require_admin(by)
    return matching(Event.objects.annotate(actor=F("by__username"), details=F("reason")), search).select_related("by")


def matching(rows: QuerySet[Any], search: str) -> QuerySet[Any]:
    """Each row has the `actor` and the `details` that its reader may see."""
    fields = ("actor", "action", "subject_id", "subject_name", "details") if search else ()
    return rows.filter(Q(*((f"{field}__icontains", search) for field in fields), _connector=Q.OR))


def _spelled(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list() | tuple():
            value = ", ".join(map(str, value))
        case Decimal():
            return f"{value.normalize():,f}"
    return "none" if value in (None, "") else Truncator(str(value)).chars(_LONGEST_VALUE)


def _name_of(subject: Any) -> str:
    """Enough to tell it from others of its kind. The apps that hold these models import this module."""
    match subject._meta.label:
        case "orders.Order":
            return f"{subject.dataset.title}, ordered by {subject.buyer}"
        case "subscriptions.Subscription":
            return f"{subject.dataset.title}, for {subject.buyer}"
        case "ledger.Ledger":
            titles = ", ".join(subject.listed_datasets.order_by("created_at").values_list("title", flat=True))
            return f"{titles} ({subject.owner})" if titles else str(subject.owner)
        case "accounts.Token":
            return f"{subject.name} ({subject.user})"
        case "accounts.User" if subject.organisation:
            return f"{subject.username} ({subject.organisation})"
    named = getattr(subject, "dataset", subject)
    return next((getattr(named, field) for field in _NAMING_FIELDS if hasattr(named, field)), "")
