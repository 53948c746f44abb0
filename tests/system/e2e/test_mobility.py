"""Location data on a running market."""

import json
import subprocess

from playwright.sync_api import expect

from marketplace.demo.city import write_city
from tests.system.e2e.browser import follow, press, upload
from tests.system.e2e.market import STOA, environment


def test_a_city_is_uploaded_bought_and_seen_hour_by_hour(sign_in, tmp_path):
    zone = write_city(file := tmp_path / "city.parquet", 2000, 3, 1).zone.key
    provider = sign_in("provider")
    upload(provider, "A city in a browser", file)
    provider.get_by_label("This is location data").check()
    for role in ("Time", "Latitude", "Longitude"):
        provider.get_by_label(role, exact=True).and_(provider.locator("select")).select_option(role.lower())
    provider.get_by_label("Time zone").select_option(zone)
    provider.get_by_label("Which column tells one person").select_option(label="person")
    expect(provider.get_by_label("Most rows for one person")).to_be_hidden()
    press(provider, "Review")
    provider.get_by_text("The box and the period").wait_for()
    for box in provider.get_by_label("Declare these").all():
        box.check()
    with provider.expect_navigation():
        press(provider, "Declare the ticked columns")
    provider.get_by_label("Orders within the limits run at once").check()
    press(provider, "List the data set")
    provider.get_by_text("Published columns").wait_for()

    buyer = sign_in("buyer")
    follow(buyer, "A city in a browser")
    expect(buyer.get_by_text(zone)).to_be_visible()
    expect(buyer.get_by_text("Synthetic table")).to_have_count(0)
    press(buyer, "Order: Synthetic mobility")
    buyer.get_by_label("I accept the licence").check()
    press(buyer, "Place the order")
    press(buyer, "Open the release")
    buyer.locator("#flows tbody tr").nth(9).wait_for()

    def picture_at(hour):
        buyer.get_by_role("slider").fill(str(hour))
        expect(buyer.locator("output")).to_have_text(f"{hour:02}:00–{hour:02}:59")
        buyer.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        return buyer.locator(".map canvas").evaluate_all("all => all.map((canvas) => canvas.toDataURL())")

    noon = picture_at(11)
    assert picture_at(3) != noon
    assert picture_at(11) == noon
    buyer.get_by_label("Show the largest flows").check()
    assert picture_at(11) != noon


def test_the_demo_lists_a_generated_city_and_buys_nothing_from_it(market):
    listed = {dataset["title"]: dataset for dataset in market.call("buyer", "GET", "datasets/").json()["results"]}
    city = listed["Example city (generated data)"]
    assert city["kind"] == "mobility"
    assert market.first_orders
    assert city["id"] not in str(market.first_orders)


def test_a_running_node_lists_an_imported_file(market, tmp_path):
    schema = write_city(file := tmp_path / "city.parquet", 200, 2, 2)
    (described := tmp_path / "schema.json").write_text(json.dumps(schema.to_dict()))
    options = ["--provider", "provider", "--title", "Imported", "--schema", described, "--epsilon-cap", "4"]
    dataset = subprocess.check_output([STOA, "import", file, *options], env=environment(market.home), text=True)
    assert market.settled("provider", f"datasets/{dataset.strip()}/")["status"] == "listed"
