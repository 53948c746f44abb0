"""Credits, tokens and caps, in a browser that reloads."""

from playwright.sync_api import expect

from tests.support import factories
from tests.system.e2e.browser import follow, look, press

TITLE, BUYER = "Library loans", "Early Bird Research"


def test_an_admin_reloads_a_new_token_and_reverses_a_top_up(market, sign_in):
    organisation = market.call("admin", "POST", "organisations/", json={"name": BUYER}).json()["id"]
    admin = sign_in("admin")
    admin.goto("/tokens/")
    admin.get_by_label("Name of the new token").fill("Reloaded")
    press(admin, "Make a token")
    expect(admin.get_by_text("Copy your new token now.")).to_be_visible()
    admin.reload()
    expect(admin.get_by_text("That form was already sent")).to_be_visible()
    expect(admin.get_by_role("row", name="Reloaded")).to_have_count(1)

    admin.goto(f"/admin/organisations/{organisation}/top-up/")
    admin.get_by_label("Credits").fill("5000")
    press(admin, "Add the credits")
    expect(admin.get_by_text("has 5,000.00 more credits")).to_be_visible()
    admin.go_back()
    expect(admin.get_by_text("The last top-up, of 5,000.00")).to_be_visible()
    expect(admin.get_by_label("Credits")).to_be_empty()
    admin.get_by_label("Credits").fill("5000")
    press(admin, "Add the credits")
    expect(admin.get_by_text("Nothing was added.")).to_be_visible()
    expect(admin.get_by_label("I mean to add the same amount again")).not_to_be_checked()
    look(admin, "top-up")
    follow(admin, "Reverse")
    admin.get_by_label("Reason").fill("Meant 500")
    look(admin, "reverse-top-up")
    press(admin, "Reverse the top-up")
    expect(admin.get_by_text("Its wallet has 0.00 credits")).to_be_visible()


def test_a_cap_changes_only_after_a_page_of_figures(market, sign_in, tmp_path):
    (file := tmp_path / "loans.csv").write_bytes(factories.csv_file(seed=17).read())
    dataset = market.list(file, factories.SCHEMA, title=TITLE, epsilon_cap=4)
    market.buy(dataset=dataset, epsilon=1, product="clusters", options={"k": 2})
    provider, admin = sign_in("provider"), sign_in("admin")
    follow(provider, "My data sets")
    look(provider, "budgets-of-a-provider")
    follow(provider, TITLE)
    follow(provider, "Change the cap")
    provider.get_by_label("New cap").fill("0.5")
    press(provider, "Change the cap")
    expect(provider.get_by_text("No new order or listing will fit.")).to_be_visible()
    look(provider, "lower-cap")
    follow(provider, "Go back")
    press(provider, "Change the cap")
    provider.get_by_label("New cap").fill("6")
    provider.get_by_label("Reason").fill("More buyers.\nAnd larger ones.")
    press(provider, "Change the cap")
    press(provider, "Ask to raise the cap")
    expect(provider.get_by_text("The admins are asked")).to_be_visible()
    look(provider, "ledger")

    follow(admin, "Budgets")
    look(admin, "cap-request")
    press(admin, "Review the raise")
    expect(admin.get_by_text("This cannot be undone.")).to_be_visible()
    look(admin, "consent")
    press(admin, "Consent and raise the cap")
    expect(admin.get_by_text("The cap is raised")).to_be_visible()
    admin.goto("/admin/audit/")
    expect(admin.get_by_role("row", name="consented to raise a cap from ε 4 to 6")).to_contain_text(TITLE)
    look(admin, "audit-of-a-cap")
