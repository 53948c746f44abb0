from marketplace.accounts.models import Organisation
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.ledger import receipts
from marketplace.orders import alike, forecasts, offers
from marketplace.orders.draws import Draw
from marketplace.orders.kinds.base import Kind
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order, Release
from marketplace.orders.queries import bought
from marketplace.orders.quotes import FREE, OrderRequest, Quote, find
from marketplace.orders.reuse import footing


@register
class Resale(Kind):
    """Sells a release that is already made. No one pays twice for one release."""

    name, title = Order.Kind.RESALE, "Resale"
    chosen_by = "release"

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        copies = bought(buyer).filter(origin=Release.Origin.PEER)
        release = find("release", copies, *offers.everything(), pk=request.release)
        owned = bought(buyer).filter(pk=release.pk).exists()
        return Quote(
            kind=self.name,
            buyer=buyer,
            dataset=release.dataset,
            version=release.version,
            product=release.product,
            options=release.options,
            epsilon=release.epsilon,
            price=FREE if owned else release.price,
            licence=release.dataset.licence,
            needs_approval=not owned and release.dataset.approval == Dataset.Approval.MANUAL,
            source=release if isinstance(release, Release) else None,
            resold=release,
            expected_error=forecasts.of_resale(release),
        )

    def earlier(self, offered: Quote) -> list[Order]:
        assert offered.resold
        return alike.purchases_of(offered.buyer, offered.resold)

    def draw(self, offered: Quote) -> Draw | None:
        """Whoever has chosen a release to buy is pointed only to their own."""
        draw = super().draw(offered)
        return draw if draw and draw.is_owned else None

    def already_filled(self, offered: Quote) -> Order | None:
        assert offered.resold
        return offered.buyer.orders.filter(release=offered.resold.pk).first()

    def hold(self, order: Order, offered: Quote) -> None:
        assert offered.resold
        if order.buyer.orders.filter(offers.is_resale_of(offered.resold), status__in=Order.OPEN):
            raise Conflict("Your organisation's order for this release is already awaiting approval or delivery.")
        super().hold(order, offered)

    def start(self, order: Order) -> None:
        if cause := footing.why_lost(order):
            raise Conflict(cause)
        if any(receipt.kind == "retirement" for receipt in receipts.lost(order.dataset.ledger_id)):
            raise receipts.LedgerBehind
        self.deliver(order, order.source, [Order.Status.QUEUED])
