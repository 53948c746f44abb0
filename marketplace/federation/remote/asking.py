"""What the buyer's node asks an owner about an order. Never inside a transaction: the owner may be slow."""

from typing import TypeVar

from marketplace.federation.peers import client
from marketplace.federation.peers.messages import Message
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import messages
from marketplace.federation.remote.messages import Closing, OrderId, Placement, Recipe, Standing, Terms, Wanted
from marketplace.federation.remote.models import Offer, Sent
from marketplace.orders import attachments
from marketplace.orders.models import Order
from marketplace.orders.quotes import Quote
from mechanisms.errors import InputError

A = TypeVar("A", bound=Message)
_SECONDS_TO_CHECK, _SECONDS_TO_SEND = 20, 40  # the buyer's request waits for both


def owner_of(order: Order | Quote) -> Peer:
    assert order.dataset.provider.peer
    return order.dataset.provider.peer


def terms(offered: Quote, offer: Offer | None) -> Terms:
    wanted = _wanted(offered, offer)
    return _call_with_files(owner_of(offered), "quotes", wanted, Terms, wanted.files)


def to_fill(sent: Sent) -> Standing:
    order = sent.order
    placement = Placement(
        order=order.pk,
        wanted=_wanted(order, sent.offer),
        is_part=order.joint_id is not None,
        buyer_name=order.buyer.name,
        price_cents=order.price_cents,
        licence_sha256=messages.digest_of(order.licence),
    )
    return _call_with_files(sent.peer, "orders", placement, Standing, placement.wanted.files)


def to_cancel(sent: Sent) -> Standing:
    return client.call(sent.peer, "orders/cancel", OrderId(order=sent.order_id), Standing)


def to_close(sent: Sent, is_paid: bool) -> Standing:
    return client.call(sent.peer, "orders/close", Closing(order=sent.order_id, is_paid=is_paid), Standing)


def _call_with_files(peer: Peer, path: str, message: Message, answer: type[A], files: list[str]) -> A:
    """An order is asked after again and again, so its files go only to an owner that lacks them."""
    if not files:
        return client.call(peer, path, message, answer)
    try:
        return client.call(peer, path, message, answer, _SECONDS_TO_CHECK)
    except InputError as error:
        if error.field != messages.LACKS_FILE:
            raise
    for digest in files:
        file = messages.OptionFile(json_text=attachments.content_of(digest).decode())
        client.call(peer, "option-files", file, messages.Stored, _SECONDS_TO_SEND)
    return client.call(peer, path, message, answer, _SECONDS_TO_CHECK)


def _wanted(order: Order | Quote, offer: Offer | None) -> Wanted:
    goods = offer.remote_id if offer else Recipe.of(order.version, order.product, order.epsilon, order.options)
    return Wanted(buyer=order.buyer.pk, goods=goods, fresh=order.fresh, purpose=order.purpose)
