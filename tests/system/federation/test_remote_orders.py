"""Node a buys from node b, and either is killed. STOA_TEST_EVERY_KILL=1 gives each step a kill of its own."""

import os
from contextlib import ExitStack
from itertools import count
from uuid import UUID

import pytest

from tests.support.factories import SCHEMA, csv_file
from tests.system.e2e.market import wait_for
from tests.system.federation.links import drop_reply, drop_request

CHARGES = "SELECT count(*) FROM ledger_entry WHERE kind = 'charge'"
PRICE = 11
_marks = count(101)


@pytest.fixture(scope="module")
def listings(_running, tmp_path_factory):
    """The ids at a of two data sets of b, by their approval."""
    file = tmp_path_factory.mktemp("remote") / "customers.csv"
    file.write_bytes(csv_file().read())
    if _running.b.process is None:
        _running.b.start()
    shared = {approval: _running.b.share(file, SCHEMA, approval=approval) for approval in ("automatic", "manual")}
    return {approval: _running.a.copy_of(dataset) for approval, dataset in shared.items()}


def credits(node):
    return float(node.get("buyer", "wallet/")["available"])


def assert_statements_match(nodes):
    """The owner writes its line when it hears that the buyer has paid."""
    wait_for(lambda: nodes.a.get("admin", f"peers/{nodes.a.peers['b']}/statement/")["matches"], "equal statements")
    assert nodes.b.get("admin", f"peers/{nodes.b.peers['a']}/statement/")["matches"]


def test_a_buyer_at_one_node_buys_from_another_and_only_the_owners_ledger_moves(nodes, listings):
    a, b, c = nodes
    entries = {node.name: node.sql("SELECT * FROM ledger_entry") for node in (a, c)}
    ((charges,),), had = b.sql(CHARGES), credits(a)
    release = a.buy(dataset=listings["automatic"], product="synthetic-table", epsilon=1, options={"rows": 50})
    assert a.download(release, "data.csv").count(b"\n") == 51
    assert credits(a) == had - 110

    listing = c.copy_of(
        a.sql("SELECT remote_id FROM datasets_dataset WHERE id = ?", plain(listings["automatic"]))[0][0]
    )
    (offer,) = wait_for(lambda: c.get("buyer", f"datasets/{listing}/releases/")["results"], "the release at c")
    assert c.download(c.buy(release=offer["id"]), "data.csv") == a.download(release, "data.csv")
    assert b.sql(CHARGES) == [(charges + 1,)]
    assert entries == {node.name: node.sql("SELECT * FROM ledger_entry") for node in (a, c)}
    assert_statements_match(nodes)


def plain(uuid):
    return uuid.replace("-", "")


class Frozen:
    """An order that is brought to one step, and kept there by losing the messages that would move it on."""

    def __init__(self, nodes, listings, rules, step):
        self.nodes, self.listings, self.rules, self.step = nodes, listings, rules, step
        self.rows, self.id = next(_marks), None
        getattr(self, step)()

    def unsent(self):
        self._lose("orders", drop_request)
        self._place()

    def unacknowledged(self):
        self._lose("orders", drop_reply)
        self._place()

    def awaiting_approval(self):
        self._place("manual")

    def cancelled_unheard(self):
        self._place("manual")
        self._lose("orders", drop_reply)
        with self.nodes.a.client("buyer") as buyer:
            assert buyer.post(f"orders/{self.id}/cancel/").status_code == 503

    def running(self):
        self.rows += 500_000  # long enough to be caught in the act
        self._place()
        wait_for(lambda: self.at_owner()[1] == "running", "the run")

    def made_unheard(self):
        self.unacknowledged()
        wait_for(lambda: self.at_owner()[1] == "delivered", "the release")

    def half_fetched(self):
        caught = self._lose("orders/file", drop_reply, name="release.json")
        self._place()
        wait_for(lambda: caught, "the last file")

    def delivered(self):
        self._place()
        self.nodes.a.settled("buyer", f"orders/{self.id}/")

    def at_owner(self):
        query = "SELECT o.id, status FROM orders_order o JOIN remote_received ON order_id = o.id WHERE remote_id = ?"
        (found,) = self.nodes.b.sql(query, plain(self.id))
        return found

    def ending(self):
        def ended():
            order = self.nodes.a.get("buyer", f"orders/{self.id}/")
            return order["status"] not in ("awaiting_approval", "queued", "running") and order

        return wait_for(ended, f"the order that was {self.step}")

    def _place(self, approval="automatic"):
        wanted = {"dataset": self.listings[approval], "product": "synthetic-table", "epsilon": 0.01}
        body = wanted | {"options": {"rows": self.rows}, "fresh": True}
        self.id = self.nodes.a.call("buyer", "POST", "orders/", json=body).json()["id"]

    def _lose(self, path, hook, name=None):
        def is_mine(exchange):
            options = self.nodes.a.sql(
                "SELECT options FROM orders_order WHERE id = ?", plain(exchange.message["order"])
            )
            return f'"rows": {self.rows},' in options[0][0] and name in (None, exchange.message.get("name"))

        return self.rules.enter_context(self.nodes.links.intercept(path, hook, source="a", when=is_mine, times=None))


# A run that is killed waits out its lease of 30 s, so only the long form has that step.
STEPS = ("delivered", "half_fetched", "made_unheard", "awaiting_approval", "cancelled_unheard", "unsent")
ROUNDS = [STEPS]
if os.getenv("STOA_TEST_EVERY_KILL"):
    ROUNDS += [(step,) for step in ("running", "unacknowledged", *STEPS)]


@pytest.mark.parametrize("victim", ["a", "b"])
@pytest.mark.parametrize("steps", ROUNDS, ids="+".join)
def test_a_kill_at_any_step_ends_in_one_delivery_or_one_refund(nodes, listings, victim, steps):
    a, b = nodes.a, nodes.b
    ((charges,),), had = b.sql(CHARGES), credits(a)
    with ExitStack() as rules:
        orders = [Frozen(nodes, listings, rules, step) for step in steps]
        getattr(nodes, victim).kill()
    getattr(nodes, victim).start()
    for order in orders:
        if order.step == "awaiting_approval":
            b.call("provider", "POST", f"orders/{UUID(order.at_owner()[0])}/approve/")
    for order in orders:
        ended = order.ending()
        assert ended["status"] == order.at_owner()[1] == ("cancelled" if "cancelled" in order.step else "delivered")
        if ended["release"]:
            assert a.download(ended["release"], "data.csv").count(b"\n") == order.rows + 1
    delivered = sum("cancelled" not in step for step in steps)
    assert (b.sql(CHARGES), credits(a)) == ([(charges + delivered,)], had - PRICE * delivered)
    assert_statements_match(nodes)
    nodes.verify()
