"""A buyer subscribes to a shop's monthly revenue, in a browser."""

from playwright.sync_api import expect

from tests.support import shops, subscribers
from tests.system.e2e.browser import follow, look, press
from tests.system.e2e.market import wait_for

TITLE = "Monthly takings"


def test_a_subscription_is_approved_once_pauses_at_a_new_price_and_is_ended(market, sign_in, tmp_path):
    (january := tmp_path / "january.csv").write_bytes(shops.saved(shops.sales(town=7)).read())
    dataset = market.list(january, subscribers.SCHEMA, title=TITLE, approval="manual")
    buyer, provider = sign_in("buyer"), sign_in("provider")

    def shows(text):
        wait_for(lambda: buyer.reload() and text in buyer.locator("main").inner_text(), text)

    buyer.goto(f"/datasets/{dataset}/order/statistics/?epsilon=0.5&measures=sum:amount")
    look(buyer, "subscription-quote")
    follow(buyer, "Subscribe")
    expect(buyer.get_by_label("own period")).to_be_checked()
    buyer.get_by_label("I accept").check()
    look(buyer, "subscribe")
    press(buyer, "Subscribe")
    expect(buyer.get_by_text("The provider has yet to decide.")).to_be_visible()

    follow(provider, "Sales")
    look(provider, "subscription-sales")
    provider.locator("a[href^='/subscriptions/']", has_text=TITLE).click()
    look(provider, "subscription-waiting")
    press(provider, "Approve")
    shows("Open the release")

    market.call("provider", "PATCH", f"datasets/{dataset}/", json={"base_price": 20, "licence": "For research."})
    file = {"file": ("february.csv", shops.saved(shops.sales(2, town=7)).read())}
    form = {"mode": "append", "period_end": "2024-02-29"}
    market.call("provider", "POST", f"datasets/{dataset}/versions/", data=form, files=file)
    shows("An order now costs 70.00 credits")
    look(buyer, "subscription-paused")
    buyer.get_by_label("I accept").check()
    press(buyer, "Resume")
    expect(buyer.get_by_role("row", name="Version 2")).to_contain_text("2024-02")
    look(buyer, "subscription-active")
    press(buyer, "End the subscription")
    follow(buyer, "Subscriptions")
    expect(buyer.get_by_role("row", name=TITLE)).to_contain_text("Ended")
    look(buyer, "subscriptions")
