"""No one is led to pay for a size that a release already made gives for free."""

import html
import re

import pytest

from marketplace.orders.models import Order
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.datasets.test_sample import traces
from tests.marketplace.federation.joint.test_joint import place
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.test_market import accepted
from tests.support import factories

pytestmark = pytest.mark.usefixtures("short_simulations")

TABLE = "synthetic-table"


def draw(buyer, listed, epsilon=1, product=TABLE, **options):
    return ok(Api(buyer).order(listed, "quotes/", epsilon=epsilon, product=product, options=options))["free_draw"]


def link(page, words):
    return html.unescape(re.search(f'href="([^"]+)">{words}', page.text)[1])


def order_at(client, address):
    return client.post(address, accepted(client, address)).url


@pytest.mark.parametrize("kind", ["new", "joint", "resale"])
def test_an_owner_is_led_to_the_free_draw_and_pays_only_by_choice(kind, buyer):
    one, two, client = factories.dataset(), factories.dataset(), signed_in(buyer)
    wanted = {"product": TABLE, "epsilon": 1, "options": {}}
    mine = factories.finished(place(buyer, [one, two], **wanted) if kind == "joint" else factories.order(buyer, one))
    address = url("buy", one.pk, TABLE) + "?epsilon=1&rows=77"
    if kind == "joint":
        address = url("join", one.pk, TABLE) + f"?epsilon=1&rows=77&others={two.pk}"
        assert draw(buyer, one, rows=77) is None
    elif kind == "resale":
        address = url("resale", factories.release(factories.buyer(), one, options={"rows": 77}).pk)
    assert "Tick this to pay" in client.post(address, accepted(client, address)).text
    assert not Order.objects.filter(placed_by=buyer, options__rows=77)

    order_at(client, link(client.get(address), "Draw it for free"))
    drawn = Order.objects.get(placed_by=buyer, options__rows=77)
    assert (drawn.price, drawn.budget_hold, drawn.source) == (0, None, mine.release)
    assert client.post(address, accepted(client, address) | {"again": "on"}).status_code == 302


def test_another_buyer_is_led_to_the_resale_and_then_to_the_draw(buyer):
    dataset, client = factories.dataset(), signed_in(buyer)
    release = factories.release(factories.buyer(), dataset)
    form = client.get(url("buy", dataset.pk, TABLE), {"epsilon": 1, "rows": 77})
    bought = client.get(order_at(client, link(form, f"Buy it for {release.price}")))
    order_at(client, link(bought, "Draw the size you asked for"))
    placed = Order.objects.filter(placed_by=buyer).order_by("created_at")
    assert [(each.kind, each.price, each.budget_hold) for each in placed] == [
        ("resale", release.price, None),
        ("derived", 0, None),
    ]
    assert placed[1].options == {"rows": 77}


@pytest.mark.parametrize("at_a_peer", [False, True])
def test_a_quote_gives_the_orders_that_lead_to_the_draw(at_a_peer, wire, buyer):
    dataset, listing = wire.share()
    factories.release(factories.buyer(), dataset, options={"rows": 10})
    wire.read_offers()
    shown, api = listing if at_a_peer else dataset, Api(buyer)
    way = draw(buyer, shown, rows=77)
    assert (way["owned"], way["options"], draw(buyer, shown)["options"]) == (False, {"rows": 77}, {})
    resale = ok(api.post("orders/", {"release": way["from_release"]}), 201)
    assert resale["price"] == way["price"]
    if at_a_peer:
        wire.settle(Order.objects.get(pk=resale["id"]))
    free = ok(api.post("orders/", {name: way[name] for name in ("from_release", "options")}), 201)
    assert float(free["price"]) == 0
    assert draw(buyer, shown, rows=77) == way | {"owned": True, "price": free["price"]}


def test_only_a_release_that_differs_in_size_alone_and_has_no_more_noise_is_drawn_from(buyer):
    dataset, other = factories.dataset(), factories.buyer()
    blurred, sharp = (str(factories.release(buyer, dataset, epsilon).pk) for epsilon in (0.5, 1))
    assert draw(buyer, dataset, 0.5, rows=77)["from_release"] == sharp
    assert draw(other, dataset, 0.5, rows=77)["from_release"] == blurred
    for asker in (buyer, other):
        assert draw(asker, dataset) is None
        assert draw(asker, dataset, 1.1, rows=77) is None
        assert draw(asker, dataset, rows=77, target="plan") is None
        assert draw(asker, dataset, product="clusters") is None


def test_people_and_days_are_drawn_too(buyer):
    dataset, product = traces(), "synthetic-mobility"
    factories.release(buyer, dataset, product=product, options={"people": 5, "days": 1})
    assert draw(buyer, dataset, product=product, people=9, days=2)["options"] == {"people": 9, "days": 2}
    assert draw(buyer, dataset, product=product, people=9, method="dp-where") is None
