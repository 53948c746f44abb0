"""Who may see which orders and releases."""

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet

from marketplace.accounts.models import User
from marketplace.accounts.roles import bought_by, provided_by
from marketplace.errors import Forbidden, NotFound
from marketplace.metadata.croissant import croissant_of
from marketplace.orders.models import Order, Release, ReleaseFile
from mechanisms import croissant


def purchases(user: User) -> QuerySet[Order]:
    return _orders().filter(bought_by(user, "buyer"))


def sales(user: User) -> QuerySet[Order]:
    return _orders().filter(_sold_by(user))


def visible_orders(user: User) -> QuerySet[Order]:
    return _orders() if user.is_admin else _orders().filter(bought_by(user, "buyer") | _sold_by(user))


def releases_on_sale() -> QuerySet[Release]:
    """Anyone may see their product, options, ε, version and price; the manifest and the files are for owners."""
    return _releases().filter(source=None)


def owned_releases(user: User) -> QuerySet[Release]:
    return _releases().filter(pk__in=purchases(user).filter(status=Order.Status.DELIVERED).values("release"))


def owns(user: User, release: Release) -> bool:
    return owned_releases(user).filter(pk=release.pk).exists()


def require_owner(user: User, release: Release) -> None:
    if not owns(user, release):
        raise Forbidden("Your organisation has not bought this release. Order it first.")


def files_of(user: User, release: Release) -> list[ReleaseFile]:
    """For an owner: the stored files, and the one that describes them."""
    return [*release.files.all(), _croissant(user, release)[0]]


def open_file(user: User, release: Release, name: str) -> tuple[ReleaseFile, File]:
    require_owner(user, release)
    if name == croissant.FILE:
        file, content = _croissant(user, release)
        return file, ContentFile(content)
    for file in release.files.all():
        if file.name == name:
            return file, default_storage.open(file.key)
    raise NotFound("This release has no such file.")


def _croissant(user: User, release: Release) -> tuple[ReleaseFile, bytes]:
    order = purchases(user).filter(release=release, status=Order.Status.DELIVERED).latest("created_at")
    return croissant_of(release, order.licence)


def _sold_by(user: User) -> Q:
    """What a buyer derives from a release is not a sale."""
    return provided_by(user, "dataset__provider") & ~Q(kind=Order.Kind.DERIVED)


def _orders() -> QuerySet[Order]:
    return Order.objects.select_related("buyer", "placed_by", "dataset__provider", "dataset__ledger", "version")


def _releases() -> QuerySet[Release]:
    return Release.objects.select_related("dataset__provider", "dataset__ledger", "version")
