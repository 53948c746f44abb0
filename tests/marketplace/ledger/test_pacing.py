"""A budget that must last for a number of versions."""

import random
from contextlib import suppress
from decimal import Decimal
from itertools import count

import pytest
from django.db import transaction

from marketplace.accounts.models import Event
from marketplace.care import availability, cap_changes
from marketplace.core.errors import BudgetExceeded, Conflict
from marketplace.datasets import pacing, services, versions
from marketplace.datasets.queries import budget_for
from marketplace.federation.peers.copies import Copy
from marketplace.federation.peers.listings import Listing
from marketplace.ledger import allowances, caps
from marketplace.ledger.models import Ledger
from marketplace.operations import restoring
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories as make

_seeds = count(1)


def append(provider, dataset):
    upload = services.add_version(provider, dataset, make.csv_file(seed=next(_seeds)), "append", accept=True)
    make.run_jobs()
    dataset.refresh_from_db()
    upload.refresh_from_db()
    return upload


def ask(buyer, dataset, epsilon, **given):
    """At the full charge."""
    return make.order(buyer, dataset, epsilon, product="statistics", fresh=True, **given)


def take_all(buyer, dataset, **given):
    """As an early buyer would who wants everything."""
    with suppress(BudgetExceeded):
        while True:
            try:
                ask(buyer, dataset, 1000, **given)
            except BudgetExceeded as refusal:
                ask(buyer, dataset, refusal.largest_epsilon or 1000, **given)


def largest(dataset):
    dataset.refresh_from_db()
    return budget_for(dataset).largest_order_epsilon


@pytest.fixture
def feed(provider):
    return make.dataset(provider, versions=4, max_order_epsilon=4, buyer_share=1)


def play_against_greed(provider, delta):
    """Each version's subscriber comes last but for orders of that same version."""
    draw, greedy, subscriber = random.Random(1), make.buyer(), make.buyer()
    dataset = make.dataset(provider, delta=delta, max_order_epsilon=4, buyer_share=1)
    other = make.dataset(provider, make.csv_file(seed=99), ledger=dataset.ledger_id, buyer_share=1)
    planned = pacing.set_pace(provider, dataset, 4).epsilon
    for number in range(1, 5):
        take_all(greedy, other)
        if number > 1:
            take_all(greedy, dataset, version=draw.randrange(1, number))
        orders.cancel(greedy, ask(greedy, dataset, planned))
        take_all(greedy, other)
        ask(subscriber, dataset, planned)
        take_all(greedy, dataset)
        append(provider, dataset)
    return dataset


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_each_version_has_its_epsilon_whatever_other_buyers_did(provider, delta):
    dataset = play_against_greed(provider, delta)
    assert (dataset.pace, dataset.ledger.reserved_units, verify()) == (None, 0, [])
    assert "beyond those that the budget was paced for" in dataset.uploads.first().notes[-1]


def test_without_the_guard_of_allowances_other_orders_take_the_newest_versions(provider, monkeypatch):
    monkeypatch.setattr(allowances, "current", lambda ledger: [])
    with pytest.raises(BudgetExceeded):
        play_against_greed(provider, 0)


def test_the_plan_has_two_digits_and_what_a_version_leaves_carries_over(provider):
    dataset = make.dataset(provider, delta=0, versions=6, max_order_epsilon=4, buyer_share=1)
    left = Decimal(4) - budget_for(dataset).epsilon_spent
    assert dataset.pace.epsilon == Decimal(int(left / 6 * 100)) / 100
    before = largest(dataset)
    append(provider, dataset)
    assert (largest(dataset), dataset.pace.versions) == (before + dataset.pace.epsilon, 5)


def test_only_new_rows_free_an_allowance(provider, buyer, feed):
    append(provider, feed)
    ask(buyer, feed, 1)
    before = feed.pace, largest(feed)
    versions.widen(provider, feed, {"age": {"maximum": 99}})
    make.run_jobs()
    assert (largest(feed), feed.pace, feed.latest.number) == (before[1], before[0], 3)
    versions.set_on_sale(provider, feed, 3, False)
    versions.set_on_sale(provider, feed, 3, True)
    assert (largest(feed), feed.pace) == (before[1], before[0])


def test_a_lone_subscriber_passes_the_buyers_share_by_one_order_a_version(provider, buyer):
    dataset = make.dataset(provider, versions=3, buyer_share="0.01")
    assert dataset.pace.order_epsilon == 1 < dataset.pace.epsilon
    for _ in range(3):
        ask(buyer, dataset, 1)
        with pytest.raises(BudgetExceeded, match="buyer_share"):
            ask(buyer, dataset, "0.1")
        append(provider, dataset)


def test_a_single_order_of_an_earlier_version_keeps_to_the_share(provider, buyer):
    dataset = make.dataset(provider, versions=3, buyer_share="0.01")
    append(provider, dataset)
    with pytest.raises(BudgetExceeded, match="buyer_share"):
        ask(buyer, dataset, 1, version=1)


def test_a_feed_whose_month_is_spent_can_still_be_found_and_subscribed_to(provider, buyer, feed):
    take_all(buyer, feed)
    assert [each["id"] for each in Api(buyer).rows("datasets/?has_budget=true")] == [str(feed.pk)]
    assert url("buy", feed.pk, "clusters") in signed_in(buyer).get(url("listing", feed.pk)).text
    assert url("subscribe", feed.pk, "clusters") in signed_in(buyer).get(url("buy", feed.pk, "clusters")).text


def test_planning_again_counts_what_the_newest_version_has_had(provider, buyer, feed):
    before = feed.pace
    ask(buyer, feed, before.epsilon)
    assert pacing.set_pace(provider, feed, 4) == before


def test_a_share_held_back_by_hand_stands_beside_the_plan(provider, admin):
    dataset = make.dataset(provider, delta=0)
    caps.hold_back(provider, dataset.ledger, "0.5")
    pace = pacing.set_pace(provider, dataset, 4)
    assert pace.epsilon < Decimal("0.5")
    with pytest.raises(Conflict, match="neither spent, held by orders nor paced"):
        caps.hold_back(provider, dataset.ledger, "0.6")
    caps.consent(admin, cap_changes.change_cap(provider, dataset.ledger, 8))
    dataset.refresh_from_db()
    assert dataset.pace == pace
    pacing.clear(provider, dataset)
    assert (budget_for(dataset).share_reserved, verify()) == (0.5, [])


def test_two_data_sets_of_one_ledger_each_keep_their_plan(provider, buyer, feed):
    more = {"file": make.csv_file(seed=99), "ledger": feed.ledger_id, "buyer_share": 1}
    caps.hold_back(provider, feed.ledger, round(allowances.open_units(feed.ledger) / feed.ledger.cap_units - 1e-6, 6))
    with pytest.raises(BudgetExceeded, match="paced for another data set"):
        make.dataset(provider, **more)
    caps.hold_back(provider, feed.ledger, 0)
    pacing.set_pace(provider, feed, 4, "0.5")
    second = make.dataset(provider, versions=2, **more)
    take_all(buyer, second)
    ask(buyer, feed, "0.5")
    availability.withdraw(provider, second)
    feed.refresh_from_db()
    assert (feed.ledger.paced_units, verify()) == (feed.allowance.later_units, [])


def test_a_lower_cap_shrinks_the_plan_as_foreseen_and_each_version_still_fits(provider, buyer, feed):
    before, foreseen = feed.pace.epsilon, cap_changes.foresee(feed.ledger, Decimal(2))
    asked = signed_in(provider).post(url("cap", feed.ledger_id), {"epsilon_cap": 2}).text
    cap_changes.change_cap(provider, feed.ledger, 2)
    feed.refresh_from_db()
    lower = feed.pace.epsilon
    assert [*foreseen.slowed.values()] == [lower]
    assert lower < before
    assert f"will have ε&nbsp;{lower.normalize()}, in place of {before.normalize()}" in asked
    for _ in range(4):
        ask(buyer, feed, lower)
        append(provider, feed)
    assert verify() == []


def test_charges_that_a_restore_lost_shrink_the_plan(provider, buyer, feed):
    before = feed.pace.epsilon
    feed.ledger.spent_units += 2 * feed.allowance.units
    feed.ledger.save()
    caps.restore(feed.ledger, [])
    feed.refresh_from_db()
    assert feed.pace.epsilon < before
    ask(buyer, feed, feed.pace.epsilon)
    assert Event.objects.filter(action__startswith="lowered each version's ε").count() == 1


@pytest.mark.parametrize("was_open", [False, True])
def test_a_restore_keeps_a_plan_that_still_fits(buyer, feed, was_open):
    before = feed.pace
    order = ask(buyer, feed, before.epsilon) if was_open else None
    with transaction.atomic():
        make.finished(order or ask(buyer, feed, before.epsilon))
        restoring.complete_receipts()
        transaction.set_rollback(True)
    assert restoring.recharge()
    feed.refresh_from_db()
    assert (feed.pace, feed.ledger.held_units) == (before, 0)
    assert largest(feed) < before.epsilon


def test_verify_finds_a_plan_that_is_not_held_back(feed):
    Ledger.objects.update(reserved_units=0)
    assert "less than its later versions need" in "".join(verify())
    Ledger.objects.update(paced_units=0)
    assert "does not match its allowances" in "".join(verify())


def test_a_plan_is_previewed_set_read_and_cleared_over_rest(provider, buyer):
    dataset, seller, customer = make.dataset(provider), Api(provider), Api(buyer)
    path, before = f"datasets/{dataset.pk}/pace/", everything_stored()[0]["Ledger"]
    plan = seller.read(f"{path}preview/?versions=18")
    assert plan == {"versions": 18, "later_versions": 17, "epsilon": 0.86, "order_epsilon": 0.86}
    assert (everything_stored()[0]["Ledger"], customer.get(path).status_code) == (before, 404)
    assert ok(seller.call("PUT", path, {"versions": 18})) == customer.read(path) == plan
    for shown in (customer.read(f"datasets/{dataset.pk}/{part}") for part in ("", "budget/")):
        assert shown["pace"] == plan
    ok(customer.order(dataset, epsilon=0.86), 201)
    quote = ok(customer.order(dataset, "quotes/", product="statistics"))
    assert (quote["pace"], quote["limit"]) == (plan, "pace")
    assert "paced budget" in problem(customer.order(dataset, product="statistics"), 409)["detail"]
    assert seller.call("DELETE", path).status_code == 204
    ok(customer.order(dataset, product="statistics"), 201)
    told = Event.objects.filter(action__contains="pac").order_by("created_at").values_list("action", flat=True)
    assert list(told) == ["paced a budget for 18 versions at ε 0.86 each", "stopped pacing a budget"]


@pytest.mark.parametrize(
    ("plan", "status", "cause"),
    [
        ({"versions": 0}, 400, "from 1 to 10,000"),
        ({"versions": 1.5}, 400, "integer"),
        ({"versions": 3, "epsilon": "much"}, 400, "epsilon must be a number"),
        ({"versions": 5000}, 409, "5,000 versions at ε = 0.001 each, which is the smallest order"),
        ({"versions": 12, "epsilon": 1}, 409, "Plan at most 3 versions, choose ε = 0.3"),
        ({"versions": 2, "epsilon": 5}, 409, "Choose ε = 1.9 or less"),
    ],
)
def test_a_horizon_that_cannot_be_served_is_refused_with_the_cause(provider, plan, status, cause):
    dataset = make.dataset(provider, delta=0)
    assert cause in problem(Api(provider).call("PUT", f"datasets/{dataset.pk}/pace/", plan), status)["detail"]
    assert not Ledger.objects.get().is_paced


def test_an_upload_is_refused_at_once_or_says_that_its_listing_left_too_little(provider):
    seller = Api(provider)
    assert "cannot last" in problem(seller.upload(delta=0, versions=5000), 409)["detail"]
    assert not Ledger.objects.exists()
    made = ok(seller.upload(delta=0, versions=4000), 201)
    make.run_jobs()
    listed = seller.read(f"datasets/{made['id']}/")
    assert (listed["status"], listed["pace"]) == ("listed", None)
    assert "The budget is not paced. The budget cannot last 4,000" in listed["notes"][-1]


def test_the_provider_confirms_the_figure_and_buyers_see_the_plan(provider, buyer):
    dataset, seller = make.dataset(provider), signed_in(provider)
    assert "<dd>ε 0.86</dd>" in seller.get(url("pace", dataset.pk), {"versions": 18}).text
    assert "cannot last 18" in seller.post(url("pace", dataset.pk), {"versions": 18, "epsilon": 1}).text
    assert seller.post(url("pace", dataset.pk), {"versions": 18, "epsilon": "0.86"}).status_code == 302
    assert "After it, 16 more can have the same" in seller.get(url("version", dataset.pk)).text
    for page in (url("listing", dataset.pk), url("buy", dataset.pk, "statistics")):
        shown = signed_in(buyer).get(page).text
        assert "17 more versions are planned, and each will have room for an order of ε&nbsp;0.86" in shown
        assert "what this version can still have" in shown
    seller.post(url("stop-pacing", dataset.pk))
    assert not Ledger.objects.get().is_paced


def test_a_peers_copy_follows_the_plan(provider, feed, wire):
    for versions_left in (4, 3, None):
        if versions_left:
            pacing.set_pace(provider, feed, versions_left)
        else:
            pacing.clear(provider, feed)
        Copy.read(Listing.of(feed).model_dump_json(), {}).store(wire.owner)
        copy = type(feed).objects.get(remote_id=feed.pk)
        assert (copy.pace, largest(copy), verify()) == (feed.pace, largest(feed), [])
