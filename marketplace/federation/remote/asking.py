"""What the buyer's node asks an owner about an order. Never inside a transaction: the owner may be slow."""

from marketplace.federation.peers import client
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import messages
from marketplace.federation.remote.messages import Closing, OrderId, Placement, Recipe, Standing, Terms, Wanted
from marketplace.federation.remote.models import Offer, Sent
from marketplace.orders.models import Order
from marketplace.orders.quotes import Quote


def owner_of(order: Order | Quote) -> Peer:
    assert order.dataset.provider.peer
    return order.dataset.provider.peer


def terms(offered: Quote, offer: Offer | None) -> Terms:
    return client.call(owner_of(offered), "quotes", _wanted(offered, offer), Terms)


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
    return client.call(sent.peer, "orders", placement, Standing)


def to_cancel(sent: Sent) -> Standing:
    return client.call(sent.peer, "orders/cancel", OrderId(order=sent.order_id), Standing)


def to_close(sent: Sent, is_paid: bool) -> Standing:
    return client.call(sent.peer, "orders/close", Closing(order=sent.order_id, is_paid=is_paid), Standing)


def _wanted(order: Order | Quote, offer: Offer | None) -> Wanted:
    goods = offer.remote_id if offer else Recipe.of(order.version, order.product, order.epsilon, order.options)
    return Wanted(buyer=order.buyer.pk, goods=goods, fresh=order.fresh)
