"""The OpenAPI document, and the page that shows it."""

import dataclasses
import re
from typing import Literal

import jsonschema
from django.contrib.staticfiles import finders
from django.core.management import call_command

from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.contract import Options
from tests.marketplace.api.calls import Api, ok
from tests.support import factories


def test_the_document_is_valid_and_made_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "api.yaml")
    assert "/api/v1/releases/{id}/files/{name}" in (tmp_path / "api.yaml").read_text()


def test_answers_fit_the_document(provider, buyer):
    release = factories.release(buyer, factories.dataset(provider))
    factories.dataset(provider, schema=None)
    document, checked = Api().read("schema/"), set()
    for api in (Api(provider), Api(buyer), Api(factories.admin())):
        for path, operations in document["paths"].items():
            if "get" in operations:
                ids = {"releases": release.pk, "ledgers": release.dataset.ledger_id}
                response = api.get(path.format(id=ids.get(path.split("/")[3], release.dataset_id), name="none"))
                if "json" in response["Content-Type"]:
                    answer = operations["get"]["responses"]["200" if response.status_code == 200 else "default"]
                    shape = answer["content"][response["Content-Type"]]["schema"]
                    jsonschema.Draft202012Validator(shape | {"components": document["components"]}).validate(
                        response.json()
                    )
                    checked.add((path, response.status_code))
    assert {("/api/v1/datasets/", 200), ("/api/v1/budgets/", 200), ("/api/v1/budgets/", 403)} <= checked


def test_a_new_product_appears_with_its_typed_options(buyer, monkeypatch):
    class PaintOptions(Options):
        colour: Literal["red", "blue"] = "red"

    paint = dataclasses.replace(PRODUCTS["synthetic-table"], name="paint", options=PaintOptions)
    monkeypatch.setitem(PRODUCTS, "paint", paint)
    shapes = ok(Api().get("schema/"))["components"]["schemas"]
    order = shapes["NewOrderRequest"]["properties"]
    assert "paint" in order["product"]["enum"]
    assert "PaintOptions" in str(order["options"])
    assert shapes["PaintOptions"]["properties"]["colour"]["enum"] == ["red", "blue"]
    assert Api(buyer).rows("products/")[-1]["options"] == PaintOptions.model_json_schema()


def test_swagger_ui_loads_nothing_from_elsewhere():
    page = Api().get("docs/").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets
    assert all(finders.find(asset.removeprefix("/static/")) for asset in assets)
