"""A buyer states the precision that they need, and is told the ε and the price."""

from dataclasses import replace
from decimal import Decimal
from html import unescape

import pytest

from marketplace.federation.remote import asking
from marketplace.orders.models import Order
from mechanisms.products.registry import PRODUCTS
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import call_records, factories

pytestmark = pytest.mark.usefixtures("short_simulations")


def asker(buyer, **wanted):
    api = Api(buyer)
    return lambda **more: api.post("quotes/", {"product": "statistics"} | wanted | more)


def assert_finds_the_least_epsilon(ask):
    needed = ok(ask(epsilon=0.4))["expected_error"]["value"]
    found = ok(ask(precision=needed))
    epsilon = Decimal(str(found["epsilon"])).normalize()
    assert len(epsilon.as_tuple().digits) <= 3
    assert found["expected_error"]["value"] <= needed
    assert found == ok(ask(epsilon=str(epsilon)))
    a_step_less = epsilon - Decimal(1).scaleb(epsilon.adjusted() - 2)
    assert epsilon == Decimal("0.001") or ok(ask(epsilon=str(a_step_less)))["expected_error"]["value"] > needed


@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
def test_every_product_is_quoted_the_least_epsilon_that_will_do(product, buyer):
    if "table" in product.takes:
        dataset = factories.dataset()
    else:
        dataset = factories.dataset(
            None, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers()
        )
    options = product.options.example(dataset.schema)
    assert_finds_the_least_epsilon(asker(buyer, dataset=str(dataset.pk), product=product.name, options=options))


def test_a_joint_quote_counts_all_the_people_and_keeps_to_the_tightest_limit(buyer):
    datasets = [factories.dataset(), factories.dataset(title="Tight", max_order_epsilon="0.5")]
    ask = asker(buyer, datasets=[str(each.pk) for each in datasets])
    assert_finds_the_least_epsilon(ask)
    assert 'ε = 0.5, which is the provider\'s limit for one order for "Tight"' in ok(ask(precision=1e-9), 400)["detail"]


def test_a_peer_is_asked_twice_and_its_own_limit_holds(wire, buyer, monkeypatch):
    dataset, listing = wire.share()
    ask = asker(buyer, dataset=str(listing.pk))
    assert_finds_the_least_epsilon(ask)
    type(dataset).objects.filter(pk=dataset.pk).update(max_order_epsilon="0.25")
    assert "at ε = 0.25," in problem(ask(precision=1e-9), 400)["detail"]
    calls, terms = [], asking.terms
    monkeypatch.setattr(asking, "terms", lambda *given: calls.append(given) or terms(*given))
    ok(ask(precision=50))
    assert len(calls) == 2


def test_a_precision_out_of_reach_is_refused_with_the_best_that_can_be_ordered(buyer):
    ask = asker(buyer, dataset=str(factories.dataset(max_order_epsilon="0.7654").pk))
    best, before = ok(ask(epsilon="0.7654"))["expected_error"]["value"], everything_stored()[0]["Entry"]
    refusal = problem(ask(precision=best * 0.99), 400)
    assert refusal["field"] == "precision"
    assert f"within reach is {best:g}, at ε = 0.7654, which is the provider's limit" in refusal["detail"]
    assert ok(ask(precision=best))["epsilon"] <= 0.7654
    assert everything_stored()[0]["Entry"] == before


def test_a_buyer_with_no_budget_left_is_told_so(buyer):
    dataset = factories.dataset(buyer_share="0.1")
    ask = asker(buyer, dataset=str(dataset.pk))
    while (largest := ok(ask(epsilon=1))["largest_order_epsilon"]) >= 0.001:
        factories.order(buyer, dataset, largest)
    assert "No new order fits" in problem(ask(precision=0.5), 400)["detail"]


def test_a_search_makes_few_forecasts(buyer, monkeypatch):
    ask, product, calls = asker(buyer, dataset=str(factories.dataset().pk)), PRODUCTS["statistics"], []
    counting = replace(product, expected_error=lambda *facts: calls.append(facts) or product.expected_error(*facts))
    monkeypatch.setitem(PRODUCTS, "statistics", counting)
    ok(ask(precision=0.5))
    assert 2 < len(calls) <= 16


def test_only_a_quote_for_a_new_release_takes_a_precision_above_zero_and_no_epsilon(buyer):
    dataset = factories.dataset()
    ask, release = asker(buyer, dataset=str(dataset.pk)), str(factories.release(buyer, dataset).pk)
    for wrong in (0, -1, "NaN", "inf", "1e999", "", "tight", True, [0.1], {}):
        assert problem(ask(precision=wrong), 400)["field"] == "precision"
    assert problem(ask(precision=0.5, epsilon=1), 400)["field"] == "precision"
    assert problem(ask(precision=0.5, options={"by": ["town"]}), 400)["field"] == "options"
    for made in ("release", "from_release"):
        assert problem(Api(buyer).post("quotes/", {made: release, "precision": 0.5}), 400)["field"] == "precision"
    assert problem(Api(buyer).order(dataset, epsilon=None, precision=0.5), 400)["field"] == "precision"


@pytest.mark.parametrize("typed", ["0.25", "0,25", "25%", "± 25 %"])
def test_the_portal_orders_the_epsilon_that_it_showed_for_a_precision(typed, buyer):
    dataset, client = factories.dataset(), signed_in(buyer)
    address = url("buy", dataset.pk, "statistics")
    page = client.get(address, {"epsilon": "", "precision": typed})
    epsilon = ok(asker(buyer, dataset=str(dataset.pk))(precision=0.25))["epsilon"]
    assert f"ε = {epsilon}, the least that gives your precision" in page.text
    assert f'action="{address}?epsilon={epsilon}"' in unescape(page.text)
    client.post(f"{address}?epsilon={epsilon}", as_shown(page.context["accept"]) | {"accept": "on"})
    assert float(Order.objects.get().epsilon) == epsilon


@pytest.mark.parametrize(
    ("given", "field", "words"),
    [
        ({"epsilon": ""}, "epsilon", "Give ε, or the precision"),
        ({"epsilon": 1, "precision": "5%"}, "precision", "Give either ε or a precision"),
        ({"precision": "0"}, "precision", "This must be a number above 0"),
        ({"precision": "0.0000001"}, "precision", "within reach"),
    ],
)
def test_the_portal_refuses_beside_the_field(given, field, words, buyer):
    errors = signed_in(buyer).get(url("buy", factories.dataset().pk, "statistics"), given).context["form"].errors
    assert list(errors) == [field]
    assert words in errors[field][0]
