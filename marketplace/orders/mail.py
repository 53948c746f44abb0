"""E-mail about orders. Call these in the transaction that changes the order."""

from django.conf import settings
from django.db.models import Q
from django.urls import reverse

from marketplace.accounts import outbox
from marketplace.accounts.models import User
from marketplace.orders.models import Order
from marketplace.orders.option_words import options_in_words
from mechanisms.products.registry import find_product

_ENDINGS = {
    "delivered": ("Delivered", "Your release is ready."),
    "rejected": ("Rejected", "Your order was rejected."),
    "expired": ("Expired", "Your order expired before it could run."),
    "failed": ("Failed", "Your release could not be made."),
}


def tell_buyer(order: Order) -> None:
    """If the order has just ended. A joint order speaks for its parts, and a peer writes to its own buyers."""
    if order.status in _ENDINGS and order.placed_by_id and not order.joint_id:
        placer = Q(pk=order.placed_by_id, membership__organisation=order.buyer_id, membership__is_buyer=True)
        _post(order, placer, *_ENDINGS[order.status])


def ask_provider(order: Order) -> None:
    providers = Q(membership__organisation=order.dataset.provider_id, membership__is_provider=True)
    news = f"{order.buyer} has placed an order. Nothing is read or charged unless you approve it."
    if order.purpose:
        news += f"\n\nThe buyer states this purpose: {' '.join(order.purpose.split())}"
    _post(order, providers, "Awaiting your approval", news)


def _post(order: Order, to: Q, headline: str, news: str) -> None:
    addresses = [address for user in User.objects.filter(to, is_active=True) if (address := user.verified_email)]
    if not addresses:
        return
    title = " ".join(order.dataset.title.split())
    goods = f"{find_product(order.product).title} of {title}{' and others' * order.parts.exists()}"
    link = settings.STOA_URL + reverse("portal:order", args=[order.pk])
    options = options_in_words(order.options, order.product)
    lines = [f"{goods}, at ε = {order.epsilon.normalize():f}", options and f"Its options are {options}.", link]
    body = f"{news}\n\n" + "".join(f"{line}\n" for line in lines if line)
    for address in addresses:
        outbox.post(address, f"{headline}: {goods}", body)
