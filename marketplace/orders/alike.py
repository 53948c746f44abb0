"""Releases and orders that are already what a buyer asks for."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from django.db.models import Count, Q, QuerySet

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Version
from marketplace.federation.remote.models import Offer
from marketplace.orders.models import Order, Release
from marketplace.orders.queries import already_made
from mechanisms.products.registry import find_product

MAX_SHOWN = 10


def same_options(product: str, one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A default is a choice like any other. What was stored before an option existed has its default."""
    defaults = find_product(product).options.model_construct().model_dump(mode="json")
    return defaults | one == defaults | other


def releases_that_would_do(
    version: Version, product: str, options: dict[str, Any], epsilon: Decimal
) -> list[Release | Offer]:
    """With no more noise, and the cheapest first."""
    made = already_made(version.dataset).filter(version=version, product=product, epsilon__gte=epsilon)
    alike = (release for release in made.order_by("epsilon") if same_options(product, release.options, options))
    return list(islice(alike, MAX_SHOWN))


def orders_for(buyer: Organisation, versions: Sequence[Version], product: str, options: dict[str, Any]) -> list[Order]:
    """The buyer's, at any ε, for a release of these versions together."""
    return _with_options(orders_of(buyer, versions), product, options)


def orders_of(buyer: Organisation, versions: Sequence[Version]) -> QuerySet[Order]:
    """The buyer's open and delivered ones for any release of these versions together, but for what is derived."""
    if len(versions) == 1:
        return _standing(buyer).filter(kind__in=[Order.Kind.NEW, Order.Kind.RESALE], version=versions[0])
    others = Order.objects.filter(buyer=buyer, joint__isnull=False).exclude(version__in=versions)
    orders = _standing(buyer).exclude(pk__in=others.values("joint"))
    return orders.annotate(joined=Count("parts")).filter(joined=len(versions)).order_by("-created_at")


def derivations_of(buyer: Organisation, source: Release, product: str, options: dict[str, Any]) -> list[Order]:
    return _with_options(_standing(buyer).filter(kind=Order.Kind.DERIVED, source=source), product, options)


def purchases_of(buyer: Organisation, release: Release | Offer) -> list[Order]:
    resale = Q(kind=Order.Kind.RESALE) & (Q(source=release.pk) | Q(sent__offer=release.pk))
    return list(_standing(buyer).filter(resale | Q(release=release.pk))[:MAX_SHOWN])


def _standing(buyer: Organisation) -> QuerySet[Order]:
    return Order.objects.filter(buyer=buyer, status__in=[*Order.OPEN, Order.Status.DELIVERED])


def _with_options(orders: QuerySet[Order], product: str, options: dict[str, Any]) -> list[Order]:
    alike = (order for order in orders.filter(product=product) if same_options(product, order.options, options))
    return list(islice(alike, MAX_SHOWN))
