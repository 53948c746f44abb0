"""Which versions a subscription orders, and what they cost."""

from unittest.mock import patch

import pytest

from marketplace.billing.services import wallet_of
from marketplace.datasets import versions
from marketplace.ledger.models import Entry
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.subscriptions import placing, services
from tests.support import factories, subscribers
from tests.support.subscribers import PRICE, REVENUE, delivered, ordered, publish, state, subscribe, sweep

pytestmark = pytest.mark.usefixtures("sound")


def periods(buyer):
    return [order.options.get("period") for order in buyer.organisation.orders.order_by("created_at")]


def payers(dataset):
    charges = Entry.objects.filter(ledger=dataset.ledger, kind=Entry.Kind.CHARGE).exclude(buyer=None)
    return [charge.buyer for charge in charges.order_by("created_at")]


def test_the_current_version_and_each_new_one_is_ordered_once(shop, buyer):
    subscription = subscribe(buyer, shop)
    publish(shop, 2, 3)
    assert ordered(subscription) == delivered(1, 2, 3)
    sweep()
    assert periods(buyer) == [None] * 3
    assert wallet_of(buyer.organisation).available == 10_000 - 3 * PRICE


def test_each_order_can_be_for_its_versions_own_period(shop, buyer):
    publish(shop, 2)
    subscribe(buyer, shop, own_period=True)
    publish(shop, 3)
    publish(shop, 4, mode="replace", accept=True)
    assert periods(buyer) == ["2024-02-01/2024-02-29", "2024-03-01/2024-03-31", "2024-04-01/2024-04-30"]


def test_a_period_that_the_buyer_chose_is_not_cut_to_todays_data(shop, buyer):
    publish(shop, 2)
    subscribe(buyer, shop, options=REVENUE["options"] | {"period": "2024-02/2024-12"})
    publish(shop, 3)
    assert periods(buyer) == ["2024-02-01/2024-02-29", "2024-02-01/2024-03-31"]


def test_a_buyer_can_start_with_the_next_version(shop, buyer):
    subscription = subscribe(buyer, shop, include_current=False)
    publish(shop, 2)
    assert ordered(subscription) == delivered(2)


@pytest.mark.parametrize(("epsilon", "count"), [(1, 1), (0.5, 1), (0.25, 2)])
def test_what_the_buyer_already_has_is_not_paid_for_again(shop, buyer, epsilon, count):
    factories.release(buyer, shop, **REVENUE | {"epsilon": epsilon})
    subscription = subscribe(buyer, shop)
    sweep()
    assert (ordered(subscription), Order.objects.count()) == (delivered(1), count)


def test_a_version_is_ordered_after_all_if_the_buyers_earlier_order_falls_through(shop, buyer):
    earlier = factories.order(buyer, shop, **REVENUE)
    subscription = subscribe(buyer, shop)
    orders.cancel(buyer, earlier)
    sweep()
    assert ordered(subscription) == delivered(1)


def test_a_buyer_who_cancels_its_order_does_without_that_version(shop, buyer):
    subscription = subscribe(buyer, shop)
    orders.cancel(buyer, Order.objects.get())
    publish(shop, 2)
    assert (state(subscription), ordered(subscription)) == ("active", {1: "cancelled", 2: "delivered"})


def test_a_version_that_only_widens_domains_is_not_ordered(shop, provider, buyer):
    subscription = subscribe(buyer, shop)
    versions.widen(provider, shop, {"shop": {"enum": ["Rye"]}})
    factories.run_jobs()
    later = subscribe(factories.buyer(), shop)
    publish(shop, 2)
    assert (ordered(subscription), ordered(later)) == (delivered(1, 3), delivered(2, 3))


def test_the_days_that_a_widening_opens_go_to_the_versions_that_bring_their_rows(shop, provider, buyer):
    subscribe(buyer, shop, own_period=True, include_current=False)
    versions.widen(provider, shop, period_end="2024-12-31")
    factories.run_jobs()
    publish(shop, 2, 3)
    assert periods(buyer) == ["2024-02-01/2024-02-29", "2024-03-01/2024-03-31"]


def test_versions_that_came_between_sweeps_are_ordered_in_turn_while_on_sale(shop, provider, buyer):
    subscription = subscribe(buyer, shop, own_period=True, include_current=False)
    with patch.object(placing, "place_due"):
        publish(shop, 2, 3, 4)
    versions.set_on_sale(provider, shop, 3, False)
    sweep()
    assert [period[:7] for period in periods(buyer)] == ["2024-02", "2024-04"]
    versions.set_on_sale(provider, shop, 3, True)
    sweep()
    assert ordered(subscription) == delivered(2, 3, 4)


def test_it_is_approved_once_and_owes_what_came_while_it_waited(provider, buyer):
    shop = subscribers.shop(provider, approval="manual")
    subscription = subscribe(buyer, shop)
    publish(shop, 2)
    assert (state(subscription), Order.objects.count()) == ("awaiting_approval", 0)
    services.approve(provider, subscription)
    publish(shop, 3)
    assert ordered(subscription) == delivered(1, 2, 3)
    assert factories.order(buyer, shop, **REVENUE).status == "awaiting_approval"


def test_subscribers_cost_the_ledger_one_order_a_version_and_take_turns_to_pay_it(provider):
    shop = subscribers.shop(provider, delta=0, buyer_share=0.15)  # each buyer's share has room for one order
    buyers = [factories.buyer() for _ in range(3)]
    subscriptions = [subscribe(buyer, shop, own_period=True) for buyer in buyers]
    publish(shop, 2, 3)
    assert [ordered(each) for each in subscriptions] == [delivered(1, 2, 3)] * 3
    assert payers(shop) == [buyer.organisation for buyer in buyers]
    publish(shop, 4)
    assert {state(each) for each in subscriptions} == {"budget"}


def test_an_order_that_did_not_fit_is_tried_again_once_another_has_paid(provider):
    shop = subscribers.shop(provider, delta=0, buyer_share=0.15)
    subscriptions = [subscribe(factories.buyer(), shop) for _ in range(2)]
    with patch.object(placing, "_share_used", return_value=0):  # so the one who has used their share goes first
        publish(shop, 2)
    assert [(state(each), ordered(each)) for each in subscriptions] == [("active", delivered(1, 2))] * 2
