"""The Python client and its notebooks, against the demo."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal

import nbformat
import numpy as np
import pandas
import pytest

import stoa
from marketplace.demo import examples
from mechanisms.products.registry import PRODUCTS
from tests.support.loopback import cutting_proxy
from tests.support.machine import CHECKOUT, need
from tests.system.e2e import each_product
from tests.system.e2e.market import wait_for

CLIENT = CHECKOUT / "client"
CODES = ["007", "NA", "1"]
SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "code", "constraints": {"enum": CODES}},
        {"name": "left", "constraints": {"enum": ["no", "yes"]}},
    ],
    "missingValues": [""],
}
TERMS = {"epsilon_cap": 10, "buyer_share": 1, "approval": "automatic", "fresh_budget": True}
COUNT = {"epsilon": 0.1, "measures": ["rows"], "fresh": True}


def people(seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, 2000)
    return pandas.DataFrame({"age": age, "code": rng.choice(CODES, len(age)), "left": np.where(age > 50, "yes", "no")})


def connect(market, role, url=None, **settings):
    return stoa.Market(url or market.url, market.tokens[role], **{"progress": False} | settings)


@contextmanager
def withdrawn_afterwards(market, listing):
    """The other tests of this demo search its catalogue."""
    try:
        yield listing
    finally:
        market.call("provider", "POST", f"datasets/{listing.id}/withdraw/")


@pytest.fixture(scope="module")
def seller(market):
    return connect(market, "provider")


@pytest.fixture(scope="module")
def customer(market):
    return connect(market, "buyer")


@pytest.fixture(scope="module")
def table(market, seller, customer):
    with withdrawn_afterwards(market, seller.upload(people(0), title="Coded people", schema=SCHEMA, **TERMS)) as made:
        yield customer.dataset(made.id)


@pytest.fixture(scope="module")
def city(market, seller, customer, tmp_path_factory):
    example, folder = examples.city(people=600, days=2), tmp_path_factory.mktemp("city")
    (file := folder / example.file_name).write_bytes(example.content)
    (schema := folder / "schema.json").write_text(json.dumps(example.schema.to_dict()))
    with withdrawn_afterwards(market, seller.upload(file, title="A small town", schema=schema, **TERMS)) as made:
        yield customer.dataset(made.id)


def test_each_product_is_bought_and_loads_as_a_data_frame_and_into_a_folder(customer, table, city, tmp_path):
    assert [found.id for found in customer.datasets(q="coded people", kind="table")] == [table.id]
    releases = dict(each_product.buy_each(customer, table, city))
    frames = {name: release.to_pandas() for name, release in releases.items()}
    assert {name for name, frame in frames.items() if len(frame)} == PRODUCTS.keys()
    assert frames["synthetic-table"].shape == (300, 3)
    assert set(CODES) <= set(frames["statistics"]["code"])
    assert set(CODES) <= set(releases["synthetic-table"].to_pandas("data.csv")["code"])
    assert frames["attribute-ranking"]["column"][0] == frames["decision-tree"]["column"][0] == "age"
    assert "origin" in releases["zone-counts"].to_pandas("trips")
    assert "geometry" in releases["zone-counts"].to_pandas("zones.geojson")
    with pytest.raises(ValueError, match=r"no table rides\. Its tables are: .*trips\.csv"):
        releases["zone-counts"].to_pandas("rides")
    for name, release in releases.items():
        assert {path.name for path in release.download(tmp_path / name).iterdir()} == {f.name for f in release.files}

    before, copy = customer.wallet(), releases["synthetic-table"]
    assert len(copy.derive(rows=40).to_pandas()) == 40
    assert copy.derive("decision-tree", label="left").product == "decision-tree"
    assert customer.quote_release(table.releases()[-1]).buy().id == copy.id
    assert customer.wallet() == before


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_alone_it_buys_each_product(source, market, table, city, tmp_path):
    need(os.environ.get("STOA_TEST_INSTALL"), "STOA_TEST_INSTALL=1 and a package index")
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=alone, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    python, package = tmp_path / "venv/bin/python", f"git+{CHECKOUT.as_uri()}#subdirectory=client"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CLIENT)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--constraint",
        CHECKOUT / "requirements.txt",
        package,
    )
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert (site / "stoa/py.typed").exists()
    assert not {"marketplace", "mechanisms", "django", "pandas", "numpy"} & {path.name for path in site.iterdir()}
    assert not python.with_name("stoa").exists()  # that command is the server's

    run(python, "-I", each_product.__file__, market.url, market.tokens["buyer"], table.id, city.id)
    assert {path.parent.name for path in tmp_path.glob("*/release.json")} == PRODUCTS.keys()


@contextmanager
def counting_purchases(customer, table):
    """Gives a list that ends up with the new orders' statuses, and the credits that left the wallet."""
    earlier, before, found = {order.id for order in customer.orders(dataset=table)}, customer.wallet(), []
    yield found
    new = [order for order in customer.orders(dataset=table) if order.id not in earlier]
    for order in new:
        order.wait()
    after = customer.wallet()
    assert after["held"] == before["held"]
    found += [[order.status for order in new], before["available"] - after["available"]]


@pytest.mark.parametrize("moment", ["before", "after", "during"])
def test_with_the_connection_cut_at_each_step_one_purchase_is_made_and_paid_for(moment, market, customer, table):
    with counting_purchases(customer, table) as made, cutting_proxy(market.url, moment) as proxy:
        release = connect(market, "buyer", proxy.url).dataset(table.id).buy("statistics", **COUNT)
        content = release.read("statistics.csv")
    assert made == [["delivered"], Decimal(20)]
    assert content == market.download(release.id, "statistics.csv")
    # An order that is sent again may be delivered by then, so the next test cuts the wait for it.
    assert proxy.cut - {"GET orders/ID/"} == {
        *("GET datasets/ID/", "POST quotes/", "POST orders/", "GET releases/ID/"),
        "GET releases/ID/files/statistics.csv",
    }
    assert proxy.calls[-1].headers.get("Range") == (f"bytes={len(content) // 2}-" if moment == "during" else None)


@pytest.mark.parametrize("moment", ["before", "after", "during"])
def test_a_cut_while_it_waits_makes_one_purchase(moment, market, customer, table):
    with counting_purchases(customer, table) as made, cutting_proxy(market.url, moment, "GET orders/ID/") as proxy:
        connect(market, "buyer", proxy.url).dataset(table.id).buy("statistics", **COUNT)
    assert (made, proxy.cut) == ([["delivered"], Decimal(20)], {"GET orders/ID/"})


def test_without_its_key_a_cut_order_would_be_bought_twice(market, customer, table):
    cutting = cutting_proxy(market.url, "after", only="POST orders/", drops_header="Idempotency-Key")
    with counting_purchases(customer, table) as made, cutting as proxy:
        connect(market, "buyer", proxy.url).dataset(table.id).buy("statistics", **COUNT)
    assert made == [["delivered"] * 2, Decimal(40)]


@pytest.mark.parametrize("step", ["POST orders/", "GET orders/ID/"])
def test_a_purchase_that_broke_off_is_not_made_again_when_its_cell_is_run_again(step, market, customer, table):
    with counting_purchases(customer, table) as made, cutting_proxy(market.url, "after", only=step) as proxy:
        shop = connect(market, "buyer", proxy.url, retries=0).dataset(table.id)
        with pytest.raises(stoa.Unreachable):
            shop.buy("statistics", **COUNT)
        shop.buy("statistics", **COUNT)
    assert made == [["delivered"], Decimal(20)]


def test_it_never_pays_more_than_the_quote_or_accepts_another_licence(seller, customer, table):
    quote, offer = table.quote("statistics", **COUNT), seller.dataset(table.id)
    with counting_purchases(customer, table) as made:
        with pytest.raises(stoa.PriceTooHigh, match=r"costs 20\.00 credits"):
            table.buy("statistics", max_price=19.99, **COUNT)
        offer.update(base_price=11)
        with pytest.raises(stoa.Conflict, match=r"price is now 21\.00"):
            quote.buy(max_price=100)
        offer.update(base_price=10, licence="Another.")
        with pytest.raises(stoa.Conflict, match="licence"):
            quote.buy()
        offer.update(licence=quote.licence)
        assert quote.buy().id == quote.buy().id
    assert made == [["delivered"], quote.price]


def test_a_quote_for_a_precision_is_ordered_at_its_epsilon(table):
    known = table.quote("statistics", epsilon=0.5, measures=["rows"]).expected_error
    quote = table.quote("statistics", precision=known["value"] * 2, measures=["rows"])
    assert known["explanation"] in str(table.quote("statistics", epsilon=0.5, measures=["rows"]))
    assert quote.buy().epsilon == quote.epsilon < 0.5


def test_refusals_are_typed_and_carry_the_markets_cause(market, customer, seller, table):
    with pytest.raises(stoa.BudgetExceeded) as over:
        table.buy("statistics", epsilon=2, measures=["rows"])
    assert (over.value.limit, over.value.largest_order_epsilon) == ("max_order_epsilon", 1)
    with pytest.raises(stoa.InvalidInput, match="colour"):
        table.quote("statistics", epsilon=1, by=["colour"])
    with pytest.raises(stoa.NotAuthenticated, match="unknown or revoked"):
        stoa.Market(market.url, "wrong").wallet()
    with pytest.raises(stoa.NotFound):
        customer.dataset("../wallet")
    with pytest.raises(stoa.Forbidden):
        customer.upload(people(0), title="Not mine to sell", schema=SCHEMA, **TERMS)


def test_a_provider_lists_approves_and_adds_a_version_once_each_though_every_answer_is_lost(market, customer):
    heard = []
    with cutting_proxy(market.url, "after") as proxy:
        seller = connect(market, "provider", proxy.url, progress=heard.append)
        draft = seller.upload(people(1), title="Cut feed", **TERMS | {"approval": "manual"})
        assert [field["name"] for field in draft.proposal()["schema"]["fields"]] == ["age", "code", "left"]
        with withdrawn_afterwards(market, draft.confirm(SCHEMA)) as feed:
            (shop,) = customer.datasets(q='"Cut feed"')
            assert [each.id for each in seller.datasets(q='"Cut feed"')] == [feed.id]

            with pytest.raises(stoa.StillWaiting) as waiting:
                shop.buy("statistics", timeout=0, **COUNT)
            seller.order(waiting.value.pending.id).reject("Not this month.")
            with pytest.raises(stoa.NotDelivered, match=r"rejected.*Not this month"):
                shop.buy("statistics", **COUNT)
            order = shop.quote("statistics", **COUNT).order(purpose="Planning")
            (asked,) = seller.orders(status="awaiting_approval", dataset=feed)
            assert asked.approve().data["purpose"] == "Planning"
            assert order.wait().version == 1
            with pytest.raises(stoa.Conflict):
                asked.approve()

            standing = shop.subscribe("statistics", epsilon=0.2, measures=["rows"], include_current=False)
            seller.subscriptions(dataset=feed)[0].approve()
            assert feed.add_version(people(2), mode="replace", fresh_budget=True).version == feed.version == 2
            (release,) = wait_for(standing.releases, "the subscription's release")
            assert [each.version for each in release.series()] == [1, 2]
            assert (len(feed.versions()), standing.end().status) == (2, "ended")
            with pytest.raises(stoa.NotListed, match="code") as held:
                feed.add_version(people(3).assign(code="new"), mode="replace", fresh_budget=True)
            assert held.value.failed.resume(domains={"code": {"enum": ["new"]}}).version == 3
    assert {"POST datasets/", "POST datasets/ID/versions/", "POST orders/ID/approve/"} <= proxy.cut
    assert any(each.task == "Sending frame.parquet" and each.share == 1 for each in heard)


def run_in_ipython(file, market):
    settings = {"STOA_URL": market.url, "STOA_TOKEN": market.tokens["buyer"], "PYTHONPATH": str(CLIENT / "src")}
    settings["IPYTHONDIR"] = str(file.parent / "ipython")
    command = [sys.executable, "-m", "IPython", "--colors=nocolor", "--no-banner", file]
    return subprocess.run(command, cwd=file.parent, env=os.environ | settings, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "saved"), [("tables", "subscribers/data.csv"), ("mobility", "city/trips.csv")])
def test_an_example_notebook_runs(name, saved, market, tmp_path):
    nbformat.validate(notebook := nbformat.read(CLIENT / f"notebooks/{name}.ipynb", as_version=4))
    nbformat.write(notebook, file := tmp_path / "example.ipynb")
    done = run_in_ipython(file, market)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert len(pandas.read_csv(tmp_path / saved))


def test_a_notebook_with_a_broken_cell_would_fail(market, tmp_path):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 / 0")]), file := tmp_path / "bad.ipynb")
    assert run_in_ipython(file, market).returncode


def test_the_manuals_first_example_runs(market, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/reference/client.md").read_text(), re.DOTALL)[1]
    monkeypatch.setenv("STOA_TOKEN", market.tokens["buyer"])
    exec(example.replace("http://127.0.0.1:8000", market.url), names := {})
    assert len(names["rows"]) == 300
    assert "credits" in capsys.readouterr().out
