"""Going back from an order shows that order, and a second one takes a choice."""

import pytest

from marketplace.orders import services as orders
from marketplace.orders.models import Order
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.test_market import accepted
from tests.support import factories

pytestmark = pytest.mark.usefixtures("short_simulations")

SAID = "has already ordered this"


@pytest.fixture(params=["new", "remote", "joint", "derived"])
def address(request, wire, buyer):
    dataset, listing = wire.share()
    if request.param == "derived":
        return url("derive", factories.release(buyer, dataset).pk, "synthetic-table") + "?rows=20"
    if request.param == "joint":
        return url("join", dataset.pk, "synthetic-table") + f"?epsilon=0.2&others={factories.dataset().pk}&rows=20"
    return (
        url("buy", (listing if request.param == "remote" else dataset).pk, "synthetic-table") + "?epsilon=0.2&rows=20"
    )


def test_back_shows_the_first_order_and_a_second_takes_a_tick(address, buyer):
    client, mine = signed_in(buyer), Order.objects.filter(placed_by=buyer, joint=None, options__rows=20)
    assert SAID not in client.get(address).text
    form, other_tab = accepted(client, address), accepted(client, address)
    first = client.post(address, form).url
    back = client.get(address).text
    assert (SAID in back, first in back, "Place the order" in back) == (True, True, False)
    assert SAID not in client.get(address + "1").text

    assert "was already placed" in client.post(address, form, follow=True).text
    for unticked in (other_tab, accepted(client, address)):
        assert "Tick this to order it again" in client.post(address, unticked).text
    assert mine.count() == 1
    assert client.post(address, other_tab | {"again": "on"}).url != first
    assert mine.count() == 2


def test_only_ones_own_standing_orders_for_the_same_data_sets_count(buyer):
    one, two, three = (factories.dataset() for _ in range(3))

    def earlier(by, *datasets, path="quotes/"):
        ids = [str(each.pk) for each in datasets]
        answer = Api(by).order(datasets[0], path, **{"dataset": None, "datasets": ids} if ids[1:] else {})
        return [order["id"] for order in ok(answer)["earlier_orders"]] if path == "quotes/" else ok(answer, 201)["id"]

    alone, joint = factories.order(buyer, one, 0.5), earlier(buyer, one, two, path="orders/")
    assert (earlier(buyer, one), earlier(buyer, two, one)) == ([str(alone.pk)], [joint])
    assert earlier(buyer, two) == earlier(buyer, one, three) == earlier(buyer, one, two, three) == []
    assert earlier(factories.buyer(), one) == []
    sharper = signed_in(buyer).get(url("buy", one.pk, "synthetic-table"), {"epsilon": 1}).text
    assert (SAID in sharper, "Place the order" in sharper) == (True, True)
    orders.cancel(buyer, alone)
    assert earlier(buyer, one) == []


@pytest.mark.parametrize("approval", ["manual", "automatic"])
def test_back_from_a_resale_leads_to_its_order(approval, buyer):
    dataset, client = factories.dataset(), signed_in(buyer)
    address = url("resale", factories.release(factories.buyer(), dataset, product="clusters").pk)
    dataset.approval = approval
    dataset.save()
    first = client.post(address, accepted(client, address)).url
    back = client.get(address).text
    assert (first in back, 'name="accept"' in back) == (True, False)
