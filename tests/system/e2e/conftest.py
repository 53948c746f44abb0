import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.e2e.browser import launch, press
from tests.system.e2e.market import SEEDED, running_demo
from tests.system.e2e.tile_server import running_tile_server

PATIENCE_MS = 240_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def sign_in(market):
    """Opens the catalogue for a role, or the front page for None.

    No page may raise an error or call another host, unless it `may_call` that.
    """
    faults = []

    def open_page(role, may_call=()):
        allowed = (market.url, "data:", *may_call)
        page = browser.new_context(base_url=market.url).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        page.goto("/catalogue/" if role else "/")
        if not role:
            return page
        page.get_by_label("Username").fill(role)
        page.get_by_label("Password").fill(market.passwords[role])
        press(page, "Sign in")
        return page

    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield open_page
    assert not faults


@pytest.fixture(scope="package")
def tile_server():
    with running_tile_server() as server:
        yield server


@pytest.fixture(scope="package")
def market(tmp_path_factory, tile_server):
    """It stops with this folder's tests, since even idle workers poll."""
    with running_demo(tmp_path_factory.mktemp("market"), **SEEDED, **tile_server.settings) as running:
        running.first_orders = running.call("buyer", "GET", "orders/").json()["results"]
        yield running
