"""Who may see which orders and releases."""

from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import bought_by, provided_by
from marketplace.core.errors import Forbidden, NotFound
from marketplace.datasets.guards import stop_on_sales
from marketplace.datasets.models import Dataset
from marketplace.orders import offers
from marketplace.orders.croissant import croissant_of
from marketplace.orders.models import Order, Release, ReleaseFile
from mechanisms.releases import croissant


def purchases(user: User) -> QuerySet[Order]:
    """A joint order stands for its parts."""
    return _orders().filter(bought_by(user, "buyer")).exclude(kind=Order.Kind.PART)


def sales(user: User) -> QuerySet[Order]:
    return _orders().filter(_sold_by(user))


def visible_orders(user: User) -> QuerySet[Order]:
    return _orders() if user.is_admin else purchases(user) | sales(user)


def releases_on_sale() -> QuerySet[Release]:
    """Anyone may see their product, options, ε, version and price; the manifest and the files are for owners."""
    return offers.OWN.on_sale()


def releases_sold(user: User) -> QuerySet[Release]:
    """What was made from the user's data sets, whether or not it is still on sale."""
    return _releases().filter(provided_by(user, "dataset__provider"), source=None, origin=Release.Origin.LOCAL)


def already_made(dataset: Dataset) -> QuerySet[Any]:
    """The releases of a data set that can be bought, wherever it lives."""
    made = offers.of(dataset)
    return made.none() if stop_on_sales(dataset) else made


def known_releases(buyer: Organisation | None) -> QuerySet[Release]:
    """What is derived or joint is known only to its buyer."""
    return _releases().filter(source=None).exclude(origin=Release.Origin.JOINT) | bought(buyer)


def bought(buyer: Organisation | None) -> QuerySet[Release]:
    delivered = Order.objects.filter(buyer=buyer, status=Order.Status.DELIVERED)
    return _releases().filter(pk__in=delivered.values("release"))


def buyer_of(user: User) -> Organisation | None:
    return user.organisation if user.is_buyer else None


def owned_releases(user: User) -> QuerySet[Release]:
    return bought(buyer_of(user))


def require_owner(buyer: Organisation | None, release: Release) -> None:
    if not bought(buyer).filter(pk=release.pk).exists():
        raise Forbidden("Your organisation has not bought this release. Order it first.")


def files_of(user: User, release: Release) -> list[ReleaseFile]:
    """For an owner: the stored files, and the one that describes them."""
    return [*release.files.all(), croissant_of(release, _licence(user, release))[0]]


def open_file(user: User, release: Release, name: str) -> tuple[ReleaseFile, File]:
    require_owner(buyer_of(user), release)
    return open_under(_licence(user, release) if name == croissant.FILE else "", release, name)


def open_under(licence: str, release: Release, name: str) -> tuple[ReleaseFile, File]:
    """As an order with this licence delivered it. The caller has checked who asks."""
    if name == croissant.FILE:
        file, content = croissant_of(release, licence)
        return file, ContentFile(content)
    for file in release.files.all():
        if file.name == name:
            return file, default_storage.open(file.key)
    raise NotFound("This release has no such file.")


def _licence(user: User, release: Release) -> str:
    return purchases(user).filter(release=release, status=Order.Status.DELIVERED).latest("created_at").licence


def _sold_by(user: User) -> Q:
    """What a buyer derives from a release is not a sale, and in a joint order each provider sells only a part."""
    return provided_by(user, "dataset__provider") & ~Q(kind__in=[Order.Kind.DERIVED, Order.Kind.JOINT])


def _orders() -> QuerySet[Order]:
    return Order.objects.select_related(
        "buyer", "placed_by", "dataset__provider", "dataset__ledger", "version", "budget_hold", "stage"
    )


def _releases() -> QuerySet[Release]:
    return Release.objects.select_related("dataset__provider", "dataset__ledger", "version")
