"""The ledger and the audit log as CSV."""

from datetime import datetime
from itertools import chain
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.core.downloads import ROWS_A_CHUNK, csv_download
from marketplace.ledger.queries import visible_entries
from marketplace.operations import own_log
from mechanisms.releases.output import inert

_LEDGER_COLUMNS = {
    "time": "created_at",
    "ledger": "ledger_id",
    "provider": "ledger__owner__name",
    "delta": "ledger__delta",
    "entry": "id",
    "kind": "kind",
    "epsilon": "epsilon",
    "units": "units",
    "purpose": "purpose",
    "buyer": "buyer__name",
    "buyer_node": "buyer__peer__name",
    "by": "by__username",
    "consented_by": "consented_by__username",
    "settles": "settles_id",
    "order": "order_pk",
}
_AUDIT_COLUMNS = {
    "time": "created_at",
    "by": "actor",
    **{name: name for name in ("action", "subject_kind", "subject_id", "subject_name")},
    "reason": "details",
}


def ledger(by: User) -> StreamingHttpResponse:
    require_admin(by)
    return _download("ledger.csv", visible_entries(by), _LEDGER_COLUMNS)


def audit_log(by: User) -> StreamingHttpResponse:
    return _download("audit.csv", action_log.events(by), _AUDIT_COLUMNS)


def own_audit_log(by: User) -> StreamingHttpResponse:
    return _download("audit.csv", own_log.events(by), _AUDIT_COLUMNS)


def _download(name: str, rows: QuerySet[Any], columns: dict[str, str]) -> StreamingHttpResponse:
    values = rows.order_by("created_at").values_list(*columns.values()).iterator(ROWS_A_CHUNK)
    return csv_download(name, (map(_cell, row) for row in chain([tuple(columns)], values)))


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M}:00Z"  # to the minute, since how long a run took depends on the data
    return inert(value) if isinstance(value, str) else value
