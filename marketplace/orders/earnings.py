"""What each of a provider's data sets has earned, and what waits for them."""

from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum

from marketplace.accounts.models import User
from marketplace.billing.models import Transfer
from marketplace.billing.money import from_cents
from marketplace.datasets.models import Dataset
from marketplace.orders.models import Order
from marketplace.orders.queries import sales


@dataclass(frozen=True)
class Earnings:
    earned: Decimal
    orders_delivered: int
    orders_waiting: int


_TOTALS = {
    "cents": Sum("price_cents", filter=Q(money_hold__settlement__kind=Transfer.Kind.PAYMENT), default=0),
    "delivered": Count("pk", filter=Q(status=Order.Status.DELIVERED)),
    "waiting": Count("pk", filter=Q(status=Order.Status.AWAITING_APPROVAL)),
}


def earnings(orders: QuerySet[Order]) -> Earnings:
    return _earnings(**orders.aggregate(**_TOTALS))


def earnings_by_dataset(user: User, datasets: list[Dataset]) -> dict[UUID, Earnings]:
    rows = sales(user).filter(dataset__in=datasets).order_by().values_list("dataset").annotate(**_TOTALS)
    return {each.pk: _earnings(0, 0, 0) for each in datasets} | {row[0]: _earnings(*row[1:]) for row in rows}


def _earnings(cents: int, delivered: int, waiting: int) -> Earnings:
    return Earnings(from_cents(cents), delivered, waiting)
