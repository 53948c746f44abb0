"""Releases and orders that are already what a buyer asks for."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Version
from marketplace.orders.models import Goods, Order
from marketplace.orders.offers import is_resale_of
from marketplace.orders.queries import already_made
from mechanisms.products.registry import find_product

MAX_SHOWN = 10


def same_options(product: str, one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A default is a choice like any other. What was stored before an option existed has its default."""
    defaults = find_product(product).options.model_construct().model_dump(mode="json")
    return defaults | one == defaults | other


def releases_that_would_do(version: Version, product: str, options: dict[str, Any], epsilon: Decimal) -> list[Goods]:
    """With no more noise, and the cheapest first."""
    made = already_made(version.dataset).filter(version__in=_with_its_days(version, options))
    made = made.filter(product=product, epsilon__gte=epsilon)
    alike = (release for release in made.order_by("epsilon") if same_options(product, release.options, options))
    return list(islice((release for release in alike if release.has_current_ground), MAX_SHOWN))


def orders_for(buyer: Organisation, versions: Sequence[Version], product: str, options: dict[str, Any]) -> list[Order]:
    """The buyer's, at any ε, for a release of these versions together."""
    return with_options(orders_of(buyer, versions), product, options)


def orders_of_earlier_versions(
    buyer: Organisation, version: Version, product: str, options: dict[str, Any]
) -> list[Order]:
    """The buyer's for the same period."""
    earlier = standing(buyer).filter(version__in=_with_its_days(version, options)[1:], joint=None, parts=None)
    return with_options(earlier.exclude(kind=Order.Kind.DERIVED), product, options)


def _with_its_days(version: Version, options: dict[str, Any]) -> list[UUID]:
    """For a period, the versions that it was appended to have the same days, but for rows that came late."""
    return version.lineage() if options.get("period") else [version.pk]


def orders_of(buyer: Organisation, versions: Sequence[Version]) -> QuerySet[Order]:
    """The buyer's open and delivered ones for any release of these versions together, but for what is derived."""
    if len(versions) == 1:
        return standing(buyer).filter(version=versions[0], joint=None, parts=None).exclude(kind=Order.Kind.DERIVED)
    others = Order.objects.filter(buyer=buyer, joint__isnull=False).exclude(version__in=versions)
    orders = standing(buyer).exclude(pk__in=others.values("joint"))
    return orders.annotate(joined=Count("parts")).filter(joined=len(versions)).order_by("-created_at")


def purchases_of(buyer: Organisation, release: Goods) -> list[Order]:
    return list(standing(buyer).filter(is_resale_of(release) | Q(release=release.pk))[:MAX_SHOWN])


def standing(buyer: Organisation) -> QuerySet[Order]:
    return Order.objects.filter(buyer=buyer, status__in=[*Order.OPEN, Order.Status.DELIVERED])


def with_options(orders: QuerySet[Order], product: str, options: dict[str, Any]) -> list[Order]:
    alike = (order for order in orders.filter(product=product) if same_options(product, order.options, options))
    return list(islice(alike, MAX_SHOWN))
