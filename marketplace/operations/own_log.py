"""An organisation's part of the audit log, for its providers. A line is there only if they may see its subject."""

from typing import Any

from django.db.models import Case, CharField, F, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Concat, Replace, Substr

from marketplace.accounts import action_log
from marketplace.accounts.models import Event, Organisation, Token, User
from marketplace.accounts.roles import require_provider
from marketplace.datasets.queries import own_datasets
from marketplace.ledger.queries import own_ledgers
from marketplace.orders.queries import purchases, sales
from marketplace.subscriptions.queries import held, sold

# What an outsider typed is shown only where the organisation is told it anyway. A buyer's top price is not, nor why an
# admin lifted a stop.
_TOLD_TO_BOTH_SIDES = (
    "placed an order",
    "rejected an order",
    "subscribed",
    "stated the purpose of a subscription",
    "paused a subscription",
    "rejected a subscription",
    "ended a subscription",
    "froze a data set",
    "suspended an organisation",
)
_DELETED_LATER = ("member request", "token")
_GROUPS_OF_AN_ID = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))


def events(by: User, search: str = "") -> QuerySet[Any]:
    """Each has `actor` and `details`, in place of `by` and `reason`. A search sees only those too."""
    own = require_provider(by)
    is_ours = Q(by__membership__organisation=own)
    subjects: list[QuerySet[Any]] = [
        Organisation.objects.filter(pk=own.pk),
        User.objects.filter(membership__organisation=own),
        Token.objects.filter(user__membership__organisation=own),
        own.member_requests.all(),
        *(visible(by) for visible in (own_datasets, own_ledgers, sales, purchases, sold, held)),
    ]
    concerns_us = Q(*(Q(subject_id__in=_ids(rows)) for rows in subjects), _connector=Q.OR)
    actor = Case(
        When(is_ours, then=F("by__username")),
        When(by__is_superuser=True, then=Value("An admin")),
        default=F("by__membership__organisation__name"),
    )
    is_told = is_ours | Q(action__in=_TOLD_TO_BOTH_SIDES)
    details = Case(When(is_told, then=F("reason")), default=Value(""), output_field=TextField())
    rows = Event.objects.filter(concerns_us | (is_ours & Q(subject_kind__in=_DELETED_LATER)))
    return action_log.matching(rows.annotate(actor=actor, details=details), search)


def _ids(rows: QuerySet[Any]) -> QuerySet[Any, Any]:
    """As an event spells them, so that its index serves. SQLite stores an id without its hyphens."""
    digits = Replace(Cast("pk", CharField()), Value("-"))
    pieces = [piece for group in _GROUPS_OF_AN_ID for piece in (Value("-"), Substr(digits, *group))]
    return rows.order_by().annotate(spelt=Concat(*pieces[1:], output_field=CharField())).values("spelt")
