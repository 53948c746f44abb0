"""A peer's credit limit, and the settlements that free it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.db import connection

from marketplace.accounts.models import Event
from marketplace.core.errors import Conflict
from marketplace.federation.peers import services
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import credit, owner, settlements, statements
from marketplace.federation.remote.models import Settlement
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.federation.remote.test_orders import PRICE, order, spent
from tests.marketplace.portal.pages import as_shown, signed_in, url

PAID = {"payer": "peer", "amount": "110", "reference": "Wire 1"}


@pytest.fixture
def sold(wire, buyer):
    """A listing of which Home has bought one release."""
    _, listing = wire.share()
    wire.settle(order(buyer, listing))
    return listing


def test_a_peer_has_a_limit_from_the_start_and_an_admin_changes_it(wire, admin):
    api, pages, path = Api(admin), signed_in(admin), f"peers/{wire.home.pk}/"
    assert api.read(path)["credit_limit"] == "5000.00"
    assert ok(api.call("PATCH", path, {"credit_limit": 0}))["credit_limit"] == "0.00"
    assert Event.objects.get(action="changed a peer").reason == "Credit limit from 5,000 to 0."
    for bad in (-1, "none", 0.001):
        assert problem(api.call("PATCH", path, {"credit_limit": bad}), 400)["field"] == "credit_limit"
    shown = as_shown(pages.get(url("peer", wire.home.pk)).context["form"])
    assert (
        "of&nbsp;250.50" in pages.post(url("peer", wire.home.pk), shown | {"credit_limit": "250.5"}, follow=True).text
    )


def test_debts_and_open_orders_count_and_a_settlement_frees_credit(wire, sold, buyer, admin):
    services.change(admin, wire.home, credit_limit=PRICE + 30)
    waiting = order(buyer, sold, 0.1)
    for path in ("quotes/", "orders/"):
        detail = problem(Api(buyer).order(sold, path, epsilon=0.1), 409)["detail"]
        assert "credit limit of 140.00 credits. 10.00 are left, and this costs 20.00" in detail
    orders.cancel(buyer, waiting)
    order(buyer, sold, 0.1)
    settlements.record(admin, wire.home, "peer", 10, "Wire 1")
    order(buyer, sold, 0.1)
    assert credit.credit_of(wire.home).left == 0


def test_an_order_that_passes_the_limit_after_its_quote_is_rejected_at_no_cost(wire, buyer, admin):
    dataset, listing = wire.share()
    wire.faults = {"orders": "lose request"}
    placed = order(buyer, listing)
    wire.faults = {}
    services.change(admin, wire.home, credit_limit=PRICE - 1)
    assert (wire.settle(placed).status, spent(buyer), dataset.orders.count()) == ("rejected", 0, 0)
    assert "credit limit of 109.00" in placed.reason
    assert verify() == []


def at_once(act, times=4):
    start = threading.Barrier(times, timeout=60)

    def race(number):
        start.wait()
        with suppress(Conflict):
            act(number)
        connection.close()

    with ThreadPoolExecutor(times) as pool:
        list(pool.map(race, range(times)))


def race_for_credit(wire, buyer, admin):
    """Four orders on four ledgers, of which the limit has room for one."""
    wire.faults, placements = {"orders": "lose request"}, []
    for _ in range(4):
        order(buyer, wire.share()[1])
        placement = wire.sent[-1][1]
        placements.append(
            placement.model_copy(update={"wanted": placement.wanted.model_copy(update={"buyer": uuid4()})})
        )
    services.change(admin, wire.home, credit_limit=PRICE + 1)

    def held():
        at_once(lambda number: owner.receive(Peer.objects.get(pk=wire.home.pk), placements[number]))
        return credit.credit_of(wire.home).open_orders

    return held


@pytest.mark.django_db(transaction=True)
def test_racing_orders_never_pass_the_limit(wire, buyer, admin):
    assert race_for_credit(wire, buyer, admin)() == PRICE


@pytest.mark.django_db(transaction=True)
def test_without_the_lock_racing_orders_pass_the_limit(wire, buyer, admin, monkeypatch):
    all_have_checked, require_room = threading.Barrier(4, timeout=60), credit.require_room

    def check_then_wait(*given):
        require_room(*given)
        all_have_checked.wait()

    held_in_a_race = race_for_credit(wire, buyer, admin)
    monkeypatch.setattr(credit, "require_room", check_then_wait)
    monkeypatch.setattr(owner, "lock_peer", lambda peer: None)
    monkeypatch.setattr(owner, "transaction", SimpleNamespace(atomic=nullcontext))  # SQLite's own lock
    assert held_in_a_race() > PRICE


def test_a_statement_says_who_owes_whom_until_each_side_records_the_settlement(wire, sold, admin):
    api = Api(admin)
    for peer, debtor, summary in [
        (wire.home, "peer", "Home owes this node 110.00 credits."),
        (wire.owner, "this_node", "This node owes Owner 110.00 credits."),
    ]:
        path = f"peers/{peer.pk}/statement/"
        before = api.read(path)
        assert (before["debtor"], before["summary"]) == (debtor, summary)
        assert before["credit"]["left"] == ("4890.00" if debtor == "peer" else "5000.00")
        assert summary in signed_in(admin).get(url("statement", peer.pk)).text
        made = ok(api.post(f"{path}settlements/", PAID | {"payer": debtor}), 201)
        assert api.rows(f"{path}settlements/") == [made]
        after = api.read(path)
        assert (after["debtor"], after["balance"], after["credit"]["left"]) == (None, "0.00", "5000.00")
    assert api.read(path)["matches"]
    line = Event.objects.get(action="recorded a settlement of 110.00 credits from a peer")
    assert (line.by, line.subject_name, line.reason, verify()) == (admin, "Home", "Wire 1", [])


def test_a_settlement_that_is_sent_twice_is_recorded_once(wire, sold, admin):
    api, path, part = Api(admin), f"peers/{wire.home.pk}/statement/settlements/", PAID | {"amount": 10}
    first, again = (
        api.client.post(f"/api/v1/{path}", part, "application/json", headers={"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert ok(first, 201) == ok(again, 201)
    assert "already recorded" in problem(api.post(path, part), 409)["detail"]
    pages, page = signed_in(admin), url("statement", wire.home.pk)
    form = as_shown(pages.get(page).context["form"]) | {"reference": "Wire 2", "csrfmiddlewaretoken": "one showing"}
    assert "Neither node owes the other." in pages.post(page, form, follow=True).text
    assert "already sent" in pages.post(page, form, follow=True).text
    assert Settlement.objects.count() == 2


def test_a_settlement_cannot_exceed_the_debt_and_a_mistake_can_be_undone(wire, sold, admin, buyer):
    api, path = Api(admin), f"peers/{wire.home.pk}/statement/settlements/"
    assert "Home has 110.00 credits" in problem(api.post(path, PAID | {"amount": 1100}), 409)["detail"]
    assert "Check who paid" in problem(api.post(path, PAID | {"payer": "this_node"}), 409)["detail"]
    for field, bad in [("amount", 0), ("payer", "both"), ("reference", " "), ("reference", "x" * 101)]:
        assert problem(api.post(path, PAID | {field: bad}), 400)["field"] == field
    problem(Api(buyer).post(path, PAID), 403)
    ok(api.post(path, PAID), 201)
    ok(api.post(path, PAID | {"payer": "this_node", "reference": "Wire 1 bounced"}), 201)
    assert (statements.balance(wire.home), verify()) == (PRICE, [])


@pytest.mark.django_db(transaction=True)
def test_racing_settlements_never_pass_the_debt(wire, sold, admin):
    at_once(lambda number: settlements.record(admin, Peer.objects.get(pk=wire.home.pk), "peer", PRICE, str(number)))
    assert statements.balance(wire.home) == 0


def test_verify_finds_a_settlement_that_slipped_past_the_guard(wire, sold, admin):
    for _ in range(2):
        Settlement.objects.create(peer=wire.home, payer="peer", cents=11_000, reference="Wire 1", by=admin)
    assert verify() == [
        "Statement with Home: peer has settled 11000 cents more than all its lines come to.",
        "Statement with Home: the settlement 'Wire 1' is recorded 2 times.",
    ]
