"""E-mail about orders. It goes out after the commit, and a failure to send is only logged."""

from email.utils import format_datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from marketplace.accounts.models import User
from mechanisms.products import find_product

if TYPE_CHECKING:
    from marketplace.orders.models import Order

_ENDINGS = {
    "delivered": ("Delivered", "Your release is ready."),
    "rejected": ("Rejected", "Your order was rejected."),
    "expired": ("Expired", "Your order expired before it could run."),
    "failed": ("Failed", "Your release could not be made."),
}


def tell_buyer(order: "Order") -> None:
    """If the order has just ended. A joint order speaks for its parts, and a peer writes to its own buyers."""
    if order.status in _ENDINGS and order.placed_by_id and order.kind != order.Kind.PART:
        placer = Q(pk=order.placed_by_id, membership__organisation=order.buyer_id, membership__is_buyer=True)
        _send_after_commit(order, placer, *_ENDINGS[order.status])


def ask_provider(order: "Order") -> None:
    providers = Q(membership__organisation=order.dataset.provider_id, membership__is_provider=True)
    news = f"{order.buyer} has placed an order. Nothing is read or charged unless you approve it."
    _send_after_commit(order, providers, "Awaiting your approval", news)


def _send_after_commit(order: "Order", to: Q, headline: str, news: str) -> None:
    transaction.on_commit(lambda: _send(order, to, headline, news), robust=True)


def _send(order: "Order", to: Q, headline: str, news: str) -> None:
    addresses = User.objects.filter(to, is_active=True).exclude(email="").values_list("email", flat=True)
    if not addresses:
        return
    title = " ".join(order.dataset.title.split())
    goods = f"{find_product(order.product).title} of {title}{' and others' * (order.kind == order.Kind.JOINT)}"
    link = settings.STOA_URL + reverse("portal:order", args=[order.pk])
    body = f"{news}\n\n{goods}, at ε = {order.epsilon.normalize():f}\n{link}\n"
    messages = [EmailMessage(f"{headline}: {goods}", body, to=[address], headers=_headers()) for address in addresses]
    get_connection().send_messages(messages)


def _headers() -> dict[str, str]:
    """The usual date and id both hold the exact time, and how long a run took depends on the data."""
    return {
        "Date": format_datetime(timezone.now().replace(second=0, microsecond=0)),
        "Message-ID": f"<{uuid4()}@{urlsplit(settings.STOA_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
