"""The portal in Chromium, on a running market with real workers."""

from playwright.sync_api import expect

from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import small_table
from tests.support import table_measures as measures
from tests.support.machine import real_data
from tests.system.e2e.browser import follow, press, upload


def list_it(provider):
    provider.get_by_label("each row is a different person").check()
    press(provider, "List the data set")
    provider.get_by_text("Published columns").wait_for()


def buy(buyer, provider, title):
    """Orders at ε=1, has it approved, and returns the downloaded table."""
    follow(buyer, title)
    press(buyer, "Order: Synthetic table")
    expect(buyer.get_by_label("Privacy budget")).to_have_value("1")
    buyer.get_by_label("I accept the licence").check()
    press(buyer, "Place the order")
    buyer.get_by_text("Awaiting approval").wait_for()
    follow(provider, "Sales")
    follow(provider, f"Synthetic table of {title}")
    press(provider, "Approve")
    press(buyer, "Open the release")
    with buyer.expect_download() as download:
        follow(buyer, "data.csv")
    return measures.read_synthetic(download.value.path())


def test_adult_is_uploaded_bought_and_downloaded(sign_in):
    file, schema_file = real_data("tables/adult")
    provider = sign_in("provider")
    upload(provider, "Census in a browser", file, schema_file)
    list_it(provider)
    copy = buy(sign_in("buyer"), provider, "Census in a browser")

    schema = Schema.parse(schema_file.read_bytes())
    real = measures.binned(measures.read_real(file, schema), schema)
    assert measures.k_way_error(real, measures.binned(copy, schema), 2) <= 0.05

    admin = sign_in("admin")
    follow(admin, "Budgets")
    admin.get_by_role("row", name="Census in a browser").get_by_role("link", name="Charges").click()
    expect(admin.get_by_role("row", name="synthetic-table of Census in a browser")).to_contain_text("Charge")


def test_a_small_table_with_no_schema_reaches_a_usable_listing(sign_in, tmp_path):
    (file := tmp_path / "members.csv").write_text(small_table())
    provider = sign_in("provider")
    upload(provider, "Club members", file)
    provider.get_by_label("Which column tells one person").select_option(label="None: each row is a different person")
    press(provider, "Review")
    provider.get_by_text("Columns with too few people").wait_for()
    for box in provider.get_by_label("Declare these").all():
        box.check()
    with provider.expect_navigation():
        press(provider, "Declare the ticked columns")
    list_it(provider)
    copy = buy(sign_in("buyer"), provider, "Club members")

    assert list(copy.columns) == ["age", "town", "plan", "income", "joined"]
    assert 600 < len(copy) < 1000
    assert copy["town"].str.startswith("Town ").mean() > 0.8
    assert copy["plan"].isin(["basic", "plus"]).mean() > 0.8
    assert 42 < copy["age"].astype(float).mean() < 63  # the truth is about 52, and 800 people leave much noise
    assert "Hermitage" not in set(copy["town"])
