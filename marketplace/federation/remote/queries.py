"""What a peer may reach."""

from uuid import UUID

from marketplace.core.errors import NotFound
from marketplace.federation.peers.models import Peer
from marketplace.orders.models import Order


def asked_by(peer: Peer, order_id: UUID) -> Order:
    """The order that a peer placed here, by the id that it has at that peer."""
    if order := Order.objects.filter(received__peer=peer, received__remote_id=order_id).first():
        return order
    raise NotFound("Your node has no order here with this id.")
