"""Orders between nodes that were under way, or already paid, when either node was upgraded."""

from importlib import import_module

from django.apps import apps

from marketplace.billing import services as billing
from marketplace.federation.remote import deadlines, statements
from marketplace.federation.remote.models import Sent
from marketplace.orders.models import Order
from tests.marketplace.federation.remote.test_orders import PRICE, assert_books_agree, order
from tests.support import factories


def test_each_order_from_before_an_upgrade_is_paid_once(wire, buyer):
    dataset, listing = wire.share(epsilon_cap=10)
    wire.faults = {"orders/close": "lose request"}
    paid_at_delivery, never_closed = (wire.settle(order(buyer, listing)) for _ in range(2))
    statements.collect(wire.at_owner(paid_at_delivery))
    Sent.objects.update(ask_at=None)
    queued = order(buyer, listing)
    Order.objects.update(asked_at=None, expires_at=None, is_handed_over=False)

    import_module("marketplace.federation.remote.migrations.0003_closing").prepare(apps, None)
    assert not deadlines.forsaken(wire.home).exists()
    factories.run_jobs()
    wire.faults = {}
    assert [wire.settle(each).status for each in (paid_at_delivery, never_closed, queued)] == ["delivered"] * 3
    assert billing.earnings(dataset.provider) == 3 * PRICE
    assert_books_agree(wire, lines=3)
