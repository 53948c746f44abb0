"""An admin's round, in a browser, on the demo."""

import csv
import re

import httpx
from playwright.sync_api import expect

from tests.support import factories
from tests.system.e2e.browser import PHONE, follow, look, press

TITLE, BUYER = "Clinic visits", "Night Owl Research"
QUICK = {"product": "clusters", "options": {"k": 2}}


def more(page, name):
    page.get_by_text("More", exact=True).click()
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def give_reason(page, verb, reason):
    page.get_by_label("Reason").fill(reason)
    press(page, verb)


def exported(page, button):
    with page.expect_download() as download:
        press(page, button)
    with download.value.path().open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_an_admin_watches_budgets_stops_orders_pays_out_and_exports(market, sign_in, tmp_path):
    (file := tmp_path / "visits.csv").write_bytes(factories.csv_file().read())
    dataset = market.list(file, factories.SCHEMA, title=TITLE, epsilon_cap=1, delta=0, buyer_share=1)
    for epsilon in (0.5, 0.35):
        market.buy(dataset=dataset, epsilon=epsilon, **QUICK)
    market.call("provider", "PATCH", f"datasets/{dataset}/", json={"approval": "manual"})
    waiting = market.call("buyer", "POST", "orders/", json={"dataset": dataset, "epsilon": 0.05} | QUICK).json()
    market.call("admin", "POST", "organisations/", json={"name": BUYER})

    admin = sign_in("admin")
    follow(admin, "Budgets")
    expect(admin.get_by_text("at least 80% used")).to_be_visible()
    expect(admin.get_by_role("row", name=TITLE)).to_contain_text("Running out")
    expect(admin.get_by_role("img", name="Burn-down chart")).to_be_visible()
    look(admin, "admin-budgets")
    assert [row["kind"] for row in exported(admin, "Export the ledger") if TITLE in row["purpose"]].count("charge") == 2

    follow(admin, f"Freeze {TITLE}")
    give_reason(admin, "Freeze", "=A patient complained")
    rejected = market.call("buyer", "GET", f"orders/{waiting['id']}/").json()
    assert (rejected["status"], "frozen" in rejected["reason"]) == ("rejected", True)
    follow(admin, "Organisations")
    follow(admin, f"Suspend {BUYER}")
    give_reason(admin, "Suspend", "An invoice is unpaid")
    look(admin, "admin-stops")
    for verb, name in (("Unfreeze", TITLE), ("Reinstate", BUYER)):
        follow(admin, f"{verb} {name}")
        give_reason(admin, verb, "Settled")
    expect(admin.get_by_text("No data set is frozen.")).to_be_visible()

    more(admin, "Payouts")
    admin.get_by_role("link", name="Record a payout").first.click()
    admin.get_by_label("Credits").fill("999999")
    admin.get_by_label("Reference").fill("Transfer 1")
    press(admin, "Record the payout")
    expect(admin.get_by_text("Record that much or less.")).to_be_visible()
    expect(admin.get_by_label("Reference")).to_have_value("Transfer 1")
    admin.get_by_label("Credits").fill("20")
    press(admin, "Record the payout")
    expect(admin.get_by_role("row", name="Transfer 1")).to_contain_text("20.00")
    look(admin, "admin-payouts")

    more(admin, "Audit log")
    expect(admin.get_by_role("row", name="admin froze a data set")).to_contain_text("A patient complained")
    look(admin, "admin-audit")
    assert "'=A patient complained" in [row["reason"] for row in exported(admin, "Export the audit log")]

    admin.set_viewport_size(PHONE)
    more(admin, "System")
    expect(admin.get_by_role("row", name=re.compile("jobs@"))).to_contain_text("Alive")
    admin.get_by_text("More", exact=True).click()
    look(admin, "admin-system")
    assert httpx.get(f"{market.url}/health/", trust_env=False).status_code == 200
    assert 'stoa_workers{pool="jobs"} 1' in market.call("admin", "GET", f"{market.url}/metrics").text
