"""A buyer at one node, a data set at another, and every way that a message between them can go wrong."""

import re
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.utils import timezone

from marketplace.billing import services as billing
from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets.models import Dataset
from marketplace.federation.peers import services
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerUnreachable
from marketplace.federation.remote import home, owner, statements
from marketplace.federation.remote.messages import FileWanted, Standing
from marketplace.federation.remote.models import Line, Offer, Received, Sent
from marketplace.ledger.models import Entry
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.kinds import new as new_kind
from marketplace.orders.models import Order, Release
from marketplace.orders.quotes import OrderRequest
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

PRICE, CREDITS = 110, 10_000
QUICK = {"product": "clusters", "options": {"k": 2}}


def order(buyer, listing, epsilon=1, **given):
    return factories.order(buyer, listing, epsilon, **QUICK | given)


def spent(buyer):
    wallet = billing.wallet_of(buyer.organisation)
    assert wallet.held == 0
    return CREDITS - wallet.available


def charges(dataset):
    return dataset.ledger.entries.filter(kind=Entry.Kind.CHARGE).exclude(buyer=None).count()


def assert_books_agree(wire, lines):
    ours, theirs = statements.totals(wire.owner), statements.totals(wire.home)
    assert ours.owes == theirs.is_owed
    assert ours.owes.lines == lines
    assert not Sent.objects.exclude(ask_at=None).exists()
    assert verify() == []


def test_a_buyer_orders_downloads_and_derives_with_the_usual_calls(wire, provider, buyer):
    dataset, listing = wire.share(provider)
    api = Api(buyer)
    quoted = ok(api.order(listing, "quotes/"))
    placed = ok(api.order(listing, max_price=quoted["price"], licence=quoted["licence"]), 201)
    assert placed["status"] == "queued"
    bought = wire.settle(Order.objects.get(pk=placed["id"]))
    made = wire.at_owner(bought).release
    for file in made.files.all():
        with default_storage.open(file.key) as original:
            assert api.get(f"releases/{bought.release_id}/files/{file.name}").getvalue() == original.read()
    assert (spent(buyer), billing.earnings(provider.organisation), charges(dataset)) == (PRICE, PRICE, 1)
    assert not listing.ledger.entries.exists()

    messages = len(wire.sent)
    derived = factories.finished(orders.place(buyer, OrderRequest(from_release=bought.release_id)))
    assert (derived.status, len(wire.sent)) == ("delivered", messages)
    assert_books_agree(wire, lines=1)


@pytest.mark.parametrize("fault", ["lose request", "lose answer", "repeat"])
def test_whichever_message_goes_wrong_an_order_is_charged_and_delivered_once(wire, buyer, fault):
    dataset, listing = wire.share()
    wire.sent.clear()
    wire.settle(order(buyer, listing, 0.1))
    after_the_quote = range(1, len(wire.sent))
    assert len(after_the_quote) >= 4
    for place in after_the_quote:
        wire.faults = {len(wire.sent) + place: fault}
        assert wire.settle(order(buyer, listing, 0.1, fresh=True)).status == "delivered"
    for path, message in wire.sent:  # and every one of them again, late
        wire.deliver(path, message)
    factories.run_jobs()
    count = len(after_the_quote) + 1
    assert (charges(dataset), spent(buyer)) == (count, 20 * count)
    assert_books_agree(wire, lines=count)


def test_without_the_record_of_its_id_a_repeated_order_is_held_twice(wire, buyer, monkeypatch):
    dataset, listing = wire.share()
    monkeypatch.setattr(owner, "_received", lambda peer, order_id: None)
    monkeypatch.setattr(Received, "save", lambda *_, **__: None)
    wire.faults = {"orders": "repeat"}
    order(buyer, listing, 0.1)
    assert dataset.orders.count() == 2


def test_a_refusal_by_the_owner_or_its_silence_changes_nothing(wire, buyer):
    dataset, listing = wire.share()
    api = Api(buyer)
    Dataset.objects.filter(pk=dataset.pk).update(max_order_epsilon=0.5)
    before = everything_stored()
    refusal = problem(api.order(listing), 409)
    assert (refusal["limit"], refusal["largest_order_epsilon"]) == ("max_order_epsilon", 0.5)
    wire.faults = {"quotes": "lose answer"}
    problem(api.order(listing, epsilon=0.1), 503)
    after = everything_stored()
    del before[0]["Nonce"], after[0]["Nonce"]
    assert after == before


def test_a_repeated_key_finds_its_order_while_the_owner_is_down(wire, buyer):
    _, listing = wire.share()
    first = order(buyer, listing, key="once")
    wire.faults = {"quotes": "lose request"}
    assert order(buyer, listing, key="once") == first


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_order_is_refused_once_its_quote_no_longer_holds(wire, buyer, is_remote):
    dataset, listing = wire.share()
    api, chosen = Api(buyer), listing if is_remote else dataset
    quoted = ok(api.order(chosen, "quotes/"))
    Dataset.objects.filter(pk=dataset.pk).update(base_price_cents=1001, licence="Other terms")
    assert "110.01" in problem(api.order(chosen, max_price=quoted["price"]), 409)["detail"]
    assert "licence" in problem(api.order(chosen, licence=quoted["licence"]), 409)["detail"]
    assert problem(api.order(chosen, max_price="free"), 400)["field"] == "max_price"
    assert ok(api.order(chosen, max_price=200, licence="Other terms"), 201)["price"] == "110.01"


@pytest.mark.parametrize("change", [{"base_price_cents": 1}, {"licence": "Other terms"}, {"shared": False}])
def test_an_order_that_arrives_after_its_terms_changed_is_refused_for_good(wire, buyer, change):
    dataset, listing = wire.share()
    wire.faults = {"orders": "lose request"}
    placed = order(buyer, listing)
    late = wire.sent[-1]
    wire.faults = {}
    Dataset.objects.filter(pk=dataset.pk).update(**change)
    assert wire.settle(placed).status == "rejected"
    assert placed.reason
    dataset.save()
    assert b"rejected" in wire.deliver(*late)
    assert (spent(buyer), dataset.orders.count()) == (0, 0)
    assert_books_agree(wire, lines=0)


def test_a_cancellation_that_overtakes_its_order_refuses_it(wire, buyer):
    dataset, listing = wire.share()
    wire.faults = {"orders": "lose request"}
    placed = order(buyer, listing)
    late = wire.sent[-1]
    orders.cancel(buyer, placed)
    assert b"cancelled" in wire.deliver(*late)
    assert (placed.status, spent(buyer), dataset.orders.count()) == ("cancelled", 0, 0)
    assert_books_agree(wire, lines=0)


@pytest.mark.parametrize(("fault", "ending"), [("lose request", "delivered"), ("lose answer", "cancelled")])
def test_a_cancellation_waits_for_an_owner_that_may_have_begun(wire, buyer, fault, ending):
    _, listing = wire.share()
    placed = order(buyer, listing)
    wire.faults = {"orders/cancel": fault}
    with pytest.raises(PeerUnreachable):
        orders.cancel(buyer, placed)
    assert billing.wallet_of(buyer.organisation).held == PRICE
    wire.faults = {}
    assert wire.settle(placed).status == ending
    assert spent(buyer) == PRICE * (ending == "delivered")
    assert_books_agree(wire, lines=ending == "delivered")


def test_a_cancellation_that_comes_too_late_loses_no_release(wire, buyer):
    _, listing = wire.share()
    placed = order(buyer, listing)
    factories.run_jobs()
    with pytest.raises(Conflict):
        orders.cancel(buyer, placed)
    assert wire.settle(placed).status == "delivered"
    home._book(placed.sent, Standing(status=Order.Status.QUEUED))  # an answer that was overtaken
    assert placed.status == "delivered"
    assert_books_agree(wire, lines=1)


def test_the_owner_alone_approves_rejects_and_lets_expire(wire, provider, buyer, admin):
    dataset, listing = wire.share(provider, approval="manual")
    approved, rejected, expired = (order(buyer, listing, 0.1) for _ in range(3))
    assert approved.expires_at.second == approved.expires_at.microsecond == 0
    problem(Api(admin).post(f"orders/{approved.pk}/approve/"), 403)
    assert Api(provider).rows("orders/")[0]["buyer"] == f"{buyer.organisation} at Home"
    orders.approve(provider, wire.at_owner(approved))
    orders.reject(provider, wire.at_owner(rejected), "Not for this purpose.")
    Order.objects.filter(pk=expired.pk).update(expires_at=timezone.now() - timedelta(days=1))
    orders.expire_overdue()
    assert wire.settle(expired).status == "awaiting_approval"
    dataset.orders.filter(status="awaiting_approval").update(expires_at=timezone.now())
    orders.expire_overdue()
    assert [wire.settle(each).status for each in (approved, rejected, expired)] == ["delivered", "rejected", "expired"]
    assert (rejected.reason, spent(buyer)) == ("Not for this purpose.", 20)
    assert_books_agree(wire, lines=1)


def test_a_failure_returns_the_money_and_tells_neither_its_cause_nor_its_time(wire, buyer, monkeypatch):
    def fail(*_, **__):
        raise ValueError("zebra-keeper")

    dataset, listing = wire.share()
    wire.settle(order(buyer, listing, 0.1))
    wire.heard.clear()
    monkeypatch.setattr(new_kind, "release_stages", fail)
    assert wire.settle(order(buyer, listing)).status == "failed"
    wire.read_offers()
    heard = b"".join(wire.heard)
    assert b"zebra" not in heard
    assert set(re.findall(rb"T\d\d:\d\d:([\d.]+)", heard)) == {b"00"}
    assert (spent(buyer), charges(dataset)) == (20, 2)
    assert_books_agree(wire, lines=1)


def test_a_buyers_share_and_the_peers_both_hold_at_the_owner(wire):
    dataset, listing = wire.share(delta=0, buyer_share=0.25)
    Peer.objects.filter(pk=wire.home.pk).update(share=Decimal("0.375"))
    first, second = Api(factories.buyer()), Api(factories.buyer())
    ok(first.order(listing, fresh=True), 201)
    assert problem(first.order(listing, epsilon=0.1), 409)["limit"] == "buyer_share"
    refusal = problem(second.order(listing, fresh=True), 409)
    assert (refusal["limit"], refusal["largest_order_epsilon"]) == ("peer_share", 0.5)
    path, placement = next(each for each in wire.sent if each[0] == "orders")
    invented = {"order": uuid4(), "wanted": placement.wanted.model_copy(update={"buyer": uuid4()})}
    assert b"peer_share" in wire.deliver(path, placement.model_copy(update=invented))
    ok(second.order(dataset, fresh=True), 201)  # the owner's own buyers are not bound by it


def test_a_peer_reaches_only_shared_listings_its_own_orders_and_the_files_that_it_bought(wire, buyer):
    dataset, listing = wire.share()
    placed = order(buyer, listing, 0.1)
    _, placement = wire.sent[-1]
    with pytest.raises(NotFound):
        wire.deliver("orders/file", FileWanted(order=placed.pk, name="release.json"))
    wire.settle(placed)
    assert owner.bought_file(wire.home, placed.pk, "release.json")
    other = Peer.objects.create(name="Other", address="http://127.0.0.1:3", public_key="other")
    local = factories.finished(order(buyer, dataset, 0.1, fresh=True))
    for peer, order_id in [(other, placed.pk), (wire.home, local.pk), (wire.home, wire.at_owner(placed).pk)]:
        with pytest.raises(NotFound):
            owner.bought_file(peer, order_id, "release.json")
    assert owner.cancel(other, placed.pk).delivery is None

    private = factories.finished(order(buyer, factories.dataset())).release
    recipes = [placement.wanted.goods.model_copy(update={"dataset": pk}) for pk in (private.dataset_id, listing.pk)]
    for goods in (*recipes, private.pk, placed.release_id, uuid4()):
        with pytest.raises(Conflict, match="no longer offered"):
            wire.deliver("quotes", placement.wanted.model_copy(update={"goods": goods}))
    assert {offer.release for offer in owner.offers(None).offers} == {
        local.release_id,
        wire.at_owner(placed).release_id,
    }


def test_each_buyer_of_a_release_already_made_pays_its_owner_once(wire, provider):
    dataset, listing = wire.share(provider)
    factories.finished(order(factories.buyer(), dataset))
    wire.read_offers()
    for buyer in (factories.buyer(), factories.buyer()):
        api = Api(buyer)
        (offer,) = api.rows(f"datasets/{listing.pk}/releases/")
        assert ok(api.order(listing, "quotes/", **QUICK))["existing_releases"] == [offer]
        assert api.get(f"releases/{offer['id']}/files/release.json").status_code in (403, 404)
        placed = ok(api.post("orders/", {"release": offer["id"]}), 201)
        problem(api.post("orders/", {"release": offer["id"]}), 409)
        assert str(wire.settle(Order.objects.get(pk=placed["id"])).release_id) == offer["id"]
        assert ok(api.post("orders/", {"release": offer["id"]}), 201)["id"] == placed["id"]
        assert spent(buyer) == PRICE
    assert (billing.earnings(provider.organisation), charges(dataset)) == (3 * PRICE, 1)
    Dataset.objects.filter(pk=dataset.pk).update(shared=False)
    problem(Api(factories.buyer()).post("orders/", {"release": offer["id"]}), 409)  # though there is a copy at home
    assert_books_agree(wire, lines=2)


def test_a_damaged_or_wrong_delivery_is_not_paid_for(wire, buyer):
    _, listing = wire.share()
    placed = order(buyer, listing)
    factories.run_jobs()
    stored = default_storage.base_location / wire.at_owner(placed).release.files.get(name="clusters.csv").key
    whole = stored.read_bytes()
    stored.write_bytes(whole[:-1])
    assert wire.settle(placed).status == "running"
    stored.write_bytes(whole)
    Order.objects.filter(pk=placed.pk).update(epsilon=0.9)
    with pytest.raises(Conflict, match="does not state"):
        wire.follow()
    assert not Release.objects.filter(origin="peer").exists()
    Order.objects.filter(pk=placed.pk).update(epsilon=1)
    assert wire.settle(placed).status == "delivered"
    assert_books_agree(wire, lines=1)


def test_revoking_refunds_open_orders_and_the_statements_meet_again_if_the_peer_returns(wire, buyer, admin):
    _, listing = wire.share()
    made = order(buyer, listing, 0.1)
    factories.run_jobs()
    waiting = order(buyer, listing, 0.1)
    for peer in (wire.owner, wire.home):
        services.revoke(admin, peer)
    owner.reject_revoked(wire.home)
    assert [wire.settle(each).status for each in (made, waiting)] == ["failed", "failed"]
    assert (wire.at_owner(waiting).status, spent(buyer), verify()) == ("rejected", 0, [])
    Peer.objects.update(revoked_at=None)
    wire.owner.refresh_from_db()
    wire.follow()
    assert spent(buyer) == 0
    assert_books_agree(wire, lines=0)


def test_admins_see_the_statement_and_whether_the_peers_copy_matches(wire, buyer, admin):
    _, listing = wire.share()
    api, path = Api(admin), f"peers/{wire.owner.pk}/statement/"
    placed = order(buyer, listing)
    wire.faults = {"orders/close": "lose request"}
    wire.settle(placed)
    assert api.read(path)["matches"] is False
    wire.faults = {}
    wire.follow()
    assert (api.read(path)["matches"], api.read(path)["balance"]) == (True, "-110.00")
    (ours,), (theirs,) = api.rows(f"{path}lines/"), api.rows(f"peers/{wire.home.pk}/statement/lines/")
    assert (ours["reference"], ours["amount"]) == (theirs["reference"], theirs["amount"]) == (str(placed.pk), "110.00")
    assert "line for line" in signed_in(admin).get(url("statement", wire.owner.pk)).text
    wire.faults = {"statement": "lose request"}
    assert (api.read(path)["matches"], api.read(path)["error"]) == (None, "Owner did not answer in time.")
    problem(Api(buyer).get(path), 403)
    assert signed_in(buyer).get(url("statement", wire.owner.pk)).status_code == 403
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        Line.objects.update(cents=0)


def test_verify_finds_a_missing_debt_a_false_one_and_a_spend_on_a_copied_ledger(wire, buyer, monkeypatch):
    _, listing = wire.share()
    monkeypatch.setattr(statements, "owe", lambda order: None)
    wire.settle(order(buyer, listing, 0.1))
    waiting = order(buyer, listing, 0.1)
    Line.objects.create(peer=wire.owner, debtor="this_node", reference=waiting.pk, order=waiting, cents=2000)
    listing.ledger.entries.create(kind="hold", units=1, epsilon=1)
    problems = " ".join(verify())
    for words in ("missing from the statement", "line on the statement", "no order bought it", "has entries"):
        assert words in problems


def test_the_pages_sell_a_peers_release(wire, provider, buyer):
    dataset, listing = wire.share(provider)
    factories.finished(order(factories.buyer(), dataset))
    wire.read_offers()
    Dataset.objects.filter(pk=dataset.pk).update(licence="<b>Newer terms</b>")
    browser, checkout = signed_in(buyer), url("resale", Offer.objects.get().pk)
    assert checkout in browser.get(url("listing", listing.pk)).text
    shown = browser.get(checkout)
    assert "&lt;b&gt;Newer terms" in shown.text
    browser.post(checkout, as_shown(shown.context["accept"]) | {"accept": "on"})
    bought = wire.settle(buyer.organisation.orders.get())
    for page in (url("order", bought.pk), url("release", bought.release_id), url("wallet"), url("purchases")):
        assert browser.get(page).status_code == 200
    for page in (url("order", wire.at_owner(bought).pk), url("sales"), url("wallet")):
        assert f"{buyer.organisation} at Home" in signed_in(provider).get(page).text
    wire.faults = {"quotes": "lose request"}
    assert "did not answer in time" in browser.get(url("buy", listing.pk, "clusters")).text
