"""A buyer chooses among a few offers by precision and price."""

import re
from html import unescape
from itertools import pairwise

import pytest

from mechanisms.products.registry import PRODUCTS
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import call_records, factories

pytestmark = pytest.mark.usefixtures("short_simulations")


def wish(dataset, **more):
    return {"dataset": str(dataset.pk), "product": "statistics"} | more


def offers(buyer, wanted):
    return ok(Api(buyer).post("quotes/offers/", wanted))["offers"]


def epsilons(buyer, wanted):
    return [offer["epsilon"] for offer in offers(buyer, wanted)]


def large(**terms):
    return factories.dataset(file=factories.csv_file(rows=5_000), **terms)


@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
def test_each_offer_of_every_product_is_a_quote_that_fits_and_a_dearer_one_is_sharper(product, buyer):
    if "table" in product.takes:
        dataset = large()
    else:
        dataset = factories.dataset(
            None, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers()
        )
    wanted = wish(dataset, product=product.name, options=product.options.example(dataset.schema))
    found = offers(buyer, wanted)
    assert product.question.endswith("?")
    assert 1 <= len(found) <= 3
    for offer in found:
        quote = ok(Api(buyer).post("quotes/", wanted | {"epsilon": offer["epsilon"]}))
        assert (quote["fits"], quote["price"]) == (True, offer["price"])
        assert quote["expected_error"] == offer["expected_error"]
    for cheaper, dearer in pairwise(found):
        assert float(cheaper["price"]) < float(dearer["price"])
        assert cheaper["expected_error"]["value"] > dearer["expected_error"]["value"]


@pytest.mark.parametrize(("limit", "expected"), [("4", [0.3, 1, 3]), ("1", [0.1, 0.3, 1]), ("0.5", [0.1, 0.3, 0.5])])
def test_offers_keep_to_the_limit_for_one_order_and_store_nothing(buyer, limit, expected):
    dataset = large(max_order_epsilon=limit, buyer_share=1)
    entries = dataset.ledger.entries.count()
    assert epsilons(buyer, wish(dataset)) == expected
    assert dataset.ledger.entries.count() == entries
    assert not dataset.orders.exists()


def test_mostly_noise_is_offered_only_where_nothing_better_fits(buyer):
    question = {"options": {"by": ["age"]}}
    (only,) = offers(buyer, wish(factories.dataset(max_order_epsilon="0.05"), **question))
    assert (only["name"], only["epsilon"], only["expected_error"]["mostly_noise"]) == ("Best available", 0.05, True)
    better = offers(buyer, wish(factories.dataset(title="Looser", max_order_epsilon="1")))
    assert better
    assert not any(offer["expected_error"]["mostly_noise"] for offer in better)


def test_when_the_budget_is_gone_only_what_is_measured_is_offered(buyer):
    dataset = large(delta=0, max_order_epsilon=4, buyer_share=1)
    largest = ok(Api(buyer).post("quotes/", wish(dataset, epsilon=1)))["largest_order_epsilon"]
    factories.release(factories.buyer(), dataset, largest, product="statistics")
    found = offers(buyer, wish(dataset))
    assert found[-1]["epsilon"] == largest
    assert all(offer["already_measured"] for offer in found)
    assert offers(buyer, wish(dataset, options={"by": ["plan"]})) == []
    assert offers(buyer, wish(dataset, fresh=True)) == []


def test_a_joint_order_keeps_to_the_tightest_limit(buyer):
    datasets = [large(), large(title="Tight", max_order_epsilon="0.5")]
    assert epsilons(buyer, {"datasets": [str(each.pk) for each in datasets], "product": "statistics"})[-1] == 0.5


def test_a_peers_own_limit_holds_although_the_harvest_is_older(wire, buyer):
    dataset, listing = wire.share()
    type(dataset).objects.filter(pk=dataset.pk).update(max_order_epsilon="0.25")
    assert epsilons(buyer, wish(listing))[-1] == 0.25


def test_what_can_have_no_offers_is_refused_with_the_cause(buyer):
    dataset = factories.dataset()

    def cause(wanted):
        return problem(Api(buyer).post("quotes/offers/", wanted), 400)["detail"]

    assert "Leave it out" in cause(wish(dataset, epsilon=1))
    assert "label" in cause(wish(dataset, product="regression"))
    assert "is settled" in cause({"release": str(dataset.pk)})


def test_without_script_an_offer_is_a_link_that_keeps_the_question(buyer):
    dataset, client = large(max_order_epsilon="1"), signed_in(buyer)
    form = url("buy", dataset.pk, "statistics")
    page = client.get(form, {"precision": "5%", "by": "plan"}).content.decode()
    link, epsilon = re.findall(r'href="(\?[^"]*)#quote" data-epsilon="([^"]*)"', page)[-1]
    quote = client.get(form + unescape(link)).context["quote"]
    assert (float(quote.epsilon), quote.options["by"]) == (float(epsilon), ["plan"])
