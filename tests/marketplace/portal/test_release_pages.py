import code
import html
import os
import re
import shutil
import subprocess
from dataclasses import replace
from decimal import Decimal

import pytest

from marketplace.accounts.services import issue_token
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.synthetic_table.distributions import distributions_of
from marketplace.portal.templatetags.releases import best_guess
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.products.synthetic_mobility import samples
from tests.support import factories
from tests.support.machine import need

pytestmark = pytest.mark.usefixtures("short_simulations")
ODD = "<i>'\"$(touch ran)"
SCHEMA = {
    "fields": [
        {"name": ODD, "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "plan", "constraints": {"enum": ["NA", "<i>"]}},
        {"name": "paid", "type": "boolean"},
        {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-31"}},
        {"name": "at", "type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-31"}},
        {"name": "blank", "type": "number", "constraints": {"minimum": 0, "maximum": 1}},
    ]
}


def table():
    header = '"' + ODD.replace('"', '""') + '",plan,paid,day,at,blank\n'
    rows = (
        f"{20 + n % 40},{'NA' if n % 40 < 30 else '<i>'},true,2024-01-09,2024-01-09T12:00:00,\n" for n in range(2000)
    )
    return factories.dataset(file=factories.csv_file(header + "".join(rows)), title=ODD, schema=SCHEMA)


def pasted(lines):
    """Into Python's prompt, where a block needs a blank line after it."""
    console = code.InteractiveConsole()
    for line in lines.split("\n"):
        console.push(line)
    return console.locals


def test_every_products_page_has_a_picture_and_lines_that_work_when_pasted(live_server, tmp_path, monkeypatch):
    need(shutil.which("curl"), "curl on the path")
    monkeypatch.chdir(tmp_path)
    buyer, trips = factories.buyer(), factories.csv_file(samples.commuters(300, 10).to_csv(index=False))
    datasets = {"table": table(), "mobility": factories.dataset(file=trips, schema=samples.schema().to_dict())}
    shell = {"PATH": os.environ["PATH"], "STOA_TOKEN": issue_token(buyer, "test")[1]}
    for name, product in PRODUCTS.items():
        listed = datasets[product.takes[0]]
        release = factories.release(
            buyer, listed, product=name, options=product.options.example(listed.require_schema())
        )
        page = signed_in(buyer).get(url("release", release.pk), HTTP_HOST=live_server.url.split("//")[1]).text
        assert re.search(r'<svg|tree\.svg"|class="map"|<progress|<meter', page), name
        assert "at most 74 times in 100" in page
        assert "<i>" not in page
        lines = {kind: html.unescape(text) for kind, text in re.findall(r'<code id="(\w+)">(.*?)</code>', page, re.S)}
        subprocess.run(["sh", "-c", lines["curl"]], env=shell, check=True)
        assert len(pasted(lines["pandas"])["table"]), name
    assert not (tmp_path / "ran").exists()


def test_a_tables_picture_shows_its_own_rows(buyer):
    shown = distributions_of(OwnedFiles(factories.release(buyer, table(), options={"rows": 3000}), buyer))
    age, plan, paid, day, at, blank = shown["columns"]
    assert shown["rows"] == 3000
    assert 30 < int(age["median"]) < 50
    assert plan["categories"][0] == plan["categories"][0] | {"name": "NA", "share": pytest.approx(0.75, abs=0.1)}
    assert paid["categories"][0]["name"] == "true"
    assert day["median"] == "2024-01-09"
    assert "2024-01-08" <= at["median"] <= "2024-01-10"
    assert blank["missing"] > 0.7


def test_the_best_guess_is_never_understated():
    assert [best_guess(Decimal(epsilon), 0) for epsilon in ("0.001", "1", "4", "1000")] == [51, 74, 99, 100]
    assert best_guess(1, 0.5) == 87


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_quote_warns_of_noise_for_few_people_and_not_for_many(name):
    product = PRODUCTS[name]
    schema = Schema.parse(SCHEMA) if "table" in product.takes else samples.schema()
    options, budget = product.parse_options(product.options.example(schema), schema), Terms(1e-9).cost(Decimal(1))
    warns = [product.expected_error(schema, budget, people, options).mostly_noise for people in (0, 30, 30_000)]
    assert warns == [True, True, False]


@pytest.mark.parametrize(("name", "file"), [("synthetic-table", "data.parquet"), ("clusters", "errors.csv")])
def test_a_product_with_no_page_of_its_own_shows_its_tables_first_rows_as_text(buyer, monkeypatch, name, file):
    monkeypatch.setitem(PRODUCTS, "other", replace(PRODUCTS[name], name="other"))
    page = signed_in(buyer).get(url("release", factories.release(buyer, table(), product="other").pk)).text
    shown = page.split(f"<h2>{file}</h2>")[1].split("</table>")[0]
    assert f"<th>{html.escape(ODD)}</th>" in shown
    assert shown.count("<tr>") == 1 + {"data.parquet": 10, "errors.csv": 5}[file]
    assert "<i>" not in page


def test_a_product_with_no_table_has_a_page_whose_lines_read_its_manifest(buyer, monkeypatch, tmp_path):
    monkeypatch.setitem(PRODUCTS, "other", replace(PRODUCTS["clusters"], name="other", tables=lambda *_: {}))
    monkeypatch.chdir(tmp_path)
    release, client = factories.release(buyer, table(), product="other"), signed_in(buyer)
    (tmp_path / "release.json").write_bytes(client.get(url("download", release.pk, "release.json")).getvalue())
    lines = re.search(r'<code id="pandas">(.*?)</code>', client.get(url("release", release.pk)).text, re.S)[1]
    assert pasted(html.unescape(lines))["table"]["product"] == "other"
