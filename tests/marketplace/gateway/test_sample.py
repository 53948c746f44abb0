"""The gateway's page: its categories, its sample call, and the way to a table of places."""

import html
import json
import re
import shlex

from django.core.files.storage import default_storage

from marketplace.datasets import ground
from marketplace.gateway import services
from tests.marketplace.gateway.calls import caller, ids, listed
from tests.marketplace.gateway.mocks import page, serving
from tests.marketplace.gateway.town import PLACES, path
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

ODD = "<i>it's $(id)</i>"


def table(*rows):
    return factories.csv_file("id,category,latitude,longitude\n" + "".join(f"{row}\n" for row in rows))


def paste(gateways, dataset, browser):
    """The page with a new token, the query of its sample as a shell reads it, and the answer."""
    text = browser.post(url("gateway", dataset.pk), {"name": "app"}).text
    command = html.unescape(re.search(r"<code>(curl .*?)</code>", text, re.DOTALL)[1])
    _, address, _, header, _, body = shlex.split(command.replace("\\\n", ""))
    assert address == f"http://127.0.0.1:8100{path(dataset.pk)}"
    gateways.refresh()
    return text, json.loads(body)["query"], ids(caller(gateways, dataset, header.split()[-1])(content=body))


def test_a_table_that_is_added_and_then_replaced_is_listed_and_answers_the_sample(gateways, provider):
    dataset, browser = listed(provider, places=False), signed_in(provider)
    upload = url("ground", dataset.pk)
    assert f'href="{upload}"' in browser.get(url("gateway", dataset.pk), follow=True).text
    assert browser.post(upload, {"places": table("a,Bar,40.71,-73.99", "b,Bar,40.79,-73.91", "c,bar,40.72,-73.95")}).url
    assert browser.post(url("gateway-settings", dataset.pk), {"k": 2}).url == url("gateway", dataset.pk)
    text, query, found = paste(gateways, dataset, browser)
    assert (re.findall(r"<li><code>(.*?)</code> (\d+)", text), query["category"], found) == (
        [("Bar", "3")],
        "Bar",
        ["b"],
    )

    browser.post(upload, {"places": table("x,far,10,10", "y,far,11,11", f"z,{ODD},40.7,-74")})
    text, query, found = paste(gateways, dataset, browser)
    assert (query["category"], found) == (ODD, ["z"])
    assert f"<code>{html.escape(ODD)}</code> 1" in text
    assert "<i>" not in text


def test_without_known_categories_the_sample_has_none(gateways, town, provider, admin):
    browser = signed_in(provider)
    ground.change(provider, town, places=table("a,,40.75,-73.95"))
    assert paste(gateways, town, browser)[1:] == ({"radius": 500}, ["a"])
    with serving(lambda _: page(PLACES)) as (address, _):
        services.set_up(provider, town, service=services.allow_service(admin, "Maps", address).pk)
        _, query, found = paste(gateways, town, browser)
    assert (query, len(found)) == ({"nearest": 5}, 5)


def test_a_lost_table_is_named(town, provider):
    default_storage.delete(town.places_key)
    assert "cannot be read" in signed_in(provider).get(url("gateway", town.pk)).text
