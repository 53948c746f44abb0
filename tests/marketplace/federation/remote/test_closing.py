"""An operator pays an owner exactly what its buyer paid, however an order ends and whichever node is down."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from marketplace.billing import services as billing
from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets import raw
from marketplace.federation.joint import services as joint
from marketplace.federation.joint.owner import close_abandoned
from marketplace.federation.remote import owner
from marketplace.federation.remote.credit import credit_of
from marketplace.federation.remote.models import Offer, Sent
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Ledger
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, problem
from tests.marketplace.federation.remote.test_orders import PRICE, assert_books_agree, charges, order, spent
from tests.support import factories

DEAD = dict.fromkeys(("orders", "orders/cancel", "orders/close", "orders/file"), "lose request")
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def wait(time):
    Order.objects.update(**{name: F(name) - time for name in ("created_at", "expires_at", "asked_at")})
    Sent.objects.update(cancel_by=F("cancel_by") - time)


def status(wire, placed):
    wire.follow()
    placed.refresh_from_db()
    return placed.status


def place_jointly(buyer, *datasets):
    request = OrderRequest(datasets=[each.pk for each in datasets], product="clusters", epsilon=1, options={"k": 2})
    return orders.place(buyer, request)


@pytest.mark.parametrize(
    ("approval", "faults", "days", "ending"),
    [("automatic", DEAD, 1, "expired"), ("automatic", {}, 1, "failed"), ("manual", {}, 7, "expired")],
)
def test_a_dead_owner_holds_credits_only_until_a_deadline(wire, buyer, approval, faults, days, ending):
    _, listing = wire.share(approval=approval)
    wire.faults = faults
    placed = order(buyer, listing)
    wire.faults = DEAD
    wait(days * DAY - 10 * MINUTE)
    assert status(wire, placed) in Order.OPEN
    wait(10 * MINUTE)
    assert (status(wire, placed), spent(buyer)) == (ending, 0)
    wire.faults = {}
    wire.follow()
    assert not Ledger.objects.exclude(held_units=0)
    assert_books_agree(wire, lines=0)


def test_an_owner_that_answers_cannot_put_the_deadline_off(wire, provider, buyer):
    dataset, listing = wire.share(provider, approval="manual")
    never_approved, never_run = order(buyer, listing, 0.1), order(buyer, listing, 0.1)
    orders.approve(provider, wire.at_owner(never_run))
    for _ in range(7):
        dataset.orders.update(expires_at=timezone.now() + 30 * DAY)
        wire.follow()
        wait(DAY)
    assert (status(wire, never_approved), status(wire, never_run), spent(buyer)) == ("expired", "failed", 0)


def test_an_outage_of_the_buyers_node_loses_no_release(wire, buyer):
    placed = order(buyer, wire.share()[1])
    factories.run_jobs()
    wait(30 * DAY)
    assert status(wire, placed) == "delivered"
    assert_books_agree(wire, lines=1)


@pytest.mark.parametrize("lost", ["lose request", "lose answer"])
def test_no_one_pays_for_a_release_that_its_buyer_never_got(wire, provider, buyer, lost):
    dataset, listing = wire.share(provider)
    wire.faults = {"orders/file": lost, "orders/close": "lose request"}
    placed = wire.settle(order(buyer, listing))
    wait(DAY)
    assert (status(wire, placed), placed.reason) == ("failed", "Owner did not deliver it in time.")
    wire.read_offers()
    resale = OrderRequest(release=Offer.objects.get().pk)
    with pytest.raises(Conflict, match="still being closed"):
        orders.place(buyer, resale)
    wire.faults = {}
    wire.follow()
    owner.close(wire.home, placed.pk, is_paid=True)  # the first word stands
    assert (spent(buyer), billing.earnings(dataset.provider), credit_of(wire.home).unpaid) == (0, 0, PRICE)
    with pytest.raises(NotFound):
        owner.bought_file(wire.home, placed.pk, "release.json")
    assert_books_agree(wire, lines=0)

    assert wire.settle(orders.place(buyer, resale)).status == "delivered"  # the budget was not spent in vain
    assert (spent(buyer), billing.earnings(dataset.provider), charges(dataset)) == (PRICE, PRICE, 1)


def test_a_peer_cannot_take_back_that_it_paid(wire, buyer):
    placed = wire.settle(order(buyer, wire.share()[1]))
    assert owner.close(wire.home, placed.pk, is_paid=False).is_owed
    assert_books_agree(wire, lines=1)


def test_a_cancellation_that_no_owner_answers_takes_effect_in_ten_minutes(wire, buyer):
    placed = order(buyer, wire.share()[1])
    wire.faults = DEAD
    for _ in range(2):  # asking again does not start the wait again
        assert "within ten minutes" in problem(Api(buyer).post(f"orders/{placed.pk}/cancel/"), 503)["detail"]
        assert status(wire, placed) == "queued"
        wait(5 * MINUTE)
    assert (status(wire, placed), spent(buyer)) == ("cancelled", 0)
    wire.faults = {}
    wire.follow()
    assert_books_agree(wire, lines=0)


def test_a_cancellation_is_dropped_once_the_owner_says_that_it_has_begun(wire, buyer):
    placed = order(buyer, wire.share()[1])
    factories.run_jobs()
    with pytest.raises(Conflict):
        orders.cancel(buyer, placed)
    wire.faults = DEAD
    wait(60 * MINUTE)
    assert status(wire, placed) == "running"


def test_after_a_silence_an_owner_spends_no_budget_until_it_is_asked_again(wire, buyer):
    dataset, listing = wire.share()
    placed = order(buyer, listing)
    wait(6 * MINUTE)
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        factories.run_once(Job.objects.get())
    assert (wire.at_owner(placed).status, charges(dataset)) == ("queued", 0)
    wire.follow()
    assert wire.settle(placed).status == "delivered"


def test_an_owner_frees_the_budget_of_an_order_that_is_not_asked_for_in_a_day(wire, buyer):
    placed = order(buyer, wire.share()[1])
    owner.expire_forsaken(wire.home)
    assert wire.at_owner(placed).is_open
    wait(DAY)
    owner.expire_forsaken(wire.home)
    assert wire.at_owner(placed).status == "expired"
    assert not Ledger.objects.exclude(held_units=0)


def test_a_joint_order_that_an_owner_breaks_pays_no_owner_here_or_at_a_peer(wire, buyer, monkeypatch):
    (theirs, listing), ours, breaker, mapper = wire.share(), factories.dataset(), factories.dataset(), raw.mapper

    def breaks_at_the_second_step(schema, partitions, job, charge):
        if charge.ledger == breaker.ledger and charge.answers.exists():
            raise InputError("Broken on purpose.")
        return mapper(schema, partitions, job, charge)

    monkeypatch.setattr(raw, "mapper", breaks_at_the_second_step)
    assert wire.settle(place_jointly(buyer, listing, ours, breaker)).status == "failed"
    assert [(charges(each), billing.earnings(each.provider)) for each in (theirs, ours, breaker)] == [(1, 0)] * 3
    assert (spent(buyer), credit_of(wire.home).unpaid) == (0, PRICE)
    assert_books_agree(wire, lines=0)


def test_a_part_is_paid_even_if_its_owner_hears_of_the_release_days_later(wire, buyer):
    theirs, listing = wire.share()
    wire.faults = {"orders/close": "lose request"}
    assert wire.settle(place_jointly(buyer, listing, factories.dataset())).status == "delivered"
    wait(3 * DAY)
    close_abandoned()
    assert (billing.earnings(theirs.provider), credit_of(wire.home).open_orders, verify()) == (0, PRICE, [])
    wire.faults = {}
    wire.follow()
    assert (spent(buyer), billing.earnings(theirs.provider)) == (2 * PRICE, PRICE)
    assert_books_agree(wire, lines=1)


@pytest.mark.parametrize("ending", ["cancelled", "expired"])
def test_a_dead_owner_holds_no_part_beyond_its_joint_order(wire, buyer, ending):
    placed = place_jointly(buyer, wire.share(approval="manual")[1], factories.dataset())
    wire.faults = DEAD
    if ending == "cancelled":
        orders.cancel(buyer, placed)
    wait(7 * DAY)
    orders.expire_overdue()
    joint.follow_all()
    assert (status(wire, placed), spent(buyer)) == (ending, 0)
    wire.faults = {}
    wire.follow()
    assert_books_agree(wire, lines=0)
