"""A second order shares the first one's answers, and the provider retires them, in a browser."""

from playwright.sync_api import expect

from tests.support import shops, subscribers
from tests.system.e2e.browser import look, press


def test_a_larger_order_shares_answers_until_they_are_retired(market, sign_in, tmp_path):
    (file := tmp_path / "sales.csv").write_bytes(shops.saved(shops.sales(town=11)).read())
    dataset = market.list(file, subscribers.SCHEMA, title="Shared takings", approval="automatic")
    buyer, provider = sign_in("buyer"), sign_in("provider")
    form = f"/datasets/{dataset}/order/statistics/?measures=sum:amount&epsilon="

    for epsilon, told in ((0.25, "charged all of it"), (0.5, "is shared with others")):
        buyer.goto(f"{form}{epsilon}")
        expect(buyer.locator("[data-charge]")).to_contain_text(told)
        buyer.get_by_label("I accept").check()
        press(buyer, "Place the order")
        expect(buyer.get_by_text("The release is ready")).to_be_visible(timeout=120_000)
    look(buyer, "reuse-order")
    buyer.goto(f"{form}0.5")
    expect(buyer.locator("[data-charge]")).to_contain_text("Nothing is charged")
    look(buyer, "reuse-quote")
    buyer.get_by_label("Draw fresh noise").check()
    expect(buyer.locator("[data-charge]")).to_contain_text("charged all of it")

    provider.goto(f"/ledgers/{market.call('provider', 'GET', f'datasets/{dataset}/budget/').json()['ledger']}/")
    expect(provider.locator("#reuse")).to_contain_text("2 delivered orders")
    look(provider, "reuse-ledger")
    provider.goto(f"/provide/{dataset}/erase-people/")
    look(provider, "reuse-erasure")
    provider.goto(f"/provide/{dataset}/")
    provider.get_by_role("link", name="Retire", exact=True).first.click()
    expect(provider.get_by_text("1 other release shares those")).to_be_visible()
    look(provider, "reuse-retire")
    press(provider, "Retire for good")
    expect(provider.get_by_text("Retired", exact=True)).to_have_count(2)
    look(provider, "reuse-retired")
    buyer.goto(f"{form}0.5")
    expect(buyer.locator("[data-charge]")).to_contain_text("charged all of it")
