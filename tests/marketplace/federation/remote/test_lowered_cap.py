from marketplace.care import cap_changes
from marketplace.orders.endings import CAP_LOWERED
from tests.marketplace.federation.remote.test_orders import assert_books_agree, order, spent


def test_a_peers_order_that_no_longer_fits_is_rejected_at_once(wire, provider, buyer):
    dataset, listing = wire.share(provider, approval="manual")
    placed = order(buyer, listing)
    cap_changes.change_cap(provider, dataset.ledger, 0.5)
    assert (wire.at_owner(placed).status, dataset.ledger.held_units) == ("rejected", 0)
    ended = wire.settle(placed)
    assert (ended.status, CAP_LOWERED in ended.reason, spent(buyer)) == ("rejected", True, 0)
    assert_books_agree(wire, 0)
