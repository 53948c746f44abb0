from collections.abc import Iterator

from marketplace.billing.models import Transfer
from marketplace.federation.remote import deadlines, statements
from marketplace.federation.remote.models import Line
from marketplace.orders.endings import Status, end_of
from marketplace.orders.kinds.base import Kind, Side
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order
from marketplace.orders.quotes import Quote


@register
class ForPeer(Side):
    """Its buyer is a stand-in that buys on credit, and its price stays held until the buyer's node closes it."""

    @staticmethod
    def applies(kind: type[Kind], order: Order | Quote) -> bool:
        return bool(order.buyer.peer_id)

    def begin(self, order: Order) -> None:
        deadlines.require_still_wanted(order)
        super().begin(order)

    def pay(self, order: Order) -> None:
        """Only once that node says that its buyer paid, in `statements.collect`."""

    def money_ends(self, order: Order) -> list[str | None]:
        is_unclosed = order.status == Status.DELIVERED and not hasattr(order, "line")
        return [None] if is_unclosed else super().money_ends(order)

    def problems(self, order: Order) -> Iterator[str]:
        yield from super().problems(order)
        if not hasattr(order, "received"):
            yield statements.STRAY
            return
        is_due = order.money_hold is not None and end_of(order.money_hold) == Transfer.Kind.PAYMENT
        is_free_and_begun = not order.price_cents and order.status == Status.RUNNING
        may_be_due = is_due or order.status == Status.DELIVERED or is_free_and_begun
        expected = (order.received.peer_id, Line.Debtor.PEER, order.received.remote_id)
        yield from statements.problems(order, expected, is_due, may_be_due)
