"""What the buyer's node asks an owner about an order. Never inside a transaction: the owner may be slow."""

from uuid import UUID

from marketplace.federation.peers import client
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.messages import (
    Closing,
    OrderId,
    Placement,
    Recipe,
    Standing,
    Terms,
    Wanted,
    digest_of,
)
from marketplace.federation.remote.models import Sent
from marketplace.orders.models import Order


def terms(owner: Peer, buyer: UUID, goods: Recipe | UUID) -> Terms:
    return client.call(owner, "quotes", Wanted(buyer=buyer, goods=goods), Terms)


def to_fill(sent: Sent) -> Standing:
    order = sent.order
    goods = (
        sent.offer.remote_id if sent.offer else Recipe.of(order.version, order.product, order.epsilon, order.options)
    )
    placement = Placement(
        order=order.pk,
        wanted=Wanted(buyer=order.buyer_id, goods=goods),
        is_part=order.kind == Order.Kind.PART,
        buyer_name=order.buyer.name,
        price_cents=order.price_cents,
        licence_sha256=digest_of(order.licence),
    )
    return client.call(sent.peer, "orders", placement, Standing)


def to_cancel(sent: Sent) -> Standing:
    return client.call(sent.peer, "orders/cancel", OrderId(order=sent.order_id), Standing)


def to_close(sent: Sent, is_paid: bool) -> Standing:
    return client.call(sent.peer, "orders/close", Closing(order=sent.order_id, is_paid=is_paid), Standing)
