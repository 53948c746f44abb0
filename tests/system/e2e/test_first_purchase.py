"""A buyer who has never heard of ε goes from a question to its answer, in Chromium."""

import pytest
from playwright.sync_api import expect

from marketplace.demo.examples import subscribers
from tests.system.e2e.browser import DESKTOP, PHONE, look, press


@pytest.fixture(scope="module")
def dataset(market, tmp_path_factory):
    example = subscribers(people=5_000, seed=11)
    (file := tmp_path_factory.mktemp("first") / "members.csv").write_bytes(example.content)
    return market.list(file, example.schema.to_dict(), title="Club members", max_order_epsilon=1)


@pytest.mark.parametrize(("size", "column", "group"), [(DESKTOP, "plan", "family"), (PHONE, "region", "north")])
def test_a_first_purchase_needs_no_knowledge_of_epsilon(market, sign_in, dataset, size, column, group):
    buyer = sign_in("buyer")
    buyer.set_viewport_size(size)
    budget = market.call("buyer", "GET", f"datasets/{dataset}/budget/").json()
    buyer.goto(f"/datasets/{dataset}/")
    buyer.locator("#questions .cards > div", has_text="How many, how much, by group?").get_by_role("button").click()
    buyer.locator("#rows-by select").first.select_option(column)
    expect(buyer.locator("#quote")).to_contain_text(column)

    offers = buyer.locator("#tiers").get_by_role("link")
    expect(offers).to_contain_text(["Cheapest", "Balanced", "Sharpest"])
    balanced = offers.filter(has_text="Balanced")
    expect(balanced).to_contain_text("40.00 credits")
    expect(balanced).to_contain_text("within about ±")
    balanced.click()
    expect(balanced).to_have_attribute("aria-current", "true")
    expect(balanced).to_be_focused()
    expect(buyer.locator("#quote")).to_contain_text("40.00 credits")
    assert market.call("buyer", "GET", f"datasets/{dataset}/budget/").json() == budget
    if size == DESKTOP:  # it looks at both widths, and ends at this one
        look(buyer, "first-offers")

    buyer.get_by_label("I accept the licence").check()
    press(buyer, "Place the order")
    press(buyer, "Open the release")
    expect(buyer.locator("main")).to_contain_text(group)
    order = market.call("buyer", "GET", "orders/", params={"dataset": dataset}).json()["results"][0]
    assert (order["price"], order["epsilon"], order["options"]["by"]) == ("40.00", 0.3, [column])
