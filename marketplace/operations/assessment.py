"""All that a data-protection officer must know of a data set. It has exact figures, so it is its provider's alone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.care.admission import admission_of
from marketplace.care.erasure_dates import date_of
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset, Erasure, ErasureDate, Upload
from marketplace.datasets.queries import budget_for, first_upload
from marketplace.ledger.queries import BudgetSummary
from marketplace.operations import assurances
from marketplace.orders import exhibits
from marketplace.orders.models import Exhibit, Order
from marketplace.orders.queries import sales
from marketplace.subscriptions.models import Subscription
from marketplace.subscriptions.queries import sold
from mechanisms.schema.model import Schema

# An order that began and then failed has read rows, and a part of a joint order may have sent its answers.
_HAS_BEGUN = Q(status__in=[Order.Status.RUNNING, Order.Status.DELIVERED, Order.Status.FAILED]) | Q(is_handed_over=True)


@dataclass(frozen=True)
class Assessment:
    dataset: Dataset
    made_at: datetime
    person: str
    guarantee: str
    budget: BudgetSummary
    same_ledger: list[Dataset]
    unlisted_columns: list[str]
    """Those whose domain did not stand out from the noise."""
    uploads: list[Upload]
    declared_domains: list[str] | None
    """None if it was listed before Stoa recorded them."""
    admission: dict[str, Any]
    charts: list[Exhibit]
    sales: list[Order]
    subscriptions: list[Subscription]
    erasure_date: ErasureDate | None
    erasures: list[Erasure]
    not_covered: list[str]


def require_assessable(by: User, dataset: Dataset) -> Schema:
    require_provider_of(by, dataset.provider_id)
    if not (schema := dataset.schema):
        raise Conflict("This data set was never listed, so there is nothing to assess yet.")
    return schema


def assess(by: User, dataset: Dataset) -> Assessment:
    schema, first = require_assessable(by, dataset), first_upload(by, dataset)
    listed, confirmed = _names(schema), _names(first.schema)
    return Assessment(
        dataset=dataset,
        made_at=timezone.now(),
        person=assurances.person(schema),
        guarantee=assurances.guarantee(dataset),
        budget=budget_for(dataset),
        same_ledger=[*dataset.ledger.listed_datasets.exclude(pk=dataset.pk)],
        unlisted_columns=[name for name in confirmed if name not in listed],
        uploads=[*dataset.uploads.exclude(version=None).select_related("version").order_by("version__number")],
        declared_domains=None if schema.privacy.declared is None else [*schema.privacy.declared],
        admission=admission_of(by, dataset),
        charts=[*exhibits.shown(dataset)],
        sales=[*sales(by).filter(_HAS_BEGUN, dataset=dataset).select_related("buyer__peer").order_by("created_at")],
        subscriptions=[*sold(by).filter(dataset=dataset, status__in=Subscription.IN_FORCE)],
        erasure_date=date_of(by, dataset),
        erasures=[*dataset.erasures.select_related("by", "date").order_by("created_at")],
        not_covered=assurances.not_covered(dataset),
    )


def _names(schema: Schema) -> list[str]:
    return [field.name for field in schema.fields]
