"""Limits on calls and on what an order may cost to make, and the settings of production."""

import os
import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from marketplace.api.protocol import CallsPerMinute
from mechanisms.products.registry import PRODUCTS
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import call_records, factories


@pytest.fixture
def clock(settings, monkeypatch):
    settings.STOA_CALLS_PER_MINUTE, now = 2, [0]
    monkeypatch.setattr(CallsPerMinute, "timer", lambda _: now[0])
    CallsPerMinute.cache.clear()
    yield now
    CallsPerMinute.cache.clear()


def test_a_users_calls_are_limited_across_tokens_and_say_when_to_retry(clock, buyer, provider):
    api = Api(buyer)
    ok(api.get("me/"))
    ok(api.get("wallet/"))
    clock[0] = 15
    refused = Api(buyer).get("me/")
    assert "2 calls a minute" in problem(refused, 429)["detail"]
    assert refused["Retry-After"] == "45"
    ok(Api(provider).get("me/"))
    clock[0] = 60
    ok(api.get("me/"))


def test_a_stranger_cannot_pass_the_limit_by_naming_another_address(clock):
    api = Api()
    assert [api.get("docs/", X_Forwarded_For=f"192.0.2.{at}").status_code for at in range(3)] == [200, 200, 429]


def test_counting_a_call_writes_nothing(buyer):
    api = Api(buyer)
    with CaptureQueriesContext(connection) as queries:
        ok(api.get("me/"))
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"]


def numeric_options():
    for product in PRODUCTS.values():
        for options in (product.options, *(way.options for way in product.derivations.values())):
            for name, field in options.model_fields.items():
                if field.annotation in (int, int | None, float, float | None):
                    yield product.name, name


def test_every_number_in_an_order_is_limited_before_anything_is_held(buyer):
    table = factories.dataset()
    traces = factories.dataset(file=call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers())
    api, before = Api(buyer), everything_stored()
    asked = set(numeric_options())
    assert {"rows", "people", "days", "depth", "embedding", "k"} <= {name for _, name in asked}
    for name, option in sorted(asked):
        product = PRODUCTS[name]
        options = {option: 10**9} | ({"label": "plan"} if "label" in product.options.model_fields else {})
        refusal = problem(api.order(table if "table" in product.takes else traces, product=name, options=options), 400)
        assert option in refusal["detail"].split("The options are")[0], refusal
    assert everything_stored() == before


def test_the_deployment_check_is_clean_behind_a_proxy(tmp_path):
    production = {"STOA_HOME": str(tmp_path), "STOA_BEHIND_HTTPS_PROXY": "1", "STOA_ALLOWED_HOSTS": "stoa.example"}
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    checked = subprocess.run(command, env=os.environ | production, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
