"""A buyer who does not know what ε is goes from a search to a release, in Chromium."""

from playwright.sync_api import expect

from marketplace.demo.examples import subscribers
from tests.system.e2e.browser import follow, look, press
from tests.system.e2e.market import wait_for

TITLE = "Streaming subscribers"


def test_a_buyer_searches_tries_weighs_the_noise_orders_and_is_told(market, sign_in, tmp_path):
    example = subscribers(people=5_000, seed=7)
    (file := tmp_path / "streaming.csv").write_bytes(example.content)
    market.list(file, example.schema.to_dict(), title=TITLE, description=example.description, approval="manual")

    buyer = sign_in("buyer")
    buyer.get_by_role("searchbox").fill("streaming monthly_spend")
    buyer.get_by_label("Kind").select_option("Mobility")
    press(buyer, "Search")
    buyer.get_by_text("No data set matches").wait_for()
    buyer.get_by_label("Kind").select_option("Table")
    buyer.get_by_label("Has budget left").check()
    press(buyer, "Search")
    expect(buyer.locator(".cards h2")).to_have_text([TITLE])
    look(buyer, "buyer-catalogue")

    follow(buyer, TITLE)
    with buyer.expect_download() as download:
        follow(buyer, "free sample")
    assert download.value.path().read_text().startswith('"age","region"')
    look(buyer, "buyer-listing")

    listing = buyer.url
    press(buyer, "Order: Synthetic table")
    quote = buyer.locator("#quote")
    buyer.get_by_role("slider").press("Home")
    quote.get_by_text("This would be mostly noise").wait_for()
    expect(quote).to_contain_text("11.00 credits")
    look(buyer, "buyer-noisy-quote")
    buyer.get_by_label("Rows").fill("0")
    buyer.get_by_text("greater than or equal to 1").wait_for()
    buyer.get_by_label("Rows").fill("4000")
    buyer.get_by_label("Privacy budget").fill("0.8")
    quote.get_by_text("90.00 credits").wait_for()
    expect(buyer.locator(".wrong, .notice:visible")).to_have_count(0)
    buyer.get_by_label("I accept the licence").check()
    press(buyer, "Place the order")
    buyer.get_by_text("Awaiting approval").wait_for()

    order = buyer.url.split("/")[-2]
    buyer.go_back()
    buyer.get_by_role("button", name="Order it again").wait_for()
    look(buyer, "buyer-back")
    follow(buyer, "See that order")
    approved = market.call("provider", "POST", f"orders/{order}/approve/").json()
    assert (approved["epsilon"], approved["options"]["rows"]) == (0.8, 4000)
    buyer.get_by_role("button", name="Open the release").wait_for()
    look(buyer, "buyer-order")
    console = market.home.parent / "demo.log"
    wait_for(lambda: console.read_text().count(f"{market.url}/orders/{order}/") == 2, "two e-mails")

    press(buyer, "Open the release")
    expect(buyer.locator(".distributions figure")).to_have_count(6)
    expect(buyer.get_by_text("at most 69 times in 100")).to_be_visible()
    look(buyer, "buyer-release")

    buyer.goto(listing)
    press(buyer, "Order: Synthetic table")
    buyer.get_by_label("Privacy budget").fill("0.5")
    buyer.get_by_label("Rows").fill("4000")
    buyer.locator("#existing").get_by_role("link", name="Yours: open").wait_for()
    look(buyer, "buyer-existing")

    buyer.goto(listing)
    press(buyer, "Order: Clusters")
    buyer.get_by_label("Clusters (k)").fill("101")
    buyer.locator(".field-k .wrong").wait_for()
    expect(buyer.get_by_label("Clusters (k)")).to_have_attribute("aria-invalid", "true")
