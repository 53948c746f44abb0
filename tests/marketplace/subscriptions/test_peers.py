"""A subscription to a peer's listing is kept at the buyer's node, and its orders are ordinary ones at the owner's."""

import pytest

from marketplace.care import availability
from marketplace.datasets import versions
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.harvest import harvest
from marketplace.orders import services as orders
from marketplace.subscriptions import placing, services
from marketplace.subscriptions.models import Subscription
from tests.support import factories, subscribers
from tests.support.subscribers import delivered, ordered, publish, state, subscribe

pytestmark = pytest.mark.usefixtures("sound")


@pytest.fixture
def share(wire, provider, buyer):
    def subscribed(**terms):
        shop = subscribers.shop(provider, shared=True, **terms)
        harvest(wire.owner)
        return shop, subscribe(buyer, Dataset.objects.get(remote_id=shop.pk), own_period=True)

    return subscribed


def tick(wire, subscription):
    harvest(wire.owner)
    Subscription.objects.exclude(retry_at=None).update(retry_at="2000-01-01T00:00Z")
    placing.place_due_at(wire.owner)
    wire.settle(subscription)


def test_each_version_that_a_harvest_shows_is_ordered(wire, share, provider):
    shop, subscription = share()
    publish(shop, 2)
    versions.widen(provider, shop, {"shop": {"enum": ["Rye"]}})
    factories.run_jobs()
    harvest(wire.owner)
    placing.place_due()
    assert len(ordered(subscription)) == 1  # the sweeper itself calls no peer
    tick(wire, subscription)
    assert ordered(subscription) == delivered(1, 2)
    assert subscription.placements.first().order.options["period"] == "2024-02-01/2024-02-29"


def test_it_waits_for_a_node_that_is_down_and_for_a_listing_that_is_gone(wire, share, provider):
    shop, subscription = share()
    publish(shop, 2)
    wire.faults = {"quotes": "lose request"}
    tick(wire, subscription)
    assert state(subscription) == "refused"
    wire.faults = {}
    availability.pause(provider, shop)
    tick(wire, subscription)
    services.end_those_of_withdrawn()
    assert state(subscription) == "off_sale"
    availability.resume(provider, shop)
    tick(wire, subscription)
    assert (state(subscription), ordered(subscription)) == ("active", delivered(1, 2))


def test_the_owner_approves_each_order_and_is_not_asked_again_after_a_rejection(wire, share, provider, buyer):
    shop, subscription = share(approval="manual")
    assert (state(subscription), ordered(subscription)) == ("active", {1: "awaiting_approval"})
    orders.reject(provider, shop.orders.get(), "Not for you.")
    wire.follow()
    tick(wire, subscription)
    assert (state(subscription), shop.orders.count()) == ("lost_order", 1)
    assert "Not for you." in subscription.message
    services.resume(buyer, subscription)
    orders.approve(provider, shop.orders.get(status="awaiting_approval"))
    tick(wire, subscription)
    assert ordered(subscription) == delivered(1)
