import io
import json
import os
import subprocess

import pytest

from mechanisms.schema.model import Schema
from tests.support.machine import need, real_data
from tests.support.table_measures import binned, k_way_error, read_real, read_synthetic
from tests.system.e2e.market import STOA, environment, running_demo, started, wait_for


def error_of_copy(market, name, declared=True):
    file, schema_file = real_data(f"tables/{name}")
    given = json.loads(schema_file.read_text())
    schema = Schema.parse(given)
    if not declared:
        given["fields"] = [{"name": field["name"], "type": field["type"]} for field in given["fields"]]
    dataset = market.list(file, given)
    before = market.call("admin", "GET", f"datasets/{dataset}/budget/").json()["epsilon_remaining"]
    release = market.buy(dataset=dataset, product="synthetic-table", epsilon=1)
    assert market.call("admin", "GET", f"datasets/{dataset}/budget/").json()["epsilon_remaining"] < before
    copy = read_synthetic(io.BytesIO(market.download(release, "data.csv")))
    assert list(copy) == [field.name for field in schema.fields]
    error = k_way_error(binned(read_real(file, schema), schema), binned(copy, schema), 2)
    print(f"2-way error of {name}: {error:.4f}")
    return error


@pytest.mark.parametrize(("name", "limit"), [("adult", 0.05), ("bank", 0.05), ("acs", 0.08), ("cdnow", 0.15)])
def test_a_real_table_is_uploaded_bought_and_downloaded(market, name, limit):
    assert error_of_copy(market, name) <= limit


def test_adult_with_no_declared_domains_is_still_useful(market):
    assert error_of_copy(market, "adult", declared=False) <= 0.06


def test_more_rows_from_the_demos_purchase_cost_no_budget_and_the_records_agree(market):
    page = market.call("buyer", "GET", "orders/").json()
    while page["next"]:
        page = market.call("buyer", "GET", page["next"]).json()
    order = page["results"][-1]
    budget = market.call("buyer", "GET", f"datasets/{order['dataset']}/budget/").json()
    more = market.buy(from_release=order["release"], product="synthetic-table", options={"rows": 123})
    assert len(market.download(more, "data.csv").splitlines()) == 124
    assert market.call("buyer", "GET", f"datasets/{order['dataset']}/budget/").json() == budget
    assert subprocess.run([STOA, "verify"], env=environment(market.home), check=False).returncode == 0


def test_the_demo_runs_on_redis_with_a_joinable_peer_and_a_restart_spends_nothing(tmp_path):
    redis = need(os.environ.get("STOA_TEST_REDIS_URL"), "Redis at STOA_TEST_REDIS_URL")
    budgets = []
    for options in ([], ["--peer"]):
        with running_demo(tmp_path, options=options, STOA_BROKER_URL=redis) as market:
            theirs = [row["id"] for row in market.call("buyer", "GET", "datasets/").json()["results"] if row["node"]]
            joinable = [market.call("buyer", "GET", f"datasets/{each}/joinable/").json()["count"] for each in theirs]
            assert joinable == ([1] if options else [])
            budgets.append(market.call("admin", "GET", "budgets/").json()["results"])
    assert budgets[0] == budgets[1]
    assert max(budget["epsilon_spent"] for budget in budgets[0]) > 1


def test_serve_tells_how_to_make_the_first_admin_and_the_demo_keeps_out_of_a_real_node(tmp_path):
    env, log = environment(tmp_path / "home", STOA_ADMIN_PASSWORD="a long pass phrase"), tmp_path / "serve.log"
    with started([STOA, "serve", "--port", "0"], log, env=env):
        wait_for(lambda: "stoa create-admin" in log.read_text(), "the hint")
    subprocess.run([STOA, "create-admin", "operator"], env=env, check=True)
    demo = subprocess.run([STOA, "demo", "--port", "0"], env=env, capture_output=True, text=True, check=False)
    assert demo.returncode == 1
    assert "real accounts" in demo.stderr
