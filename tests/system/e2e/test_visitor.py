"""A provider dresses the shop window, and a visitor goes from it to the order form."""

import json

from playwright.sync_api import expect

from tests.marketplace.portal.pages import small_table
from tests.system.e2e.browser import DESKTOP, PHONE, follow, look, press

TITLE = "Members of a <b>club</b>"
SCHEMA = {"fields": [{"name": "age", "type": "integer", "description": "At joining"}, {"name": "plan"}]}


def test_a_visitor_finds_what_was_made_public_and_signs_in_to_order(market, sign_in):
    form = {"title": TITLE, "schema": json.dumps(SCHEMA), "epsilon_cap": "10", "fresh_budget": "true"}
    files = {"file": ("club.csv", small_table(seed=22))}
    dataset = market.call("provider", "POST", "datasets/", data=form, files=files).json()["id"]
    assert market.settled("provider", f"datasets/{dataset}/")["status"] == "listed"
    visitor = sign_in(None)
    expect(visitor.get_by_role("heading", level=1)).to_contain_text("nobody can buy a person")
    expect(visitor.get_by_role("link", name=TITLE)).to_have_count(0)

    provider = sign_in("provider")
    provider.goto("/")
    look(provider, "home-provider")
    provider.goto(f"/provide/{dataset}/")
    press(provider, "Describe")
    provider.get_by_label("Tags").fill("Clubs, sport")
    provider.get_by_label("How often it is updated").select_option("monthly")
    provider.get_by_label("Unit of age").fill("years")
    provider.get_by_label("Show this listing to visitors").check()
    look(provider, "describe")
    press(provider, "Save the description")
    press(provider, "Charts")
    provider.get_by_label("Show the noisy counts from listing").check()
    press(provider, "Save the charts")
    expect(provider.get_by_text("The charts are saved.")).to_be_visible()
    look(provider, "charts")

    for size in (PHONE, DESKTOP):
        visitor.set_viewport_size(size)
        visitor.goto("/")
        follow(visitor, "clubs")
        expect(visitor.get_by_text("1 data set, newest first")).to_be_visible()
        follow(visitor, TITLE)
        for words in ("At joining", "(years)", "Monthly", "People by plan"):
            expect(visitor.get_by_role("main")).to_contain_text(words)
    look(visitor, "public-listing")
    visitor.goto("/")
    look(visitor, "front")
    follow(visitor, TITLE)
    press(visitor, "Sign in to order")
    visitor.get_by_label("Username").fill("buyer")
    visitor.get_by_label("Password").fill(market.passwords["buyer"])
    press(visitor, "Sign in")
    expect(visitor.get_by_role("button", name="Order: Statistics")).to_be_visible()
    look(visitor, "listing-with-charts")
    follow(visitor, "Home")
    expect(visitor.get_by_role("heading", name="Your latest deliveries")).to_be_visible()
    look(visitor, "home-buyer")
    market.call("provider", "POST", f"datasets/{dataset}/withdraw/")
