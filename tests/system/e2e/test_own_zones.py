"""In Chromium, a provider makes the land public, and a planner orders counts for a file of zones."""

import json

import shapely
from playwright.sync_api import expect

from tests.support import call_records
from tests.support.large_zones import SUMMARY, zones
from tests.system.e2e.browser import follow, look, press


def listed(market, folder, title):
    (file := folder / "calls.csv").write_bytes(call_records.records().read())
    return market.list(file, call_records.SCHEMA, {"towers": ("towers.csv", call_records.towers().read())}, title=title)


def chosen(name, text):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}


def test_a_provider_adds_an_outline_and_makes_the_towers_public(market, sign_in, tmp_path):
    page = sign_in("provider")
    page.goto("/provide/upload/")
    page.get_by_text("Add towers, places or an outline").click()
    expect(page.get_by_label("The table of towers is public")).not_to_be_checked()
    look(page, "ground-upload")
    page.goto(f"/provide/{listed(market, tmp_path, 'Calls on land')}/")
    follow(page, "Change the places or outline")
    for west, name in ((2, "ground-refused"), (-75, "ground-managed")):
        outline = shapely.to_geojson(shapely.box(west, 40, west + 1, 41))
        page.get_by_label("Outline of the area").set_input_files(chosen("city.geojson", outline))
        page.get_by_label("The table of towers is public").check()
        press(page, "Save")
        page.get_by_text("outside the data's area" if west > 0 else "towers, inside an outline").wait_for()
        look(page, name)


def test_a_file_of_zones_is_sent_once_and_the_quote_follows(market, sign_in, tmp_path):
    page, posts = sign_in("buyer"), []
    page.goto(f"/datasets/{listed(market, tmp_path, 'Calls by zone')}/order/zone-counts/")
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))
    quote, menu, chooser = (
        page.locator("#quote"),
        page.get_by_label("Zones", exact=True),
        page.get_by_label("Or your own zones"),
    )
    chooser.set_input_files(chosen("wards.shp", "not GeoJSON"))
    page.get_by_text("The file is not JSON").wait_for()
    look(page, "zones-refused")
    chooser.set_input_files(chosen("wards.geojson", json.dumps(zones())))
    expect(quote).to_contain_text(SUMMARY)
    page.get_by_label("Hours").fill("7-99")
    page.get_by_text("needs times from 0 to 24").wait_for()
    page.get_by_label("Hours").fill("7-10, 16:30-19")
    expect(quote).to_contain_text("16:30-19:00")
    menu.select_option("5")
    expect(quote).to_contain_text("H3 resolution 5")
    menu.select_option(label="Your file wards.geojson")
    expect(quote).to_contain_text(SUMMARY)
    page.reload()
    expect(quote).to_contain_text(SUMMARY)
    look(page, "zones-quoted")
    assert len(posts) == 2
    page.get_by_label("I accept the licence").check()
    press(page, "Place the order")
    page.get_by_role("button", name="Open the release").wait_for()
    expect(page.get_by_text(SUMMARY)).to_be_visible()
