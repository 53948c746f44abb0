"""What every map does, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from marketplace.demo.city import write_city
from tests.system.e2e.browser import look


@pytest.fixture(scope="module")
def release(market, tmp_path_factory):
    schema = write_city(file := tmp_path_factory.mktemp("city") / "city.parquet", 2000, 2, 5)
    city = market.list(file, schema.to_dict(), title="A city on maps", buyer_share=1)
    return market.buy(dataset=city, product="synthetic-mobility", epsilon=1, options={"people": 200})


def opened(page, release):
    page.goto(f"/releases/{release}/", wait_until="networkidle")
    page.locator(".legend span").first.wait_for()
    return page


def test_streets_are_fetched_only_after_a_click_and_tell_only_the_origin(market, sign_in, release, tile_server):
    tile_server.asked.clear()
    page = opened(sign_in("buyer", may_call=[f"http://{tile_server.host}/"]), release)
    switch = page.get_by_label("Show streets")
    expect(switch).to_have_accessible_description(re.compile(f"from {tile_server.host}, which would see your IP"))
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_load_state("networkidle")
    assert not tile_server.asked

    switch.check()
    page.locator(".map.with-streets").wait_for()
    expect(page.get_by_role("link", name="<b>Mock</b> maps")).to_be_visible()
    assert all(re.fullmatch(r"/\d+/\d+/\d+\.svg", path) for path, _ in tile_server.asked)
    assert {sent["Referer"] for _, sent in tile_server.asked} == {f"{market.url}/"}
    look(page, "map-streets")

    page.reload(wait_until="networkidle")
    expect(switch).not_to_be_checked()
    expect(page.locator(".leaflet-tile")).to_have_count(0)


def test_streets_that_do_not_come_are_reported(sign_in, release, tile_server, monkeypatch):
    monkeypatch.setattr(tile_server, "is_broken", True)
    page = opened(sign_in("buyer", may_call=[f"http://{tile_server.host}/"]), release)
    page.get_by_label("Show streets").check()
    expect(page.get_by_text(f"The streets could not be fetched from {tile_server.host}")).to_be_visible()
    expect(page.locator(".map.with-streets")).to_have_count(0)


def test_a_map_is_read_by_keyboard(sign_in, release):
    page = opened(sign_in("buyer"), release)
    page.get_by_label("Show the largest flows").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".map-readout")).to_contain_text("a square mile")
    before = page.locator(".map-position").inner_text()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".map-position")).not_to_have_text(before)
    after = page.locator(".map-position").inner_text()
    assert float(after.split(",")[0]) > float(before.split(",")[0])
