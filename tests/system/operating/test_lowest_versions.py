"""Real nodes that have exactly the lowest version of each dependency, and no extra, sell every product."""

import io
import random
import shutil
import sys
import tomllib
from datetime import date

import pandas as pd
import pyarrow.parquet as pq
import pyreadstat
import pytest

from marketplace.demo.city import write_city
from marketplace.demo.tour import peer_with
from mechanisms.geo.frame import polygon
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.synthetic_mobility.product import MobilityOptions
from tests.marketplace.gateway import town
from tests.mechanisms.ingest.saving import as_workbook
from tests.support.machine import CHECKOUT
from tests.support.stacks import running_stack
from tests.support.zone_measures import collection
from tests.system.operating.steps import gateway_of, list_town, production, signed_in, uv

DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
FIELDS = [
    {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
    {"name": "spend", "type": "number"},
    {"name": "joined", "type": "date", "constraints": {"minimum": "2023-01-01", "maximum": "2023-12-31"}},
    {"name": "plan", "constraints": {"enum": ["basic", "plus"]}},
]
METHODS = MobilityOptions.model_json_schema()["properties"]["method"]["enum"]
RANKING = {"label": "plan", "k": 1}
SALES = {
    "synthetic-table": ("table", [{"rows": 200}]),
    "clusters": ("table", [{"k": 2, "columns": ["age", "spend"]}]),
    "decision-tree": ("table", [{"label": "plan", "depth": 2}]),
    "attribute-ranking": ("table", [RANKING]),
    "statistics": ("table", [{"by": ["joined:month"], "measures": ["rows", "mean:spend", "median:age"]}]),
    "regression": ("table", [{"label": "plan"}, {"label": "spend", "where": {"age": {"minimum": 30}}}]),
    "synthetic-mobility": ("city", [{"method": method, "people": 10, "days": 1} for method in METHODS]),
    "zone-counts": ("city", [{}, {"zones": collection(world=polygon(-180, -90, 180, 90))}]),
    "lbs-cache": ("town", [{"k": 5}]),
}


@pytest.fixture(scope="module")
def stoa(tmp_path_factory):
    """Indirect dependencies keep their pins where they can, so a new release of one changes nothing here."""
    folder = tmp_path_factory.mktemp("lowest")
    (bounds := folder / "bounds.txt").write_text("\n".join(DEPENDENCIES).replace(">=", "=="))
    pins = shutil.copy(CHECKOUT / "requirements.txt", folder)
    uv("venv", "--python", sys.executable, venv := folder / "venv")
    uv("pip", "compile", "--python", venv, "--only-binary", ":all:", bounds, "--output-file", pins)
    uv("pip", "install", "--python", venv, "--no-deps", "--requirements", pins, "--editable", CHECKOUT)
    return venv / "bin" / "stoa"


@pytest.fixture(scope="module")
def stack(stoa, tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("node"), "embedded", stoa=stoa, STOA_GATEWAY_PORT="0") as running:
        yield running


def people():
    draw = random.Random(0)
    ages = [draw.randint(18, 90) for _ in range(3000)]
    rows = [[age, draw.uniform(1, 99), date(2023, age % 12 + 1, 9), "plus" if age > 50 else "basic"] for age in ages]
    return [[field["name"] for field in FIELDS], *rows]


@pytest.fixture(scope="module")
def datasets(stack):
    (workbook := stack.folder / "people.xlsx").write_bytes(as_workbook({"People": people()}))
    schema = write_city(city := stack.folder / "city.parquet", 500, 2, 0)
    return {
        "table": stack.market.list(workbook, {"fields": FIELDS}, epsilon_cap=10, buyer_share=1, shared="true"),
        "city": stack.market.list(city, schema.to_dict(), epsilon_cap=10),
        "town": list_town(stack.market, stack.folder, people=500),
    }


def test_every_dependency_has_a_lower_bound():
    assert [each for each in DEPENDENCIES if ">=" not in each] == []


@pytest.mark.parametrize("product", PRODUCTS)
def test_a_product_is_sold_shown_and_derived_from(stack, datasets, product):
    market, (dataset, choices) = stack.market, SALES[product]
    with signed_in(market, "buyer") as buyer:
        for options in choices:
            release = market.buy(dataset=datasets[dataset], product=product, epsilon=1, options=options)
            assert buyer.get(f"{market.url}/releases/{release}/").status_code == 200
            files = market.call("buyer", "GET", f"releases/{release}/").json()["files"]
            content = {file["name"]: market.download(release, file["name"]) for file in files}
            if product.startswith("synthetic"):
                assert pq.read_table(io.BytesIO(content["data.parquet"])).num_rows
    for name, derived in PRODUCTS.items():
        if product in derived.derivations:
            size = {key: value for key, value in SALES[name][1][-1].items() if key != "method"}
            market.buy(from_release=release, product=name, options=size)


def test_the_gateway_answers_untrained_and_the_documents_are_served(stack, datasets):
    market = stack.market
    assert market.call("provider", "POST", gateway_of(stack, datasets["town"]), json=town.ask()).json()["places"]
    assert "stoa-market[lbs]" in market.call("provider", "GET", f"datasets/{datasets['town']}/gateway/").json()["error"]
    for path in ("schema/", "docs/", "catalogue.jsonld", f"{market.url}/metrics"):
        market.call("admin", "GET", path)
    assert not stack.problems()


def test_a_node_on_postgres_redis_and_a_bucket_sells_and_peers(stoa, stack, datasets, tmp_path):
    names, *rows = people()
    pyreadstat.write_sav(pd.DataFrame(rows, columns=names), file := tmp_path / "people.sav")
    with production(tmp_path, stoa=stoa, has_bucket=True, STOA_ROWS_A_PARTITION="1500") as other:
        dataset = other.market.list(file, {"fields": [field for field in FIELDS if "constraints" in field]})
        release = other.market.buy(dataset=dataset, product="attribute-ranking", epsilon=1, options=RANKING)
        assert other.market.download(release, "release.json")
        peer_with(other.market.url, other.market.tokens, stack.market.url, stack.market.tokens)
