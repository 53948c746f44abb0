"""What pages say of a budget, and of what is on sale, is true and is enough to decide on."""

import html

import pytest
from django.utils.html import strip_tags

from marketplace.care import availability, cap_changes
from marketplace.operations import stops
from marketplace.orders import services as orders
from marketplace.orders.quotes import OrderRequest
from marketplace.portal.templatetags.spending import share
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


def read(user, *address):
    return " ".join(html.unescape(strip_tags(signed_in(user).get(url(*address)).text.replace("><", "> <"))).split())


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_a_provider_sees_what_an_order_takes_and_leaves(delta, provider, buyer):
    dataset, api = factories.dataset(provider, approval="manual", delta=delta), Api(provider)
    factories.order(factories.buyer(), dataset, 0.5)
    before = ok(api.get(f"datasets/{dataset.pk}/budget/"))["share_left"]
    order = factories.order(buyer, dataset, fresh=True)
    page, sales = read(provider, "order", order.pk), read(provider, "sales")
    takes = ok(api.post(f"orders/{order.pk}/approve/"))["budget_share"]
    after = ok(api.get(f"datasets/{dataset.pk}/budget/"))["share_left"]
    assert takes == pytest.approx(before - after)
    assert f"It takes {share(takes)} of the lifetime budget" in page
    assert f"Approving leaves {share(after)} for new orders, and rejecting leaves {share(before)}." in page
    assert f"{share(takes)} of the budget" in sales


def test_a_provider_sees_that_a_resale_takes_no_budget_and_tells_releases_apart(provider, buyer):
    dataset = factories.dataset(provider)
    releases = [factories.release(buyer, dataset, product="clusters", options={"k": k}) for k in (2, 3)]
    for page in (read(provider, "manage", dataset.pk), read(provider, "sales"), read(buyer, "purchases")):
        assert ("k: 2" in page, "k: 3" in page) == (True, True)
    dataset.approval = "manual"
    dataset.save()
    resale = orders.place(factories.buyer(), OrderRequest(release=releases[0].pk))
    assert "It takes none of the budget" in read(provider, "order", resale.pk)


@pytest.mark.parametrize(
    ("limit", "badge"),
    [("frozen", "Frozen"), ("provider_suspended", "Suspended"), ("paused", "Paused"), ("withdrawn", "Withdrawn")],
)
def test_a_data_set_that_takes_no_orders_is_not_called_listed_and_offers_none(limit, badge, provider, buyer, admin):
    dataset = factories.dataset(provider)
    assert "Customers Listed" in read(provider, "manage", dataset.pk)
    {
        "frozen": lambda: stops.freeze(admin, dataset, "A complaint"),
        "provider_suspended": lambda: stops.suspend(admin, provider.organisation, "A complaint"),
        "paused": lambda: availability.pause(provider, dataset),
        "withdrawn": lambda: availability.withdraw(provider, dataset),
    }[limit]()
    page = read(provider, "manage", dataset.pk)
    assert (f"Customers {badge}" in page, "Listed" in page, "Largest order None" in page) == (True, False, True)
    for user, table in ((provider, "datasets"), (admin, "budgets")):
        assert '"Largest order ε">0<' in signed_in(user).get(url(table)).text
        assert badge in read(user, table)
    is_hidden = limit in ("paused", "withdrawn")
    assert (f"is {limit}" if is_hidden else "Your largest order None") in read(buyer, "listing", dataset.pk)
    budget = ok(Api(provider if is_hidden else buyer).get(f"datasets/{dataset.pk}/budget/"))
    assert (budget["largest_order_epsilon"], budget["limit"]) == (0, limit)


def test_a_suspended_buyer_alone_is_offered_no_order(buyer, admin):
    dataset = factories.dataset()
    stops.suspend(admin, buyer.organisation, "Unpaid")
    page = read(buyer, "listing", dataset.pk)
    assert ("Your largest order None" in page, "since your organisation is suspended" in page) == (True, True)
    assert "Your largest order ε" in read(factories.buyer(), "listing", dataset.pk)


def test_a_lowered_cap_is_told_apart_from_the_guarantee(provider, buyer):
    dataset = factories.dataset(provider, epsilon_cap=6)
    assert "Lifetime cap ε 6" in read(buyer, "listing", dataset.pk)
    cap_changes.change_cap(provider, dataset.ledger, 5)
    for page in (read(buyer, "listing", dataset.pk), read(provider, "ledger", dataset.ledger_id)):
        assert "Cap, as lowered ε 5 Lifetime guarantee ε 6" in page
        assert "Lifetime cap" not in page
