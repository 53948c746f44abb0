from collections.abc import Iterator
from dataclasses import replace

from django.conf import settings
from django.utils import timezone

from marketplace.billing.money import from_cents
from marketplace.federation.remote import asking, home, statements
from marketplace.federation.remote.messages import Reuse
from marketplace.federation.remote.models import Line, Offer, Sent
from marketplace.ledger import spending
from marketplace.ledger.room import Charge, Room
from marketplace.orders import attachments, forecasts, offers
from marketplace.orders.endings import Status
from marketplace.orders.kinds.base import Kind, Side
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order, Release
from marketplace.orders.quotes import Quote
from mechanisms.errors import InputError
from mechanisms.products.registry import find_product

# Only its owner can sell a peer's release, even once there is a copy here.
offers.SOURCES.append(offers.Source(Offer.objects.all(), lambda dataset: bool(dataset.provider.peer), "sent__offer"))


@register
class FromPeer(Side):
    """The data set's node sets the terms, holds the budget and fills the order. This node holds only the price."""

    holds_budget, origin = False, Release.Origin.PEER

    @staticmethod
    def applies(kind: type[Kind], order: Order | Quote) -> bool:
        """What comes from a release that is already here is made here."""
        return bool(order.dataset.provider.peer_id) and not kind.has_parts and not order.source

    def confirm(self, offered: Quote) -> Quote:
        if self.measures and not self.is_part:
            _require_room_for_its_files(offered)
        terms = asking.terms(offered, _offer(offered))
        price, room = from_cents(terms.price_cents), Room(*terms.room) if terms.room else offered.room
        fits = not room or offered.epsilon <= room.epsilon
        offered = replace(
            offered, price=price, licence=terms.licence, needs_approval=terms.needs_approval, room=room, fits=fits
        )
        offered = replace(offered, needs_purpose=terms.needs_purpose)
        return _with_reuse(offered, terms.reuse) if terms.reuse and offered.charge else offered

    def approval_deadline(self) -> None:
        """Until its owner names one."""

    def hold(self, order: Order, offered: Quote) -> None:
        if offered.room and not offered.fits:
            raise spending.too_large(offered.epsilon, offered.room)
        super().hold(order, offered)

    def submit(self, order: Order, offered: Quote) -> None:
        Sent.objects.create(peer=asking.owner_of(offered), order=order, offer=_offer(offered), ask_at=timezone.now())

    def dispatch(self, order: Order) -> None:
        home.send(order.sent)

    def pay(self, order: Order) -> None:
        super().pay(order)
        statements.owe(order)

    def cancel(self, order: Order) -> None:
        home.cancel(order.sent)

    def expire(self, order: Order) -> None:
        """Not before its owner has been asked, which `home` does."""

    def problems(self, order: Order) -> Iterator[str]:
        yield from super().problems(order)
        if not hasattr(order, "sent"):
            yield statements.STRAY
            return
        is_due = order.status == Status.DELIVERED
        may_be_due = is_due or self.is_part or order.status == Status.FAILED
        yield from statements.problems(order, (order.sent.peer_id, Line.Debtor.THIS_NODE, order.pk), is_due, may_be_due)


def _offer(offered: Quote) -> Offer | None:
    return offered.resold if isinstance(offered.resold, Offer) else None


def _with_reuse(offered: Quote, reuse: Reuse) -> Quote:
    product, ledger = find_product(offered.product), offered.dataset.ledger
    options = attachments.parse(product, offered.options, offered.version.schema)
    error = forecasts.of_order(product, options, offered.versions, offered.epsilon, reuse.worth)
    return replace(offered, charge=Charge(ledger, reuse.charged, reuse.reused), fits=reuse.fits, expected_error=error)


def _require_room_for_its_files(offered: Quote) -> None:
    """This node would refuse them, and only after their owner's charge."""
    product, schema = find_product(offered.product), offered.version.schema
    size = product.most_bytes(schema, offered.dataset.people or 0, attachments.parse(product, offered.options, schema))
    if size > (most := settings.STOA_MAX_UPLOAD_BYTES):
        raise InputError(
            f"rows: The files could take {size:,} bytes, and this node takes at most {most:,} from a peer. "
            "Ask for fewer rows, and draw more from that release for free.",
            "options",
        )
