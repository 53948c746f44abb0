"""Every budget at a glance, and how one was spent. Each is a fixed number of queries, however large the market."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import accumulate

from django.db.models import Count, FloatField, Prefetch, Q, QuerySet, Sum
from django.db.models.functions import Cast

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset
from marketplace.ledger.models import SHARE_USED, Entry, Ledger
from marketplace.orders.models import Order

WARNING_SHARE = 0.8
_PRIVATE = (Dataset.Status.DRAFT, Dataset.Status.INGESTING, Dataset.Status.FAILED)


@dataclass(frozen=True)
class Spender:
    buyer: Organisation | None
    """None for the provider, who pays for listings."""
    charges: int
    epsilon: Decimal
    share: float


def ever_listed() -> QuerySet[Dataset]:
    return Dataset.objects.exclude(status__in=_PRIVATE)


def ledgers_fullest_first(search: str = "") -> QuerySet[Ledger]:
    """This node's ledgers that have spent anything, each with its data sets as `listed`."""
    ledgers = Ledger.objects.filter(spent_units__gt=0).exclude(owner__in=_at_peers())
    if search:
        titled = ever_listed().filter(title__icontains=search)
        ledgers = ledgers.filter(Q(pk__in=titled.values("ledger")) | Q(owner__name__icontains=search))
    listed = Prefetch("datasets", ever_listed().select_related("freeze", "provider__suspension"), to_attr="listed")
    return ledgers.order_by(SHARE_USED.desc(), "pk").prefetch_related("owner", listed)


def count_nearly_spent() -> int:
    return ledgers_fullest_first().alias(share=SHARE_USED).filter(share__gte=WARNING_SHARE).count()


def local_listings() -> QuerySet[Dataset]:
    """The local catalogue, with no join to count through."""
    listed = Dataset.objects.filter(status=Dataset.Status.LISTED).exclude(provider__in=_at_peers())
    return listed.prefetch_related("ledger", "provider__suspension", "freeze")


def spenders(ledger: Ledger) -> list[Spender]:
    totals = list(_charges(ledger).values_list("buyer").annotate(Count("pk"), total=Sum("units")).order_by("-total"))
    buyers = Organisation.objects.select_related("peer", "suspension").filter(pk__in=_charges(ledger).values("buyer"))
    by_id = {buyer.pk: buyer for buyer in buyers}
    return [
        Spender(by_id.get(buyer), charges, ledger.terms.epsilon_spent(units), units / ledger.cap_units)
        for buyer, charges, units in totals
    ]


@dataclass(frozen=True)
class Reuse:
    orders: int
    charged_share: float
    reused_share: float
    """Of today's cap: what those orders would have been charged besides, had each been fresh."""


def measuring_orders(ledger: Ledger) -> QuerySet[Order]:
    """The delivered orders that rest on its stages."""
    delivered = Order.objects.filter(dataset__ledger=ledger, stage__isnull=False, status=Order.Status.DELIVERED)
    return delivered.select_related("dataset__ledger", "buyer__peer", "budget_hold", "stage", "version")


def reuse(ledger: Ledger) -> Reuse:
    sums = {
        "charged": Sum("budget_hold__units", default=0),
        "whole": Sum(Cast("stage__total_units", FloatField()), default=0),
    }
    found = measuring_orders(ledger).aggregate(orders=Count("pk"), **sums)
    charged, whole = (float(found[name]) / ledger.cap_units for name in sums)
    return Reuse(found["orders"], charged, max(0, round(whole - charged, 9)))


def burn_down(ledger: Ledger) -> list[tuple[datetime, float]]:
    """The share of today's cap that was left after each charge."""
    charges = list(_charges(ledger).order_by("created_at").values_list("created_at", "units"))
    spent = accumulate(units for _, units in charges)
    return [(when, max(0, 1 - units / ledger.cap_units)) for (when, _), units in zip(charges, spent, strict=True)]


def _charges(ledger: Ledger) -> QuerySet[Entry]:
    return ledger.entries.filter(kind=Entry.Kind.CHARGE)


def _at_peers() -> QuerySet[Organisation]:
    return Organisation.objects.filter(peer__isnull=False)
