"""A quote offers only what would do, and hides no noise."""

from dataclasses import replace
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from marketplace.datasets.models import Dataset
from marketplace.federation.remote.models import Offer
from marketplace.orders import services as orders
from marketplace.orders.alike import same_options
from marketplace.orders.models import Stage
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.reuse import planning
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.federation.joint.test_joint import place
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

pytestmark = pytest.mark.usefixtures("short_simulations")

NOISE = "This would be mostly noise"
NUMBERS = {"fields": [factories.SCHEMA["fields"][0]]}
WORDS = {"fields": [factories.SCHEMA["fields"][1]]}


def quoted(buyer, **wanted):
    return ok(Api(buyer).post("quotes/", wanted))


@pytest.mark.parametrize("at_a_peer", [False, True])
def test_only_a_release_with_the_same_options_would_do(at_a_peer, wire, buyer):
    dataset, listing = wire.share()
    for options in ({}, {"k": 2}):
        factories.release(factories.buyer(), dataset, product="clusters", options=options)
    wire.read_offers()
    shown = listing if at_a_peer else dataset
    for options, offered in (({}, [5]), ({"k": 5}, [5]), ({"k": 2}, [2]), ({"k": 3}, [])):
        quote = ok(Api(buyer).order(shown, "quotes/", product="clusters", options=options))
        assert [release["options"]["k"] for release in quote["existing_releases"]] == offered
        page = signed_in(buyer).get(url("buy", shown.pk, "clusters"), options | {"epsilon": 1})
        assert page.text.count("Buy this release") == len(offered)


@pytest.mark.parametrize(
    ("product", "stored", "asked", "same"),
    [
        ("synthetic-mobility", {"method": "dp-where"}, {"method": "routines"}, False),
        ("synthetic-mobility", {"people": None}, {"people": None, "method": "routines"}, True),
        ("synthetic-mobility", {"people": None}, {"people": None, "method": "dp-where"}, False),
        ("synthetic-table", {"rows": 10}, {"rows": None, "target": None}, False),
        ("decision-tree", {"label": "plan"}, {"label": "plan", "depth": None}, True),
    ],
)
def test_a_release_stored_before_an_option_existed_has_its_default(product, stored, asked, same):
    assert same_options(product, stored, asked) == same


@pytest.mark.parametrize(("epsilon", "warns"), [(0.01, True), (1, False)])
def test_a_resale_and_a_derivation_show_the_noise_of_their_release(epsilon, warns, buyer):
    dataset, page = factories.dataset(), signed_in(buyer)
    new = ok(Api(buyer).order(dataset, "quotes/", epsilon=epsilon))["expected_error"]
    assert new["mostly_noise"] == warns
    release = str(factories.release(buyer, dataset, epsilon).pk)
    other = factories.buyer()
    assert quoted(other, release=release)["expected_error"] == new
    more = factories.finished(orders.place(buyer, OrderRequest(from_release=release)))
    for source in (release, str(more.release_id)):
        assert quoted(buyer, from_release=source)["expected_error"] == new
        tree = quoted(buyer, from_release=source, product="decision-tree", options={"label": "plan"})["expected_error"]
        assert (tree["value"], tree["mostly_noise"]) == (new["value"], warns)
    assert quoted(buyer, from_release=release, options={"rows": 5})["expected_error"]["value"] > new["value"]
    for shown in (
        signed_in(other).get(url("resale", release)),
        page.get(url("derive", release, "synthetic-table")),
        page.get(url("derive", release, "decision-tree"), {"label": "plan"}),
    ):
        assert (NOISE in shown.text, escape(new["explanation"]) in shown.text) == (warns, True)


def test_a_peers_release_and_a_joint_one_show_their_noise_too(wire, buyer):
    (dataset, listing), other = wire.share(), factories.dataset()
    factories.release(factories.buyer(), dataset, 0.01, product="clusters")
    wire.read_offers()
    new = quoted(buyer, dataset=str(listing.pk), product="clusters", epsilon=0.01)["expected_error"]
    assert quoted(buyer, release=str(Offer.objects.get().pk))["expected_error"] == new

    wanted = {"product": "synthetic-table", "epsilon": 0.1, "options": {}}
    new = quoted(buyer, datasets=[str(dataset.pk), str(other.pk)], **wanted)["expected_error"]
    joint = factories.finished(place(buyer, [dataset, other], **wanted))
    assert quoted(buyer, from_release=str(joint.release_id))["expected_error"] == new


@pytest.mark.parametrize(
    ("schema", "unsuited", "cause"),
    [
        (NUMBERS, ["decision-tree", "attribute-ranking"], "No column of this data set can be a label"),
        (WORDS, ["decision-tree", "attribute-ranking"], "no other column"),
        (WORDS, ["clusters"], "no number column"),
    ],
)
def test_a_product_that_cannot_be_made_is_not_offered_and_the_listing_says_why(schema, unsuited, cause, buyer):
    dataset, page, api = factories.dataset(schema=schema), signed_in(buyer), Api(buyer)
    listing = page.get(url("listing", dataset.pk)).text
    assert cause in listing
    assert url("buy", dataset.pk, "synthetic-table") in listing
    release = factories.release(buyer, dataset)
    for name in unsuited:
        assert url("buy", dataset.pk, name) not in listing
        assert url("derive", release.pk, name) not in page.get(url("release", release.pk)).text
        assert cause in page.get(url("buy", dataset.pk, name)).text
        refusal = problem(api.order(dataset, "quotes/", product=name), 400)
        assert (refusal["field"], cause in refusal["detail"]) == ("product", True)


def test_a_products_refusal_stands_beside_its_option_and_names_the_part(buyer):
    dataset, other, page = factories.dataset(title="First"), factories.dataset(), signed_in(buyer)
    Dataset.objects.update(people=300)
    Dataset.objects.filter(pk=dataset.pk).update(people=20)
    wanted = {"epsilon": 1, "k": 50}
    alone = page.get(url("buy", dataset.pk, "clusters"), wanted)
    joint = page.get(url("join", other.pk, "clusters"), wanted | {"others": dataset.pk})
    (cause,) = alone.context["form"].errors["k"]
    assert "would hold no one" in cause
    assert joint.context["form"].errors == {"k": [f'{cause} This refusal comes from "First".']}
    assert "Place the order" not in alone.text + joint.text


def test_a_derivation_that_cannot_be_made_is_refused_by_its_quote(buyer, monkeypatch):
    release = factories.release(buyer, factories.dataset())
    monkeypatch.setattr("mechanisms.products.synthetic_table.product.MAX_BYTES", 10_000)
    page = signed_in(buyer).get(url("derive", release.pk, "synthetic-table"), {"rows": 100_000})
    assert list(page.context["form"].errors) == ["rows"]


def test_a_quote_makes_no_more_queries_for_many_earlier_orders_than_for_one(buyer):
    dataset, api = factories.dataset(), Api(buyer)

    def after(orders):
        for _ in range(orders):
            factories.release(buyer, dataset, "0.1", product="clusters", fresh=True)
        with CaptureQueriesContext(connection) as queries:
            quote = ok(api.order(dataset, "quotes/", product="clusters", epsilon="0.1", options={}))
        return len(queries), len(quote["existing_releases"]), len(quote["earlier_orders"])

    assert (after(1), after(11)) == ((9, 1, 1), (9, 10, 10))


def test_leaving_out_repeated_stages_changes_no_plan(buyer, monkeypatch):
    dataset = factories.dataset(epsilon_cap=10, buyer_share=1)
    for epsilon, fresh in [("0.2", True)] * 3 + [("0.5", False), ("0.5", True), ("0.5", True), ("0.2", True)]:
        order = factories.order(buyer, dataset, epsilon, product="clusters", fresh=fresh)
    question, stages = replace(planning.Question.of(order), fresh=False), Stage.objects.order_by("created_at")
    oldest = stages.filter(pk=stages[0].pk)

    def plans():
        return [question.plan(Decimal(epsilon), question.runs()) for epsilon in ("0.1", "0.2", "0.3", "0.5", "1")]

    for change in ({"is_outdated": False}, {"is_outdated": True}, {"status": Stage.Status.DROPPED}):
        oldest.update(**change)
        looked_at, planned = len(question.runs()), plans()
        with monkeypatch.context() as patch:
            every = stages.exclude(status=Stage.Status.DROPPED).order_by("total_units")
            patch.setattr(planning, "_usable_stages", lambda *_, every=every: every)
            assert (plans(), len(question.runs()) > looked_at) == (planned, True)
