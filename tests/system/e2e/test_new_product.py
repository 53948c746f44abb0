"""A copy of the source gains a product from one folder and one line of the registry, and then sells it."""

import json
import shutil
import subprocess
from pathlib import Path

import mlcroissant
import pytest
from playwright.sync_api import expect

from tests.support.machine import CHECKOUT
from tests.system.e2e.browser import look, press
from tests.system.e2e.market import STOA, environment, running_demo

HERE = Path(__file__).parent
SCHEMA = {"fields": [{"name": "town", "constraints": {"enum": ["Ely", "<i>Rye"]}}]}
ORDER = {"product": "tally", "epsilon": 1, "options": {"by": "town"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tally")
    for package in ("mechanisms", "marketplace", "workers", "templates"):
        shutil.copytree(CHECKOUT / package, folder / "source" / package)
    shutil.copytree(HERE / "tally", folder / "source/mechanisms/products/tally")
    registry = folder / "source/mechanisms/products/registry.py"
    registry.write_text(registry.read_text().replace('"lbs-cache",', '"lbs-cache", "tally",', 1))
    (folder / "towns.csv").write_text("town\n" + "Ely\n" * 600 + "<i>Rye\n" * 300)
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    return folder


@pytest.fixture(scope="module")
def earlier(folder):
    """A data set that was listed before the product existed."""
    with running_demo(folder) as before:
        assert "tally" not in before.call("buyer", "GET", "products/").text
        return before.list(folder / "towns.csv", SCHEMA, title="Earlier", buyer_share=1, max_order_epsilon=2)


@pytest.fixture(scope="module")
def market(folder, earlier):
    with running_demo(folder, PYTHONPATH=str(folder / "source")) as running:
        yield running


def stoa(folder, *arguments):
    settings = environment(folder / "unused", PYTHONPATH=str(folder / "source"))
    done = subprocess.run([STOA, *arguments], cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def counts_in(release):
    """As mlcroissant reads them. Noise at ε = 1 passes 100 far less than once in a million runs."""
    records = mlcroissant.Dataset(release / "croissant.json").records("tally")
    return {row["tally/category"].decode(): pytest.approx(row["tally/rows"], abs=100) for row in records}


def test_it_is_found_quoted_ordered_and_described_over_rest(market, earlier, tmp_path):
    found = market.call("buyer", "GET", "datasets/", params={"product": "tally"}).json()["results"]
    assert earlier in [each["id"] for each in found]
    quote = market.call("buyer", "POST", "quotes/", json=ORDER | {"dataset": earlier}).json()
    assert "move a tally" in quote["expected_error"]["explanation"]
    release = market.buy(dataset=earlier, **ORDER)
    for name in ("tally.csv", "release.json", "croissant.json"):
        (tmp_path / name).write_bytes(market.download(release, name))
    assert counts_in(tmp_path).items() >= {"Ely": 600, "<i>Rye": 300}.items()


def test_it_is_ordered_in_the_portal_and_shown_on_a_plain_page(market, earlier, sign_in):
    page = sign_in("buyer")
    page.goto(f"/datasets/{earlier}/")
    press(page, "Order: Tally")
    page.get_by_label("Count by").select_option("town")
    page.get_by_label("Privacy budget").fill("1.5")  # more than any earlier order, so it repeats none
    page.locator("#quote").get_by_text("ε = 1.5").wait_for()
    page.get_by_label("I accept the licence").check()
    press(page, "Place the order")
    press(page, "Open the release")
    expect(page.get_by_role("cell", name="<i>Rye")).to_be_visible()
    expect(page.get_by_role("link", name="tally.csv")).to_be_visible()
    expect(page.locator("#pandas")).to_contain_text('pandas.read_csv("tally.csv")')
    look(page, "plain-release")


def test_it_is_made_from_two_data_sets(market, folder, earlier):
    (folder / "more.csv").write_text("town\n" + "Ely\n" * 500)
    later = market.list(folder / "more.csv", SCHEMA, title="Later", buyer_share=1)
    rows = market.download(market.buy(datasets=[earlier, later], **ORDER), "tally.csv").decode().split()
    assert int(rows[1].removeprefix("Ely,")) == pytest.approx(1100, abs=100)


def test_it_is_audited(folder):
    assert "tally on table data" in stoa(folder, "audit", "tally")


def test_it_is_tried(folder):
    stoa(folder, "try", "tally", "towns.csv", "--schema=schema.json", "--epsilon=2", "--set=by=town", "--out=trial")
    assert counts_in(folder / "trial").items() >= {"Ely": 600, "<i>Rye": 300}.items()
