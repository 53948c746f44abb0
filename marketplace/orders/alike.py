"""Releases and orders that are already what a buyer asks for."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from marketplace.accounts.models import Organisation
from marketplace.core.prepared import Rows, prepared
from marketplace.datasets.guards import stop_on_sales
from marketplace.datasets.models import Version
from marketplace.orders import offers
from marketplace.orders.models import Goods, Order
from marketplace.orders.offers import is_resale_of
from mechanisms.products.registry import find_product

MAX_SHOWN = 10

_Goods = TypeVar("_Goods", bound=Goods)


def same_options(product: str, one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A default is a choice like any other. What was stored before an option existed has its default."""
    defaults = _defaults(product)
    return defaults | one == defaults | other


def releases_that_would_do(version: Version, product: str, options: dict[str, Any], epsilon: Decimal) -> list[Goods]:
    """With no more noise, and the cheapest first."""
    dataset = version.dataset
    if stop_on_sales(dataset):
        return []
    versions = _with_its_days(version, options)
    made = _sharp_enough(offers.source_of(dataset), versions, product, epsilon, dataset.ground_edition)
    return _beside(with_options(made, product, options), [version])


def orders_for(buyer: Organisation, versions: Sequence[Version], product: str, options: dict[str, Any]) -> list[Order]:
    """The buyer's, at any ε, for a release of these versions together."""
    orders = _orders_of_product(buyer.pk, [version.pk for version in versions], product)
    found = _beside(with_options(orders, product, options), versions)
    for order in found:
        order.buyer = buyer
    return found


def orders_of_earlier_versions(
    buyer: Organisation, version: Version, product: str, options: dict[str, Any]
) -> list[Order]:
    """The buyer's for the same period."""
    if not (earlier := _with_its_days(version, options)[1:]):
        return []
    return with_options(_single_orders(buyer.pk, earlier).filter(product=product), product, options)


def orders_of(buyer: UUID, versions: Sequence[UUID]) -> QuerySet[Order]:
    """The buyer's open and delivered ones for any release of these versions together, but for what is derived."""
    if len(versions) == 1:
        return _single_orders(buyer, versions)
    others = Order.objects.filter(buyer=buyer, joint__isnull=False).exclude(version__id__in=versions)
    orders = standing(buyer).exclude(pk__in=others.values("joint"))
    return orders.annotate(joined=Count("parts")).filter(joined=len(versions)).order_by("-created_at")


def purchases_of(buyer: Organisation, release: Goods) -> list[Order]:
    return list(standing(buyer.pk).filter(is_resale_of(release) | Q(release=release.pk))[:MAX_SHOWN])


def standing(buyer: UUID) -> QuerySet[Order]:
    return Order.objects.filter(buyer=buyer, status__in=[*Order.OPEN, Order.Status.DELIVERED])


def with_options(rows: QuerySet[Any, _Goods] | Rows[_Goods], product: str, options: dict[str, Any]) -> list[_Goods]:
    """The first few. The rest are read only if some of those at the head differ."""

    def alike(among: Iterable[_Goods]) -> list[_Goods]:
        return list(islice((each for each in among if same_options(product, each.options, options)), MAX_SHOWN))

    found = alike(head := list(rows[:MAX_SHOWN]))
    return alike(rows) if len(found) < len(head) == MAX_SHOWN else found


@cache
def _defaults(product: str) -> dict[str, Any]:
    return find_product(product).options.model_construct().model_dump(mode="json")


def _with_its_days(version: Version, options: dict[str, Any]) -> list[UUID]:
    """For a period, the versions that it was appended to have the same days, but for rows that came late."""
    return version.lineage() if options.get("period") else [version.pk]


def _beside(found: list[_Goods], versions: Sequence[Version]) -> list[_Goods]:
    """They get the versions and data sets that are at hand, so that showing them reads none again."""
    for each, version in ((each, version) for each in found for version in versions):
        if each.dataset_id == version.dataset_id:
            each.dataset = version.dataset
        if each.version_id == version.pk:
            each.version = version
    return found


def _single_orders(buyer: UUID, versions: Sequence[UUID]) -> QuerySet[Order]:
    return standing(buyer).filter(version__id__in=versions, joint=None, parts=None).exclude(kind=Order.Kind.DERIVED)


@prepared
def _orders_of_product(buyer: UUID, versions: Sequence[UUID], product: str) -> QuerySet[Order]:
    return orders_of(buyer, versions).filter(product=product).select_related("budget_hold", "stage")


@prepared
def _sharp_enough(
    source: offers.Source, versions: Sequence[UUID], product: str, epsilon: Decimal, ground: str
) -> QuerySet[Any, Goods]:
    made = source.listed().filter(
        source.on_ground(ground), version__id__in=versions, product=product, epsilon__gte=epsilon
    )
    return made.select_related(None).order_by("epsilon", "created_at")
