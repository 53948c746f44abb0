"""A data-protection officer sets the terms, and takes the paperwork away, in a browser."""

import csv
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from playwright.sync_api import expect

from tests.system.e2e.browser import DESKTOP, PHONE, follow, look, press

TITLE, WHY = "Visits to a library", "To choose opening hours for <next> winter"
SCHEMA = {
    "fields": [
        {"name": "reader"},
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "branch"},
    ],
    "privacy": {"person": "reader"},
}


def downloaded(page, role, name):
    with page.expect_download() as download:
        page.get_by_role(role, name=name, exact=True).click()
    return Path(download.value.path()).read_bytes()


def test_an_officer_sets_the_terms_and_exports_the_paperwork(market, sign_in, tmp_path):
    file = tmp_path / "library.csv"
    rows = (f"R{n % 900},{20 + n % 50},{('north', 'south')[n % 2]},0{n}\n" for n in range(1800))
    file.write_text("reader,age,branch,phone\n" + "".join(rows))
    dataset = market.list(file, SCHEMA, title=TITLE)
    buyer = market.call("buyer", "GET", "me/").json()["organisation"]["name"]
    page, manage = sign_in("provider"), f"/provide/{dataset}/"
    page.goto(manage)
    follow(page, "Choose who may buy")
    page.get_by_label("Only the organisations below").check()
    page.get_by_label("Require a purpose").check()
    page.get_by_label("Organisations, one a line").fill(f"{buyer}\nNobody Ltd")
    press(page, "Save")
    expect(page.get_by_text('No organisation is called "Nobody Ltd"')).to_be_visible()
    look(page, "sign-off-buyers")
    page.get_by_label("Organisations, one a line").fill(buyer)
    press(page, "Save")
    follow(page, "Set an erasure date")
    page.get_by_label("Erase all raw data on").fill(f"{datetime.now(UTC) + timedelta(days=10):%Y-%m-%d}")
    press(page, "Save the date")
    look(page, "sign-off-manage")
    follow(page, "Change or clear the date")
    page.get_by_label("Erase all raw data on").fill(f"{datetime.now(UTC) + timedelta(days=400):%Y-%m-%d}")
    look(page, "sign-off-date")
    press(page, "Save the date")
    expect(page.get_by_text("Change or clear the date")).to_have_count(0)
    customer = sign_in("buyer")
    customer.goto(f"/datasets/{dataset}/order/clusters/?epsilon=1")
    customer.get_by_label("Purpose").fill(WHY)
    customer.locator("[data-quote] [name=epsilon]").fill("0.5")
    expect(customer.locator("#quote")).to_contain_text("60.00 credits")
    expect(customer.get_by_label("Purpose")).to_have_value(WHY)
    look(customer, "sign-off-checkout")
    release = market.buy(dataset=dataset, product="statistics", epsilon=1, options={"by": ["branch"]}, purpose=WHY)

    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        page.goto(manage)
        follow(page, "Audit log")
        lines = csv.DictReader(downloaded(page, "button", "Export the audit log").decode().splitlines())
        assert [line["by"] for line in lines if WHY in line["reason"]] == [buyer]
        page.goto(manage)
        follow(page, "Read the assessment")
        expect(page.get_by_role("row", name=buyer)).to_contain_text(WHY)
        record = yaml.safe_load(downloaded(page, "button", "Download the registry record"))
        assert record["deployment"]["privacy_loss"]["privacy_parameters"] == {"epsilon": 4, "delta": 1e-9}
        page.locator("#sales th a").click()
        assert downloaded(page, "link", "statistics.csv") == market.download(release, "statistics.csv")
    look(page, "sign-off-order")
    page.goto("/audit/?q=library")
    look(page, "sign-off-audit")
    page.goto(f"{manage}assessment/")
    look(page, "sign-off-assessment")

    page.emulate_media(media="print", color_scheme="dark")
    page.set_viewport_size({"width": 670, "height": 1000})  # A4 within its margins
    expect(page.get_by_role("columnheader", name="Purpose")).to_be_visible()
    expect(page.get_by_text("Signature")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 670
    page.pdf(path=Path(os.environ.get("STOA_TEST_SCREENSHOTS", tmp_path), "assessment.pdf"), format="A4")
