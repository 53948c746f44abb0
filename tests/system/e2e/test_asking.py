"""A buyer builds a question in Chromium, with and without script."""

import pytest
from playwright.sync_api import expect

from tests.marketplace.portal.pages import small_table
from tests.system.e2e.browser import look, press
from tests.system.e2e.market import wait_for

SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "town", "constraints": {"enum": [f"Town {number}" for number in range(1, 41)]}},
        {"name": "income", "type": "number", "constraints": {"minimum": 0, "maximum": 200_000}},
        {"name": "joined", "type": "date", "constraints": {"minimum": "2023-01-01", "maximum": "2023-12-31"}},
    ]
}


@pytest.fixture(scope="module")
def address(market, tmp_path_factory):
    (file := tmp_path_factory.mktemp("asking") / "club.csv").write_text(small_table(seed=1))
    return f"/datasets/{market.list(file, SCHEMA, title='A club to ask', approval='manual')}/order/statistics/"


def row(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_the_form_grows_with_each_choice_and_the_quote_follows(address, sign_in):
    page = sign_in("buyer")
    page.goto(address)
    quote, first_filter = page.locator("#quote"), row(page, "Only rows where 1")
    row(page, "Measures 2").get_by_label("Measure").select_option("Mean")
    row(page, "Measures 2").get_by_label("Column").select_option("income")
    column = row(page, "Group by 1").get_by_label("Column")
    column.focus()
    column.select_option("joined")
    row(page, "Group by 1").get_by_label("Unit of time").select_option("Year")
    expect(column).to_be_focused()
    first_filter.get_by_label("Column").select_option("town")
    first_filter.get_by_role("searchbox").fill("town 12")
    expect(first_filter.get_by_role("checkbox", name="Town")).to_have_count(1)
    first_filter.get_by_label("Town 12").check()
    first_filter.get_by_label("Keep").select_option("All the others")
    row(page, "Only rows where 2").get_by_label("Column").select_option("age")
    row(page, "Only rows where 2").get_by_label("Minimum").fill("old")
    row(page, "Only rows where 2").get_by_text("is not a plain number").wait_for()
    look(page, "asking-refused")

    first_filter.get_by_label("Column").select_option("None")
    row(page, "Only rows where 2").get_by_label("Minimum").fill("30")
    page.get_by_label("precision that you need").fill("90%")
    expect(page.get_by_label("Privacy budget")).to_have_value("")
    expect(quote).to_contain_text("the least that gives your precision")
    expect(page.locator(".wrong")).to_have_count(0)
    page.reload()
    words = "measures: number of rows, mean of income; by: year of joined; where: age is at least 30"
    expect(quote).to_contain_text(words)
    look(page, "asking-quoted")
    page.get_by_label("I accept the licence").check()
    press(page, "Place the order")
    page.get_by_text("Awaiting approval").wait_for()
    expect(page.locator("main")).to_contain_text(words)


def before_the_script(page, address, choose, edit=lambda script: script):
    """Opens the page as a slow line would, where there is time to `choose` before the script comes."""
    held = []
    page.route("**/quote*.js", lambda route: held.append(route))
    page.goto(address, wait_until="commit")
    page.wait_for_function("document.readyState === 'interactive'")
    choose(page)
    wait_for(lambda: page.title() and held, "the script to be asked for")  # routes are handled only during a call
    (route,) = held
    route.fulfill(response=(sent := route.fetch()), body=edit(sent.text()))
    page.wait_for_load_state()


def group_by_town(page):
    row(page, "Group by 1").get_by_label("Column").select_option("town")


def ask_for_a_precision(page):
    page.get_by_label("Privacy budget").fill("")
    page.get_by_label("precision that you need").fill("90%")


@pytest.mark.parametrize(
    ("choose", "words"), [(group_by_town, "by: town"), (ask_for_a_precision, "the least that gives your precision")]
)
def test_the_quote_follows_a_choice_made_before_the_script_came(address, sign_in, choose, words):
    before_the_script(page := sign_in("buyer"), address, choose)
    expect(page.locator("#quote")).to_contain_text(words)


def test_twin_a_script_that_only_listens_offers_the_old_order(address, sign_in):
    def only_listening(script):
        return script.replace("of changedEarly", "of []")

    before_the_script(page := sign_in("buyer"), address, group_by_town, only_listening)
    assert page.get_by_role("button", name="Place the order").is_enabled()
    assert "town" not in page.locator("#quote").inner_text()


def test_an_untouched_form_keeps_its_quote(address, sign_in):
    before_the_script(page := sign_in("buyer"), address, lambda page: page.get_by_label("I accept the licence").check())
    assert page.get_by_role("button", name="Place the order").is_enabled()
    assert page.get_by_label("I accept the licence").is_checked()


def test_going_back_shows_a_form_and_a_quote_that_agree(address, sign_in):
    page = sign_in("buyer")
    page.goto(address)
    page.route("**/order/**", lambda route: route.request.resource_type == "fetch" or route.continue_())  # unanswered
    group_by_town(page)
    press(page, "Update the quote")
    expect(page.locator("#quote")).to_contain_text("by: town")
    page.go_back()
    assert "by: town" not in page.locator("#quote").inner_text()
    assert row(page, "Group by 1").get_by_label("Column").input_value() == ""


def test_the_form_needs_no_script(address, market, sign_in):
    signed_in = sign_in("buyer").context
    without = {"base_url": market.url, "storage_state": signed_in.storage_state(), "java_script_enabled": False}
    page = signed_in.browser.new_context(**without).new_page()
    page.goto(address)
    row(page, "Group by 1").get_by_label("Column").select_option("age")
    row(page, "Only rows where 1").get_by_label("Column").select_option("town")
    press(page, "Update the quote")
    page.get_by_label("Width of a range").fill("25")
    page.get_by_label("Town 3", exact=True).check()
    press(page, "Get a quote")
    page.get_by_label("I accept the licence").check()
    press(page, "Place the order")
    page.get_by_text("Awaiting approval").wait_for()
    expect(page.locator("main")).to_contain_text("by: age in ranges of 25; where: town is Town 3")
