"""A freeze or a suspension stops every kind of order."""

import pytest
from django.urls import reverse

from marketplace.accounts.models import Event
from marketplace.billing import services as billing
from marketplace.core.errors import Conflict, Refusal
from marketplace.datasets.models import Freeze
from marketplace.datasets.queries import offered_to_peers
from marketplace.federation.joint import owner
from marketplace.federation.peers.harvest import harvest
from marketplace.operations import stops
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.federation.joint.test_joint import charges, head_count, place
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

QUICK, CREDITS, REASON = {"product": "clusters", "options": {"k": 2}}, 10_000, "A complaint <b>"


@pytest.fixture(params=["frozen", "suspended", "suspended the provider"])
def stop(request, admin):
    """Stops a buyer's orders on a data set in one of the three ways, and answers the words for it."""

    def act(buyer, dataset):
        if request.param == "frozen":
            stops.freeze(admin, dataset, REASON)
        else:
            stops.suspend(admin, buyer if request.param == "suspended" else dataset.provider, REASON)
        return request.param

    return act


def assert_rejected_for_free(order, word):
    order.refresh_from_db()
    assert (order.status, word in order.reason, REASON in order.reason) == ("rejected", True, False)
    assert billing.wallet_of(order.buyer).available == CREDITS
    assert verify() == []


def test_new_waiting_resold_and_joint_orders_all_stop(stop, buyer):
    dataset, other = factories.dataset(), factories.dataset()
    release = factories.release(factories.buyer(), dataset, **QUICK)
    waiting = [factories.order(buyer, dataset, **QUICK), place(buyer, [other, dataset])]
    dataset.approval = "manual"
    dataset.save()
    api, resale = Api(buyer), {"release": str(release.pk)}
    waiting += [Order.objects.get(pk=ok(api.post("orders/", resale), 201)["id"]), factories.order(buyer, dataset)]
    client, page = signed_in(buyer), url("listing", dataset.pk)
    buttons = ("Order: ", "Order jointly: ", "Buy this release")
    assert all(button in client.get(page).text for button in buttons)
    word = stop(buyer.organisation, dataset)
    assert not any(button in client.get(page).text for button in buttons)
    factories.run_jobs()
    for order in waiting:
        assert_rejected_for_free(order, word)
    assert (charges(dataset), charges(other)) == (1, 0)

    before, new = everything_stored(), QUICK | {"epsilon": 1}
    for body in (resale, new | {"dataset": str(dataset.pk)}, new | {"datasets": [str(other.pk), str(dataset.pk)]}):
        for call in ("quotes/", "orders/"):
            assert word in problem(api.post(call, body), 403 if word == "suspended" else 409)["detail"]
    assert everything_stored() == before


@pytest.mark.parametrize("side", ["home", "owner"])
def test_a_remote_order_stops_at_either_node(stop, side, wire, buyer):
    dataset, listing = wire.share()
    order = factories.order(buyer, listing, **QUICK)
    there = wire.at_owner(order)
    word = stop(buyer.organisation, listing) if side == "home" else stop(there.buyer, dataset)
    wire.follow()
    assert_rejected_for_free(wire.settle(order), word)
    assert charges(dataset) == 0
    with pytest.raises(Refusal, match=word):
        factories.order(buyer, listing, **QUICK)


@pytest.mark.parametrize(("do", "undo"), [(stops.freeze, stops.unfreeze), (stops.suspend, stops.reinstate)])
def test_a_stopped_data_set_looks_on_sale_nowhere(do, undo, admin, provider, buyer):
    dataset, other = factories.dataset(provider, title="Stopped", shared=True), factories.dataset()
    factories.release(factories.buyer(), dataset, **QUICK)
    subject = dataset if do is stops.freeze else provider.organisation
    page, api = signed_in(buyer), Api(buyer)
    for act, on_sale in ((do, False), (undo, True)):
        act(admin, subject, REASON)
        for address in (url("catalogue"), url("dcat"), url("listing", other.pk), url("join", other.pk, "clusters")):
            assert ("Stopped" in page.get(address).text) == on_sale, address
        for path in ("datasets/", reverse("api:dcat"), f"datasets/{other.pk}/joinable/"):
            assert ("Stopped" in api.get(path).text) == on_sale, path
        assert bool(api.rows(f"datasets/{dataset.pk}/releases/")) == (dataset in offered_to_peers()) == on_sale
        assert api.read(f"datasets/{dataset.pk}/")["on_sale"] == on_sale
        assert {row["title"]: row["on_sale"] for row in Api(provider).rows("datasets/")}["Stopped"] == on_sale
        assert ("takes no orders" not in page.get(url("listing", dataset.pk)).text) == on_sale
        assert page.get(url("buy", dataset.pk, "clusters")).status_code == (200 if on_sale else 409)


def test_a_peer_drops_a_stopped_listing_and_regains_it(wire, admin, buyer):
    dataset, listing = wire.share()
    for act, subject, on_sale in (
        (stops.freeze, dataset, False),
        (stops.unfreeze, dataset, True),
        (stops.suspend, dataset.provider, False),
        (stops.reinstate, dataset.provider, True),
    ):
        act(admin, subject, REASON)
        harvest(wire.owner)
        assert (str(listing.pk) in Api(buyer).get("datasets/").text) == on_sale


def test_an_order_that_raced_a_freeze_is_neither_approved_nor_charged(admin, provider, buyer):
    automatic, manual = factories.dataset(), factories.dataset(provider, approval="manual")
    queued, waiting = factories.order(buyer, automatic), factories.order(buyer, manual)
    part = place(buyer, [automatic, manual]).parts.get(dataset=automatic)
    Freeze.objects.bulk_create(Freeze(dataset=each, by=admin, reason=REASON) for each in (automatic, manual))
    with pytest.raises(Conflict, match="frozen"):
        orders.approve(provider, waiting)
    with pytest.raises(Conflict, match="frozen"):
        owner.ask(part, head_count(part))
    assert factories.finished(queued).status == "rejected"
    stops.reject_stopped()
    assert_rejected_for_free(waiting, "frozen")
    assert charges(automatic) == 0


def test_only_an_admin_stops_and_undoes_and_each_needs_a_reason(admin, provider, buyer):
    dataset, draft, api = factories.dataset(provider), factories.dataset(provider, schema=None), Api(admin)
    problem(api.post(f"datasets/{draft.pk}/freeze/", {"reason": REASON}), 404)
    for thing, do, undo, told, untold in (
        (f"datasets/{dataset.pk}", "freeze", "unfreeze", provider, buyer),
        (f"organisations/{buyer.organisation.pk}", "suspend", "reinstate", buyer, provider),
    ):
        for verb in (do, undo):
            problem(Api(provider).post(f"{thing}/{verb}/", {"reason": REASON}), 403)
            for bad in (" ", "x" * 1001):
                problem(api.post(f"{thing}/{verb}/", {"reason": bad}), 400)
            assert api.post(f"{thing}/{verb}/", {"reason": REASON}).status_code == 204
            problem(api.post(f"{thing}/{verb}/", {"reason": REASON}), 409)
            assert ("A complaint &lt;b&gt;" in signed_in(told).get(url("listing", dataset.pk)).text) == (verb == do)
            assert "A complaint" not in signed_in(untold).get(url("listing", dataset.pk)).text
            assert api.rows("budgets/")[0]["frozen"] == (verb == "freeze")
    assert Event.objects.filter(by=admin, reason=REASON).count() == 4
    assert factories.order(buyer, dataset).status == "queued"
