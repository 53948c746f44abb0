"""Whoever is told that an order does not fit is told which limit binds."""

import html

import pytest

from marketplace.datasets.services import update_offer
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

PURE = {"delta": 0, "epsilon_cap": 3, "max_order_epsilon": 3}


def text_of(user, *address, **query):
    return html.unescape(signed_in(user).get(url(*address), query).text)


def use_up(buyer, dataset):
    largest = ok(Api(buyer).order(dataset, "quotes/"))["largest_order_epsilon"]
    factories.order(buyer, dataset, largest, product="clusters")


@pytest.mark.parametrize(
    ("share", "limit", "words"),
    [("0.5", "buyer_share", "has used its share of the budget"), ("1", "epsilon_cap", "budget is all spent")],
)
def test_a_buyer_with_no_room_is_told_why(share, limit, words, buyer):
    dataset = factories.dataset(buyer_share=share, **PURE)
    use_up(buyer, dataset)
    assert words in text_of(buyer, "listing", dataset.pk)
    for form in (
        text_of(buyer, "buy", dataset.pk, "synthetic-table"),
        text_of(buyer, "buy", dataset.pk, "decision-tree"),
        text_of(buyer, "join", dataset.pk, "clusters", epsilon=1, others=factories.dataset(**PURE).pk),
    ):
        assert (form.count(words), form.count("No new order fits"), form.count("does not fit")) == (1, 1, 0)
    assert ok(Api(buyer).order(dataset, "quotes/"))["limit"] == limit
    assert words in problem(Api(buyer).order(dataset), 409)["detail"]
    assert ("No new order fits" in text_of(factories.buyer(), "listing", dataset.pk)) == (limit == "epsilon_cap")


def test_a_joint_quote_names_the_data_set_whose_limit_binds(buyer):
    wide, narrow = factories.dataset(), factories.dataset(title="Narrow", max_order_epsilon="0.25")
    quote = ok(Api(buyer).order(wide, "quotes/", dataset=None, datasets=[str(wide.pk), str(narrow.pk)]))
    assert (quote["limit"], quote["limited_by"]) == ("max_order_epsilon", str(narrow.pk))
    page = text_of(buyer, "join", wide.pk, "synthetic-table", epsilon=1, others=narrow.pk)
    assert "not fit “Narrow”. The largest order that fits is ε = 0.25, which is the provider's limit for one" in page


def test_the_order_form_names_the_limit_that_binds_at_a_peer(wire, provider, buyer):
    dataset, listing = wire.share(provider, buyer_share="0.2", **PURE)
    use_up(buyer, listing)
    assert "Your organisation has used its share" in text_of(buyer, "buy", listing.pk, "synthetic-table")
    update_offer(provider, dataset, buyer_share=1)
    assert "your node's buyers may use together" in text_of(buyer, "buy", listing.pk, "synthetic-table", epsilon=3)
