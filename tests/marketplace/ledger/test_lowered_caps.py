"""A lowered cap rejects at once what no longer fits, and exactly as its preview said."""

from decimal import Decimal

import pytest

from marketplace.billing import services as billing
from marketplace.care import cap_changes
from marketplace.core.errors import Conflict
from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import summarise
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.endings import CAP_LOWERED
from marketplace.orders.models import Order
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.federation.joint.test_joint import assert_nothing_spent, place
from tests.marketplace.ledger.test_caps import QUICK, hidden, words
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories
from workers import sweeper


def on_sale(provider, **given):
    return factories.dataset(provider, approval="manual", buyer_share=1, max_order_epsilon=3, **given)


def statuses(*placed):
    return [Order.objects.get(pk=order.pk).status for order in placed]


@pytest.mark.parametrize(
    ("delta", "cap", "stay"),
    [(0, 2, [0, 1, 1]), (0, 1.2, [0, 0, 1]), (0, 0.6, [0, 1, 0]), (0, 0.01, [0, 0, 0]), (1e-9, 1.5, [0, 1, 1])],
)
def test_the_preview_is_what_follows(provider, buyer, delta, cap, stay):
    dataset, seller = on_sale(provider, delta=delta), signed_in(provider)
    placed, page = (
        [factories.order(buyer, dataset, e, fresh=True, **QUICK) for e in (1.5, 0.5, 1)],
        url("cap", dataset.ledger_id),
    )
    orders.approve(provider, placed[2])
    kept = [order for order, stays in zip(placed, stay, strict=True) if stays]
    asking = seller.post(page, {"epsilon_cap": cap})
    assert [url("order", order.pk) not in asking.text for order in placed] == stay
    assert f"That rejected {3 - len(kept)} waiting" in seller.post(page, hidden(asking), follow=True).text
    assert [status != "rejected" for status in statuses(*placed)] == stay
    after = summarise(Ledger.objects.get())
    assert asking.context["change"].after == after
    assert ("No new order or listing will fit" in words(asking)) == (after.largest_order_epsilon == 0)
    assert billing.wallet_of(buyer.organisation).held == sum(order.price for order in kept)
    assert verify() == []


def test_a_cap_that_every_order_fits_under_rejects_none(provider, buyer):
    order = factories.order(buyer, dataset := on_sale(provider), **QUICK)
    assert signed_in(provider).post(url("cap", dataset.ledger_id), {"epsilon_cap": 2}).status_code == 302
    orders.approve(provider, order)
    assert factories.finished(order).status == "delivered"


def test_an_order_that_came_after_the_preview_is_shown_before_it_is_rejected(provider, buyer):
    dataset, seller = on_sale(provider), signed_in(provider)
    first, page = factories.order(buyer, dataset, **QUICK), url("cap", dataset.ledger_id)
    asking = seller.post(page, {"epsilon_cap": 0.5})
    second = factories.order(buyer, dataset, **QUICK)
    assert "2 waiting orders will be rejected" in words(seller.post(page, hidden(asking)))
    assert statuses(first, second) == ["awaiting_approval"] * 2


def test_over_rest_the_answer_counts_what_was_freed(provider, buyer):
    order = factories.order(buyer, dataset := on_sale(provider), **QUICK)
    answer = ok(Api(provider).post(f"ledgers/{dataset.ledger_id}/cap/", {"epsilon_cap": 0.5}))
    assert (answer["share_held"], answer["share_left"]) == (0, pytest.approx(1 - answer["share_used"]))
    told = Api(buyer).read(f"orders/{order.pk}/")
    assert (told["status"], told["reason"]) == ("rejected", CAP_LOWERED)


def test_a_joint_order_ends_at_once_with_its_part(provider, buyer):
    pair = [factories.dataset(), on_sale(provider)]
    order = place(buyer, pair)
    cap_changes.change_cap(provider, pair[1].ledger, 0.5)
    order.refresh_from_db()
    assert (order.status, CAP_LOWERED in order.reason) == ("rejected", True)
    assert_nothing_spent(buyer, pair)


def test_after_a_crash_the_order_cannot_be_approved_and_the_sweeper_rejects_it(provider, buyer, monkeypatch):
    order = factories.order(buyer, dataset := on_sale(provider), **QUICK)
    monkeypatch.setattr(cap_changes, "reject_outgrown", lambda: None)
    cap_changes.change_cap(provider, dataset.ledger, Decimal("0.5"))
    with pytest.raises(Conflict, match="no longer fits"):
        orders.approve(provider, order)
    sweeper.sweep()
    assert statuses(order) == ["rejected"]


def test_a_worker_that_comes_before_the_rejection_charges_nothing(provider, buyer, monkeypatch):
    order = factories.order(buyer, dataset := factories.dataset(provider), **QUICK)
    monkeypatch.setattr(cap_changes, "reject_outgrown", lambda: None)
    cap_changes.change_cap(provider, dataset.ledger, Decimal("0.5"))
    assert (factories.finished(order).status, order.reason) == ("rejected", CAP_LOWERED)
    assert_nothing_spent(buyer, [dataset])


def test_a_coordinator_that_comes_before_the_rejection_charges_no_owner(provider, buyer, monkeypatch):
    order = place(buyer, pair := [factories.dataset(), factories.dataset(provider)])
    monkeypatch.setattr(cap_changes, "reject_outgrown", lambda: None)
    cap_changes.change_cap(provider, pair[1].ledger, Decimal("0.5"))
    assert (factories.finished(order).status, CAP_LOWERED in order.reason) == ("rejected", True)
    assert_nothing_spent(buyer, pair)
