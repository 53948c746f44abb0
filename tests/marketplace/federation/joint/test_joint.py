"""Joint orders of data sets on one node. They go through the same owner's code as a peer's."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from marketplace.billing import services as billing
from marketplace.core.errors import Conflict
from marketplace.datasets import raw
from marketplace.federation.joint import asking, coordinating, owner, services
from marketplace.federation.joint.models import PendingStep
from marketplace.federation.peers.refusals import PeerUnreachable
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Answer, Entry, Ledger
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order
from mechanisms.errors import InputError
from mechanisms.joint.steps import Step
from mechanisms.privacy.queries import HeadCount
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import call_records, factories

PRICE, CREDITS = 110, 10_000


def wanted(datasets, **given):
    return {"datasets": [str(each.pk) for each in datasets], "product": "clusters", "epsilon": 1} | given


def place(buyer, datasets, **given):
    return Order.objects.get(pk=ok(Api(buyer).post("orders/", wanted(datasets, **given)), 201)["id"])


def provider_of(dataset):
    return dataset.uploads.get().by


def charges(dataset):
    return dataset.ledger.entries.filter(kind=Entry.Kind.CHARGE).exclude(buyer=None).count()


def assert_nothing_spent(buyer, datasets):
    assert billing.wallet_of(buyer.organisation).available == CREDITS
    assert not any(map(charges, datasets))
    assert not Ledger.objects.exclude(held_units=0)
    assert verify() == []


def head_count(part, number=0, share=0.6):
    return Step(number=number, queries=[HeadCount().to_json()], units=[int(part.budget_hold.units * share)])


def answered(part, step):
    assert owner.ask(part, step) is None
    factories.run_jobs()
    return owner.ask(part, step)


@pytest.fixture
def pair(db):
    return [factories.dataset(title="North"), factories.dataset(title="South <b>", licence="Research only.")]


@pytest.fixture
def part(buyer):
    """Held and approved, in an order that waits for another provider."""
    return services.parts_of(place(buyer, [factories.dataset(), factories.dataset(approval="manual")]))[0]


@pytest.mark.slow
def test_a_joint_table_is_paid_to_each_owner_and_is_the_buyers_alone(buyer, pair):
    api, table = Api(buyer), {"product": "synthetic-table", "options": {"rows": 50}}
    quote = ok(api.post("quotes/", wanted(pair, **table)))
    assert (quote["kind"], quote["price"], len(quote["datasets"])) == ("joint", "220.00", 2)
    assert "Research only." in quote["licence"]
    order = factories.finished(place(buyer, pair, **table))
    assert [row["status"] for row in api.rows("orders/")] == ["delivered"]
    assert [(charges(each), billing.earnings(each.provider)) for each in pair] == [(1, PRICE)] * 2
    assert billing.wallet_of(buyer.organisation).available == CREDITS - 2 * PRICE
    assert [row["kind"] for row in Api(provider_of(pair[0])).rows("orders/")] == ["part"]
    joint = api.read(f"releases/{order.release_id}/")["joint"]
    assert [(each["title"], each["epsilon"]) for each in joint["datasets"]] == [("North", 1), ("South <b>", 1)]
    assert 1.4 < joint["composed"][0]["epsilon"] < 1.5
    for page in (url("release", order.release_id), url("order", order.pk)):
        assert "South &lt;b&gt;" in signed_in(buyer).get(page).text

    problem(Api(factories.buyer()).post("orders/", {"release": str(order.release_id)}), 400)
    problem(Api(provider_of(pair[0])).get(f"releases/{order.release_id}/fidelity/"), 404)

    tree = {"from_release": str(order.release_id), "product": "decision-tree", "options": {"label": "plan", "depth": 2}}
    derived = factories.finished(Order.objects.get(pk=ok(api.post("orders/", tree), 201)["id"]))
    assert derived.licence == order.licence
    assert api.read(f"releases/{derived.release_id}/")["joint"] == joint
    assert "dataset" not in derived.release.manifest
    assert verify() == []


def test_mobility_data_sets_can_be_joined(buyer):
    both = [
        factories.dataset(None, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers())
        for _ in range(2)
    ]
    order = factories.finished(place(buyer, both, product="synthetic-mobility", options={"people": 5, "days": 1}))
    assert signed_in(buyer).get(url("release", order.release_id)).status_code == 200


def test_data_sets_on_one_ledger_each_pay(buyer, provider):
    first = factories.dataset(provider)
    order = factories.finished(place(buyer, [first, factories.dataset(provider, ledger=first.ledger_id)]))
    assert (order.status, charges(first), verify()) == ("delivered", 2, [])


def test_a_refused_joint_order_names_the_cause_and_holds_nothing(buyer, pair):
    older = json.loads(json.dumps(factories.SCHEMA).replace("90", "99"))
    others = [factories.dataset(**given) for given in ({"schema": older}, {"delta": 0}, {"max_order_epsilon": 0.5})]
    api, poor = Api(buyer), Api(factories.buyer(PRICE))
    before = everything_stored()
    for body, status, cause in [
        (wanted(pair[:1]), 400, "2 to 16"),
        (wanted(pair * 9), 400, "2 to 16"),
        (wanted(pair + pair[:1]), 400, "twice"),
        (wanted(pair, dataset=str(pair[0].pk)), 400, "takes no dataset"),
        (wanted(pair, product="decision-tree", options={"label": "plan"}), 400, "cannot be made from several"),
        (wanted([pair[0], others[0]]), 400, 'column "age"'),
        (wanted([pair[0], others[1]]), 400, "currency"),
        (wanted([pair[0], others[2]]), 409, '"Customers": ε = 1'),
    ]:
        assert cause in problem(api.post("orders/", body), status)["detail"]
    assert "220.00" in problem(poor.post("orders/", wanted(pair)), 402)["detail"]
    assert {**everything_stored()[0], "Token": 0} == {**before[0], "Token": 0}


@pytest.mark.parametrize("ending", ["rejected", "cancelled", "expired"])
def test_nothing_is_spent_until_every_provider_has_approved(buyer, part, ending):
    order = factories.finished(part.joint)
    waiting = services.parts_of(order)[1]
    assert order.status == "awaiting_approval"
    if ending == "rejected":
        orders.reject(provider_of(waiting.dataset), waiting, "Not for this.")
    elif ending == "cancelled":
        orders.cancel(buyer, order)
    else:
        Order.objects.filter(pk=waiting.pk).update(expires_at=timezone.now())
        orders.expire_overdue()
    services.follow_all()
    assert factories.finished(order).status == ending
    assert ("Not for this." in order.reason) == (ending == "rejected")
    assert_nothing_spent(buyer, [part.dataset, waiting.dataset])


def test_the_last_approval_starts_the_order(part):
    waiting = services.parts_of(part.joint)[1]
    orders.approve(provider_of(waiting.dataset), waiting)
    services.follow_all()
    assert factories.finished(part.joint).status == "delivered"


def test_a_cap_lowered_under_one_part_costs_the_other_owners_nothing(buyer, pair):
    order = place(buyer, pair)
    ok(Api(provider_of(pair[1])).post(f"ledgers/{pair[1].ledger_id}/cap/", {"epsilon_cap": 0.5}))
    assert factories.finished(order).status == "rejected"
    assert "lowered" in order.reason
    assert_nothing_spent(buyer, pair)


def test_a_failure_after_answers_left_refunds_the_buyer_and_costs_the_operator_nothing(buyer, pair, monkeypatch):
    mapper = raw.mapper

    def breaks_at_the_second_step(schema, partitions, job, charge):
        if charge.ledger == pair[1].ledger and charge.answers.exists():
            raise InputError("a raw value")
        return mapper(schema, partitions, job, charge)

    monkeypatch.setattr(raw, "mapper", breaks_at_the_second_step)
    order = factories.finished(place(buyer, pair))
    assert (order.status, order.reason) == ("failed", "")
    assert billing.wallet_of(buyer.organisation).available == CREDITS
    assert [(charges(each), billing.earnings(each.provider)) for each in pair] == [(1, 0)] * 2
    services.follow(order)
    assert billing.wallet_of(buyer.organisation).available == CREDITS
    assert signed_in(buyer).get(url("wallet")).status_code == 200
    assert verify() == []


def silence(monkeypatch, name, when=lambda *_, **__: True):
    speak = getattr(asking, name)

    def call(*given, **named):
        if when(*given, **named):
            raise PeerUnreachable("No answer.")
        return speak(*given, **named)

    monkeypatch.setattr(asking, name, call)
    monkeypatch.setattr(asking, "PATIENCE_WITH_SILENCE_SECONDS", 0)


def test_waiting_for_an_owner_uses_no_attempt_and_draws_nothing_again(buyer, pair, monkeypatch):
    order = place(buyer, pair)
    with monkeypatch.context() as patch:
        silence(patch, "ask", lambda part, step: step.number == 1)
        for _ in range(jobs.MAX_ATTEMPTS + 2):
            factories.run_once(Job.objects.get())
    drawn = set(Answer.objects.filter(charge__buyer=buyer.organisation).values_list("pk", "json"))
    assert len(drawn) == 2
    assert factories.finished(order).status == "delivered"
    assert drawn < set(Answer.objects.values_list("pk", "json"))
    assert list(map(charges, pair)) == [1, 1]


def test_an_owner_that_stays_silent_before_the_first_read_costs_nothing(buyer, pair, monkeypatch):
    order = place(buyer, pair)
    silence(monkeypatch, "confirm", lambda part, key: part.dataset == pair[1])
    Job.objects.update(created_at=timezone.now() - services.LONGEST_SILENCE_BEFORE_READS)
    assert factories.finished(order).status == "expired"
    assert_nothing_spent(buyer, pair)


def test_an_owner_that_stays_silent_later_fails_the_order(buyer, pair, monkeypatch):
    order = place(buyer, pair)
    silence(monkeypatch, "ask", lambda part, step: step.number == 1)
    monkeypatch.setattr(coordinating, "LONGEST_RUN", timedelta(0))
    assert factories.finished(order).status == "failed"
    assert (billing.wallet_of(buyer.organisation).available, verify()) == (CREDITS, [])


def test_a_long_stop_of_this_node_fails_no_joint_order(buyer, pair, monkeypatch):
    order = place(buyer, pair)
    with monkeypatch.context() as patch:
        silence(patch, "ask", lambda part, step: step.number == 1)
        factories.run_once(Job.objects.get())
    Order.objects.exclude(expires_at=None).update(expires_at=timezone.now())
    owner.close_abandoned()
    assert factories.finished(order).status == "delivered"


@pytest.mark.parametrize(("number", "first"), [(0, Job.Task.JOIN), (2, Job.Task.JOIN), (2, Job.Task.ANSWER)])
def test_an_order_whose_questions_change_while_a_step_is_pending_is_delivered(buyer, pair, monkeypatch, number, first):
    order, wait = place(buyer, pair, product="clusters"), asking._wait

    def stop_at_the_step(job, seconds):
        if PendingStep.objects.filter(number=number).exists():
            raise jobs.Postponed
        wait(job, seconds)

    with monkeypatch.context() as patch:
        patch.setattr(asking, "_wait", stop_at_the_step)
        factories.run_once(Job.objects.get())
    monkeypatch.setattr("mechanisms.products.clusters.kmeans._HEAD_COUNT_SHARE", 0.03)
    for job in list(Job.objects.filter(task=first)):
        factories.run_once(job)
    assert (factories.finished(order).status, list(map(charges, pair)), verify()) == ("delivered", [1, 1], [])


def test_a_refused_step_changes_nothing(part):
    before = everything_stored()
    unknown = Step(number=0, queries=[{"kind": "rows"}], units=[1])
    for step in (head_count(part, share=1.01), head_count(part, number=1), unknown):
        with pytest.raises((InputError, Conflict)):
            owner.ask(part, step)
    with pytest.raises(Conflict, match="awaiting_approval"):
        owner.ask(services.parts_of(part.joint)[1], head_count(part))
    with pytest.raises(Conflict, match="schema or currency"):
        owner.confirm(part, "another key")
    assert everything_stored() == before


def test_an_owner_charges_then_reads_in_a_worker_and_earns_nothing_before_the_release(part):
    def state():
        journalled = Answer.objects.filter(charge__settles=part.budget_hold).count()
        return charges(part.dataset), journalled, billing.earnings(part.dataset.provider)

    assert owner.ask(part, head_count(part)) is owner.ask(part, head_count(part)) is None
    assert state() == (1, 0, 0)
    factories.run_jobs()
    assert state() == (1, 1, 0)
    assert owner.ask(part, head_count(part)) == owner.ask(part, head_count(part)) is not None
    assert state() == (1, 1, 0)


def test_an_abandoned_part_closes_itself_and_frees_its_price(part):
    answered(part, head_count(part))
    owner.close_abandoned()
    assert factories.finished(part).is_open
    Order.objects.filter(pk=part.pk).update(expires_at=timezone.now())
    owner.close_abandoned()
    with pytest.raises(Conflict, match="failed"):
        owner.ask(factories.finished(part), head_count(part, 1, 0.1))
    assert (billing.earnings(part.dataset.provider), verify()) == (0, [])


@pytest.fixture
def paid_ahead(part):
    answered(part, head_count(part))
    billing.pay(part.money_hold, part.dataset.provider)
    import_module("marketplace.federation.joint.migrations.0003_parts_paid_ahead").mark_as_paid(apps, None)
    assert verify() == []
    return part


def test_a_part_that_was_paid_before_an_upgrade_is_still_refunded_if_its_order_fails(buyer, paid_ahead):
    services.end(paid_ahead.joint, Order.Status.FAILED)
    assert (billing.wallet_of(buyer.organisation).available, verify()) == (CREDITS, [])


def test_a_part_that_was_paid_before_an_upgrade_is_not_paid_again_with_its_release(buyer, paid_ahead):
    kind_of(paid_ahead).deliver(paid_ahead, None)
    assert billing.earnings(paid_ahead.dataset.provider) == paid_ahead.price
    assert billing.wallet_of(buyer.organisation).available == CREDITS - paid_ahead.joint.price


def share_taken_on_in_a_race(part):
    """Four different second steps at once, each of which would fit alone."""
    answered(part, head_count(part, share=0.4))
    start = threading.Barrier(4, timeout=60)

    def race(step):
        own = Order.objects.get(pk=part.pk)
        start.wait()
        with suppress(Conflict):
            owner.ask(own, step)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(race, [head_count(part, 1, 0.5 + racer / 100) for racer in range(4)]))
    taken = sum(sum(json.loads(pending.json)["units"]) for pending in PendingStep.objects.all())
    return 0.4 + taken / part.budget_hold.units


@pytest.mark.django_db(transaction=True)
def test_of_different_steps_at_once_only_one_fits(part):
    assert 0.89 < share_taken_on_in_a_race(part) <= 1


@pytest.mark.django_db(transaction=True)
def test_without_the_lock_racing_steps_pass_the_charge(part, monkeypatch):
    all_have_checked, recall = threading.Barrier(4, timeout=60), owner._recall

    def check_then_wait(hold, step):
        answer = recall(hold, step)
        if step.number:
            all_have_checked.wait()
        return answer

    monkeypatch.setattr(owner, "take_on", owner.take_on.__wrapped__)
    monkeypatch.setattr(Order, "lock", Order.refresh_from_db)
    monkeypatch.setattr(owner, "_recall", check_then_wait)
    assert share_taken_on_in_a_race(part) > 1


def test_the_portal_offers_a_joint_order_from_a_listing_that_can_be_joined(buyer, pair):
    alone, client = factories.dataset(delta=0), signed_in(buyer)
    address = url("join", pair[0].pk, "clusters")
    assert address in client.get(url("listing", pair[0].pk)).text
    assert url("join", alone.pk, "clusters") not in client.get(url("listing", alone.pk)).text
    address += f"?others={pair[1].pk}&epsilon=1&k=2"
    quoted = client.get(address)
    assert "220.00 credits" in quoted.text
    assert str(alone.pk) not in quoted.text
    placed = client.post(address, as_shown(quoted.context["accept"]) | {"accept": "on"}, follow=True)
    assert factories.finished(placed.context["order"]).status == "delivered"


def test_a_buyer_who_provides_the_first_data_set_decides_only_on_its_part(db):
    both = factories.member(provider=True, buyer=True)
    billing.top_up(factories.admin(), both.organisation, CREDITS)
    order = place(both, [factories.dataset(both, approval="manual"), factories.dataset(approval="manual")])
    assert url("approve", order.pk) not in signed_in(both).get(url("order", order.pk)).text
    for decide in (orders.approve, orders.reject):
        with pytest.raises(Conflict, match="their own part"):
            decide(both, order)
    assert factories.finished(order).status == "awaiting_approval"
