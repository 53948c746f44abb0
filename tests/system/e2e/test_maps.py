"""What every map does, in a browser."""

import csv
import json
import re

import pytest
import shapely
from playwright.sync_api import expect

from marketplace.demo.city import write_city
from mechanisms.products.zone_counts.options import feature
from tests.system.e2e.browser import look

MARKUP = "<img src=x>"
WEST, EAST = f"={MARKUP}, West", 'East "side"'  # zones.csv quotes both, and puts an apostrophe before the first
OVERLAPPING = """(labels) => {
  const rooms = labels.map((label) => label.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return rooms.filter((room, at) => rooms.slice(0, at).some((other) => meet(room, other))).length;
}"""


def rectangles(**sides):
    features = [feature(shapely.box(*each), name=name) for name, each in sides.items()]
    return {"type": "FeatureCollection", "features": features}


@pytest.fixture(scope="module")
def city(market, tmp_path_factory):
    schema = write_city(file := tmp_path_factory.mktemp("city") / "city.parquet", 4000, 3, 5)
    grid = [(40.31 + row / 40, -74.49 + column / 40) for row in range(40) for column in range(40)]
    places = "".join(f"{at},{MARKUP} {at},shop,{y},{x}\n" for at, (y, x) in enumerate(grid))
    ground = {
        "places": ("places.csv", f"id,name,category,latitude,longitude\n{places}"),
        "outline": ("outline.geojson", json.dumps(rectangles(land=(-74.5, 40.3, -73.5, 41.3)))),
    }
    return market.list(file, schema.to_dict(), ground, title="A city on maps", buyer_share=1)


@pytest.fixture(scope="module")
def release(market, city):
    return market.buy(dataset=city, product="synthetic-mobility", epsilon=1, options={"people": 200})


@pytest.fixture(scope="module")
def zone_counts(market, city):
    zones = rectangles(**{WEST: (-75, 40.3, -73.95, 41.3), EAST: (-73.95, 40.3, -73.6, 41.3)})
    return market.buy(dataset=city, product="zone-counts", epsilon=1, options={"zones": zones})


def rows_of(market, release, name):
    return list(csv.DictReader(market.download(release, name).decode().splitlines()))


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
    position = page.locator(".map-position")
    before = position.inner_text().split(",")[0]
    page.keyboard.press("ArrowUp")
    # The key is let go before the map has glided, when the longitude may already be rounded another way.
    expect(position).to_have_text(re.compile(rf"^(?!{re.escape(before)},)\d"))
    assert float(position.inner_text().split(",")[0]) > float(before)


def test_places_are_named_as_text_and_never_overlap(sign_in, release):
    page = opened(sign_in("buyer"), release)
    for _ in range(2):
        expect(page.locator(".map-label.place").nth(5)).to_contain_text(MARKUP)
        assert not page.locator(".map-label").evaluate_all(OVERLAPPING)
        page.get_by_role("button", name="Zoom in").click()
    expect(page.locator("#flows")).to_contain_text(f"near {MARKUP}")
    names = re.findall(r"near (.+?)\t", page.locator("#flows").inner_text())
    assert len(names) == len(set(names))
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_label("Name places").uncheck()
    expect(page.locator(".map-label.place")).to_have_count(0)


def test_shading_stops_at_the_outline_unless_that_is_turned_off(sign_in, zone_counts):
    page = opened(sign_in("buyer"), zone_counts)
    page.get_by_label("Name places").uncheck()
    page.get_by_label("Show trips").uncheck()

    def patches():
        """West of the outline in a shaded zone, and inside both."""
        page.locator(".map").scroll_into_view_if_needed()
        area = page.locator(".map").bounding_box()
        x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 4
        return [page.screenshot(clip={"x": x + aside, "y": y, "width": 4, "height": 4}) for aside in (-200, 50)]

    outside, inside = patches()
    assert outside != inside
    page.get_by_label("Shade only inside the outline").uncheck()
    spilled, still_inside = patches()
    assert spilled != outside
    assert still_inside == inside


def test_zone_counts_show_the_files_figures_for_a_time_and_a_zone(market, sign_in, zone_counts):
    def row(name, **keys):
        (found,) = (each for each in rows_of(market, zone_counts, name) if keys.items() <= each.items())
        return [f"{int(found[column]):,}" for column in ("estimate", "low", "high")]

    page, when = opened(sign_in("buyer"), zone_counts), {"days": "weekdays", "hours": "07:00-10:00"}
    expect(page.locator(".map-label.zone")).to_have_count(2)
    page.get_by_label("When").select_option("Weekdays, 07:00–10:00")
    trips, low, high = row("trips.csv", origin=f"'{WEST}", destination=EAST, **when)
    expect(page.get_by_role("row", name=f"{WEST} {EAST} {trips} {low} to {high}")).to_be_visible()

    page.get_by_label("Show trips").uncheck()
    page.keyboard.press("Tab")
    people, low, high = row("presence.csv", zone=f"'{WEST}", **when)
    expect(page.locator(".map-readout")).to_contain_text(f"{WEST} About {people} people ({low} to {high})")
    page.keyboard.press("Enter")
    expect(page.locator("#flows-title")).to_contain_text(f"from and to {WEST}")

    page.get_by_label("Show trips").check()
    page.locator(".map-label.zone", has_text=EAST).click(force=True)
    expect(page.locator("#zone option:checked")).to_have_text(EAST)
    expect(page.locator(".legend")).to_contain_text("Arriving")
    expect(page.locator("#flows tbody tr").filter(has_not_text=EAST)).to_have_count(0)
    expect(page.locator("main img")).to_have_count(0)
    look(page, "map-zone-counts")


def test_the_table_of_flows_names_hexagons_as_the_files_do(market, sign_in, city):
    hexagons = market.buy(dataset=city, product="zone-counts", epsilon=1, options={"zones": 5})
    first = opened(sign_in("buyer"), hexagons).locator("#flows tbody tr").first.inner_text()
    pairs = {(row["origin"], row["destination"]) for row in rows_of(market, hexagons, "trips.csv")}
    assert tuple(re.findall(r"\((\w{15})\)", first)) in pairs


def test_trips_outside_every_zone_are_told_apart(market, sign_in, city):
    zones = rectangles(corner=(-74.5, 40.3, -74.2, 40.6))
    counts = market.buy(dataset=city, product="zone-counts", epsilon=1, options={"zones": zones})
    expect(opened(sign_in("buyer"), counts).locator("#summary")).to_contain_text("start and end outside every zone")
