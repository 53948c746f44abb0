"""A client that openapi-python-client generates from the OpenAPI document."""

import hashlib
import importlib
import os
import subprocess
from pathlib import Path

import pytest

from marketplace.accounts.services import issue_token
from mechanisms.products.registry import PRODUCTS
from tests.support import call_records, factories
from tests.support.machine import need


def generate(document_url, folder):
    generator = Path(need(os.environ.get("STOA_TEST_CLIENT_GENERATOR"), "a generator at STOA_TEST_CLIENT_GENERATOR"))
    command = [generator, "generate", "--url", document_url, "--meta", "none", "--fail-on-warning"]
    # Its own ruff, which it runs on what it writes, is beside it.
    environment = {"PATH": str(generator.parent)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_it_buys_every_product_with_typed_options(live_server, buyer, short_simulations, tmp_path, monkeypatch):
    generate(f"{live_server.url}/api/v1/schema/", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    stoa, models = importlib.import_module("stoa_client"), importlib.import_module("stoa_client.models")
    token = issue_token(buyer, "generated")[1]

    def call(operation, *arguments, **named):
        module = importlib.import_module(f"stoa_client.api.{operation.split('_')[0]}.{operation}")
        answer = module.sync(*arguments, client=client, **named)
        assert not isinstance(answer, models.Problem), answer
        return answer

    factories.dataset(buyer_share=1, epsilon_cap=8)
    factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    wanted = {
        "synthetic-table": ("table", models.TableOptions(rows=20, target="plan")),
        "clusters": ("table", models.ClusterOptions(k=2, columns=["age"])),
        "decision-tree": ("table", models.TreeOptions(label="plan", depth=2)),
        "attribute-ranking": ("table", models.RankingOptions(label="plan", k=1)),
        "statistics": (
            "table",
            models.StatisticsOptions(
                by=["plan"],
                measures=["mean:age"],
                where=models.StatisticsOptionsOnlyRowsWhere.from_dict({"age": {"minimum": 30}}),
            ),
        ),
        "regression": ("table", models.RegressionOptions(label="plan", features=["age"])),
        "synthetic-mobility": ("mobility", models.MobilityOptions(people=10, days=1, commute_grid=0.05)),
        "zone-counts": ("mobility", models.ZoneOptions(zones=5, hours=["07:00-10:00", "10:00-07:00"])),
        "lbs-cache": ("mobility", models.CacheOptions(k=7)),
    }
    assert wanted.keys() == PRODUCTS.keys()

    with stoa.AuthenticatedClient(live_server.url, token, httpx_args={"trust_env": False}) as client:
        listed = {dataset.kind: dataset.id for dataset in call("datasets_list").results}
        for name, (kind, options) in wanted.items():
            product = models.NewOrderRequestProduct(name)
            body = models.NewOrderRequest(dataset=listed[kind], product=product, epsilon=1, options=options)
            price = call("quotes_create", body=body).price
            placed = call("orders_create", body=body)
            factories.run_jobs()
            order = call("orders_retrieve", placed.id)
            assert (order.status, order.price) == (models.OrderStatus.DELIVERED, price)
            assert options.to_dict().items() <= order.options.to_dict().items()
            for file in call("releases_retrieve", order.release).files:
                content = call("releases_files_retrieve", order.release, file.name).payload.read()
                assert hashlib.sha256(content).hexdigest() == file.sha256
