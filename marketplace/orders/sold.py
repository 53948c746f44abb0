"""The very files that an order delivered, for the provider who sold them."""

from django.core.files import File

from marketplace.accounts.models import User
from marketplace.core.errors import Forbidden, NotFound
from marketplace.orders import queries
from marketplace.orders.croissant import croissant_of
from marketplace.orders.models import Order, ReleaseFile


def files_of(user: User, order: Order) -> list[ReleaseFile]:
    """A part of a joint order has none, since that release holds other providers' answers too."""
    _require_seller(user, order)
    return [*order.release.files.all(), croissant_of(order.release, order.licence)[0]] if order.release else []


def open_file(user: User, order: Order, name: str) -> tuple[ReleaseFile, File]:
    _require_seller(user, order)
    if not order.release:
        raise NotFound("This order has delivered no files.")
    return queries.open_under(order.licence, order.release, name)


def _require_seller(user: User, order: Order) -> None:
    if not queries.sales(user).filter(pk=order.pk).exists():
        raise Forbidden("Only the provider who sold it can do this. A buyer finds the files under its release.")
