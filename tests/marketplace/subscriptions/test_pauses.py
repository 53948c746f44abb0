"""What pauses a subscription, who is told, and how it goes on or ends."""

from decimal import Decimal
from unittest.mock import patch

import pytest

from marketplace.accounts import members
from marketplace.accounts.models import Event
from marketplace.billing import services as billing
from marketplace.care import availability, cap_changes, erasure, retiring
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.ledger import caps
from marketplace.operations import stops
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.subscriptions import placing, queries, services
from mechanisms.errors import InputError
from tests.marketplace.accounts.steps import with_address
from tests.support import factories, subscribers
from tests.support.subscribers import PRICE, delivered, ordered, publish, state, subscribe, sweep

pytestmark = pytest.mark.usefixtures("sound")


@pytest.fixture
def told(django_capture_on_commit_callbacks, mailoutbox):
    """Who got which mail about subscriptions in the course of an act."""

    def by(act):
        mailoutbox.clear()
        with django_capture_on_commit_callbacks(execute=True):
            act()
        return [(mail.to[0], mail.subject.split(": ")[1]) for mail in mailoutbox if "Subscription" in mail.subject]

    return by


def failing():
    return patch("marketplace.orders.kinds.new.release_stages", side_effect=ValueError)


def change(dataset, **terms):
    Dataset.objects.filter(pk=dataset.pk).update(**terms)


def test_without_credits_it_pauses_with_one_mail_and_catches_up_after_a_top_up(shop, admin, told):
    buyer = with_address(factories.buyer(PRICE + 7))
    subscription = subscribe(buyer, shop)
    assert told(lambda: (publish(shop, 2, 3), sweep(), sweep())) == [(buyer.email, "Subscription paused")]
    assert (state(subscription), queries.waiting(subscription)) == ("credits", [2, 3])
    assert "Version 2 costs 60.00 credits" in subscription.message
    assert "7" not in subscription.message  # the provider reads it too
    billing.top_up(admin, buyer.organisation, 2 * PRICE)
    placing.place_due()
    assert state(subscription) == "credits"  # its next try is not due yet
    sweep()
    assert (state(subscription), subscription.message, ordered(subscription)) == ("active", "", delivered(1, 2, 3))
    logged = Event.objects.filter(subject_kind="subscription").order_by("created_at")
    assert [event.action for event in logged] == ["subscribed", "paused a subscription", "resumed a subscription"]


def test_without_budget_it_pauses_until_the_cap_is_raised(provider, buyer, admin):
    shop = subscribers.shop(provider, epsilon_cap=0.8, delta=0, buyer_share=1)
    subscription = subscribe(buyer, shop)
    publish(shop, 2)
    assert state(subscription) == "budget"
    assert "what is left of the data set's budget" in subscription.message
    caps.consent(admin, cap_changes.change_cap(provider, shop.ledger, 2, "More months"))
    sweep()
    assert (state(subscription), ordered(subscription)) == ("active", delivered(1, 2))


def test_a_higher_price_needs_a_higher_top_price(shop, buyer):
    thrifty, generous = subscribe(buyer, shop), subscribe(factories.buyer(), shop, max_price=Decimal(70))
    change(shop, base_price_cents=2_000)
    publish(shop, 2)
    assert (thrifty.max_price, state(thrifty), ordered(generous)) == (PRICE, "price", delivered(1, 2))
    with pytest.raises(Conflict, match=r"now costs 70\.00 credits"):
        services.resume(buyer, thrifty, max_price=Decimal(69))
    assert (state(thrifty), thrifty.max_price) == ("price", PRICE)
    services.resume(buyer, thrifty, max_price=Decimal(70))
    assert (state(thrifty), ordered(thrifty)[2]) == ("active", "queued")


def test_a_new_licence_is_never_accepted_for_the_buyer(shop, buyer):
    subscription = subscribe(buyer, shop)
    change(shop, licence="For research alone.")
    publish(shop, 2)
    sweep()
    assert state(subscription) == "licence"
    for stale in (None, "For anything."):
        with pytest.raises(Conflict, match="licence has changed"):
            services.resume(buyer, subscription, licence=stale)
    services.resume(buyer, subscription, licence="For research alone.")
    assert subscription.placements.first().order.licence == "For research alone."


@pytest.mark.parametrize("has_left", [True, False])
def test_a_colleague_takes_over_from_a_member_who_no_longer_buys(shop, buyer, told, has_left):
    colleague = with_address(factories.member(buyer.organisation, buyer=True))
    subscription = subscribe(with_address(buyer), shop)
    if has_left:
        type(buyer).objects.filter(pk=buyer.pk).update(is_active=False)
    else:
        members.change_roles(None, buyer.membership, provider=True, buyer=False)
    assert told(lambda: publish(shop, 2)) == [(colleague.email, "Subscription paused")]
    assert state(subscription) == "member"
    services.resume(colleague, subscription)
    assert subscription.placements.first().order.placed_by == colleague


@pytest.mark.parametrize("stop", ["paused", "frozen", "suspended"])
def test_it_waits_out_a_stop_and_loses_no_version_to_it(shop, provider, buyer, admin, stop):
    begin, lift, *arguments = {
        "paused": (availability.pause, availability.resume, provider, shop),
        "frozen": (stops.freeze, stops.unfreeze, admin, shop, "Why"),
        "suspended": (stops.suspend, stops.reinstate, admin, buyer.organisation, "Why"),
    }[stop]
    subscription = subscribe(buyer, shop)
    begin(*arguments)
    publish(shop, 2)
    assert state(subscription) == "off_sale"
    lift(*arguments)
    sweep()
    assert (state(subscription), ordered(subscription)) == ("active", delivered(1, 2))


@pytest.mark.parametrize(("skip", "first"), [([], "delivered"), ([1], None)])
def test_after_a_failure_nothing_is_spent_until_the_buyer_says_what_to_do(shop, buyer, skip, first):
    subscription = subscribe(buyer, shop)
    with failing():
        sweep()
    publish(shop, 2)
    sweep()
    assert (state(subscription), Order.objects.count(), queries.waiting(subscription)) == ("lost_order", 1, [1, 2])
    with pytest.raises(InputError, match="version 3, which is not waiting"):
        services.resume(buyer, subscription, skip=[1, 3])
    services.resume(buyer, subscription, skip=skip)
    sweep()
    assert (state(subscription), ordered(subscription)) == ("active", {1: first, 2: "delivered"})


def test_a_product_that_keeps_failing_is_not_charged_to_each_subscriber_in_turn(shop):
    subscriptions = [subscribe(factories.buyer(), shop) for _ in range(4)]
    with failing():
        for _ in range(5):
            sweep()
    assert shop.ledger.entries.filter(kind="charge").exclude(buyer=None).count() == placing.MOST_FAILURES
    assert {state(each) for each in subscriptions} == {"lost_order"}


def test_an_order_that_rested_on_a_failed_one_is_placed_again(shop):
    unlucky, other = (subscribe(factories.buyer(), shop) for _ in range(2))
    with failing():
        sweep()
    sweep()
    assert (state(unlucky), state(other), ordered(other)) == ("lost_order", "active", delivered(1))


def test_an_order_whose_measurements_were_retired_is_placed_again_with_new_ones(shop, provider, buyer):
    retired = factories.release(factories.buyer(), shop, **subscribers.REVENUE)
    subscription = subscribe(buyer, shop)
    retiring.retire(provider, retired)
    sweep()
    sweep()
    rejected, again = buyer.organisation.orders.order_by("created_at")
    assert (state(subscription), rejected.status, again.status) == ("active", "rejected", "delivered")
    assert not again.release.is_retired


def test_an_order_that_is_rejected_each_time_is_not_placed_for_ever(shop, buyer):
    subscription = subscribe(buyer, shop)
    for _ in range(5):
        for order in Order.objects.filter(status="queued"):
            orders.withdraw(order, Order.Status.REJECTED, "No.")
        placing.place_due()
    assert (state(subscription), Order.objects.count()) == ("lost_order", placing.MOST_TRIES)


@pytest.mark.parametrize("side", ["buyer", "provider"])
def test_either_side_ends_it_and_the_other_is_told(shop, buyer, provider, told, side):
    by, other = map(with_address, (buyer, provider) if side == "buyer" else (provider, buyer))
    subscription = subscribe(buyer, shop)
    assert told(lambda: services.end(by, subscription, "Enough")) == [(other.email, "Subscription ended")]
    publish(shop, 2)
    assert (subscription.message, ordered(subscription)) == (
        f"{by.organisation} ended the subscription. The reason: Enough",
        delivered(1),
    )
    for again in (lambda: services.end(by, subscription), lambda: services.resume(buyer, subscription)):
        with pytest.raises(Conflict, match="status is ended"):
            again()


def test_the_provider_is_asked_once_and_the_buyer_told_the_answer(provider, buyer, told):
    shop = subscribers.shop(with_address(provider), approval="manual")
    asked = told(lambda: subscribe(with_address(buyer), shop))
    assert asked == [(provider.email, "Subscription awaiting your approval")]
    assert told(lambda: services.reject(provider, shop.subscriptions.get())) == [(buyer.email, "Subscription rejected")]
    second = subscribe(buyer, shop)
    assert told(lambda: services.approve(provider, second)) == [(buyer.email, "Subscription approved")]
    with pytest.raises(Conflict, match="cannot be rejected"):
        services.reject(provider, second)


@pytest.mark.parametrize("close", [availability.withdraw, erasure.erase_everything])
def test_it_ends_with_its_data_set_and_no_one_can_subscribe_again(shop, provider, buyer, told, close):
    subscription = subscribe(with_address(buyer), shop)
    assert told(lambda: close(provider, shop)) == [(buyer.email, "Subscription ended")]
    assert (state(subscription), subscription.message) == ("ended", "The provider withdrew the data set.")
    with pytest.raises(InputError, match='"Shop" was withdrawn by its provider'):
        subscribe(buyer, shop)
