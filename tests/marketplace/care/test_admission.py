"""A purpose and a list of buyers hold for every way to get a release."""

import re
from uuid import uuid4

import pytest
from django.core import mail

from marketplace.accounts import addresses
from marketplace.care import admission
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Admission
from marketplace.federation.peers.services import stand_in
from marketplace.federation.remote.messages import Wanted
from marketplace.federation.remote.models import Offer
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from marketplace.subscriptions import services as subscriptions
from marketplace.subscriptions.quoting import SubscriptionRequest
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

WAYS = ["new", "resold", "derived", "subscribed", "joint", "from a peer", "resold by a peer", "joint with a peer"]
CLUSTERS = {"product": "clusters", "epsilon": 0.5, "options": {"k": 2}}
WHY = "To plan <b>opening</b> hours"


def prepare(way, wire, provider, buyer):
    """The provider's data set, and a function that asks for a release of it in this way."""
    dataset, copy = wire.share(provider)
    wanted = {"dataset": (copy if "peer" in way else dataset).pk} | CLUSTERS
    if "joint" in way:
        wanted["datasets"] = [factories.dataset().pk, wanted.pop("dataset")]
    elif way == "derived":
        wanted = {"from_release": factories.release(buyer, dataset, options={"rows": 9}).pk, "options": {"rows": 5}}
    elif "resold" in way:
        release = factories.release(factories.buyer(), dataset, **CLUSTERS)
        wire.read_offers()
        wanted = {"release": (Offer.objects.get() if "peer" in way else release).pk}
    if way == "subscribed":
        return dataset, lambda **more: subscriptions.subscribe(buyer, SubscriptionRequest(**wanted, **more))
    return dataset, lambda **more: orders.place(buyer, OrderRequest(**wanted, **more))


@pytest.mark.parametrize("way", WAYS)
def test_only_a_listed_buyer_with_a_purpose_gets_a_release(way, wire, provider, buyer):
    dataset, ask = prepare(way, wire, provider, buyer)
    before = Order.objects.count()
    admission.change(provider, dataset, True, [provider.organisation.name])
    with pytest.raises(Conflict, match="sold only to organisations") as refusal:
        ask(purpose=WHY)
    assert provider.organisation.name not in str(refusal.value)
    admission.change(provider, dataset, True, re.findall(r'to add "(.*?)"', str(refusal.value)))
    with pytest.raises(InputError, match="requires a purpose"):
        ask(purpose=" \n")
    assert Order.objects.count() == before
    ask(purpose=WHY)
    wire.follow()
    placed = dataset.orders.latest("created_at")
    assert (placed.purpose, placed.status in ("queued", "delivered")) == (WHY, True)


def test_an_owner_does_not_rely_on_the_buyers_node(wire, provider, buyer, monkeypatch):
    dataset, ask = prepare("from a peer", wire, provider, buyer)
    admission.change(provider, dataset, True, None)
    monkeypatch.setattr("marketplace.federation.remote.owner.messages.Terms.__getattribute__", _hiding_the_need)
    placed = wire.settle(ask())
    assert (placed.status, "requires a purpose" in placed.reason) == ("rejected", True)
    assert not dataset.orders.exists()


def _hiding_the_need(terms, name):
    return False if name == "needs_purpose" else object.__getattribute__(terms, name)


def test_an_earlier_node_is_sent_nothing_new_without_a_purpose(buyer):
    plain = Wanted(buyer=buyer.pk, goods=buyer.pk)
    assert ("purpose" in plain.model_dump_json(), plain.oldest_receiver()) == (False, 1)
    assert plain.model_copy(update={"purpose": WHY}).oldest_receiver() == 6


def test_what_is_derived_keeps_its_sources_purpose(provider, buyer):
    admission.change(provider, dataset := factories.dataset(provider), True, None)
    release = factories.release(buyer, dataset, options={"rows": 9}, purpose=WHY)
    assert orders.place(buyer, OrderRequest(from_release=release.pk, options={"rows": 5})).purpose == WHY


def test_a_shorter_list_rejects_only_the_waiting_orders_of_those_left_out(provider, buyer):
    dataset, other = factories.dataset(provider, approval="manual"), factories.buyer()
    placed = [factories.order(each, dataset) for each in (buyer, other)]
    admission.change(provider, dataset, False, [buyer.organisation.name])
    assert [Order.objects.get(pk=each.pk).status for each in placed] == ["awaiting_approval", "rejected"]


def test_an_older_subscription_waits_for_a_purpose_and_then_keeps_it(provider, buyer):
    dataset = factories.dataset(provider, approval="manual")
    standing = subscriptions.subscribe(buyer, SubscriptionRequest(dataset.pk, **CLUSTERS))
    admission.change(provider, dataset, True, None)
    subscriptions.approve(provider, standing)
    assert (standing.status, dataset.orders.count()) == ("paused", 0)
    subscriptions.resume(buyer, standing, purpose=WHY)
    assert (standing.status, dataset.orders.get().purpose) == ("active", WHY)
    with pytest.raises(InputError, match="keeps its purpose"):
        subscriptions.resume(buyer, standing, purpose="Something else")


def test_over_rest_bad_input_changes_nothing_and_a_key_covers_the_purpose(provider, buyer):
    dataset, seller, customer = factories.dataset(provider), Api(provider), Api(buyer)
    path, rules = f"datasets/{dataset.pk}/admission/", {"requires_purpose": True, "allowed_buyers": None}
    assert ok(seller.call("PUT", path, rules)) == rules
    assert ok(customer.order(dataset, "quotes/"))["needs_purpose"]
    stored = everything_stored()
    assert "Nobody Ltd" in problem(seller.call("PUT", path, rules | {"allowed_buyers": ["Nobody Ltd"]}), 400)["detail"]
    assert "1,000" in problem(customer.order(dataset, purpose="x" * 1001), 400)["detail"]
    assert everything_stored() == stored
    body, key = {"dataset": str(dataset.pk)} | CLUSTERS, {"Idempotency-Key": "once"}
    assert ok(customer.post("orders/", body | {"purpose": WHY}, **key), 201)["purpose"] == WHY
    problem(customer.post("orders/", body | {"purpose": "Another"}, **key), 409)


def test_the_provider_reads_the_purpose_before_approving(provider, buyer, django_capture_on_commit_callbacks):
    dataset, seller, customer = factories.dataset(provider, approval="manual"), signed_in(provider), signed_in(buyer)
    addresses.set_verified(provider, "provider@example.org")
    seller.post(url("admission", dataset.pk), {"who": "anyone", "requires_purpose": "on"})
    address = url("buy", dataset.pk, "synthetic-table") + "?epsilon=1"
    form = as_shown(customer.get(address).context["accept"]) | {"accept": "on"}
    assert "requires a purpose" in customer.post(address, form).text
    with django_capture_on_commit_callbacks(execute=True):
        customer.post(address, form | {"purpose": WHY})
    assert WHY in mail.outbox[-1].body
    for page in (url("sales"), url("order", dataset.orders.get().pk)):
        assert "To plan &lt;b&gt;opening" in seller.get(page).text


@pytest.mark.parametrize("name", ["{local}\nX", "{local}\u2028X", "({id}) at {peer}\nX", "X ({id}) at Y", "x" * 200])
def test_a_peers_name_for_its_buyer_cannot_change_the_list(name, wire, provider, buyer):
    dataset, copy = wire.share(provider)
    peer, remote_id, seller = copy.provider.peer, uuid4(), signed_in(provider)
    admission.change(provider, dataset, False, [f"({remote_id}) at {peer}"])
    listed = stand_in(peer, remote_id, name.format(local=buyer.organisation.name, id=uuid4(), peer=peer))
    form = as_shown(seller.get(address := url("admission", dataset.pk)).context["form"])
    assert seller.post(address, form).status_code == 302
    assert [*Admission.objects.get().buyers.all()] == [listed]
