"""Bad input gets a problem that names its cause, and changes nothing."""

import json
import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from marketplace.datasets import queries
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import factories
from tests.support.factories import SCHEMA, csv_file

BAD_EPSILONS = [0, -1, float("nan"), float("inf"), "NaN", "much", 1e9, "1e999999999", True, [1]]


def refused(call, status=400):
    before = everything_stored()
    body = problem(call(), status)
    assert everything_stored() == before
    return body


def test_a_bad_upload_is_refused_by_name(provider):
    api = Api(provider)
    other_columns = {"fields": [{"name": "income", "type": "integer"}]}
    cases = [
        ({"file": None}, "file", "file"),
        ({"file": csv_file("")}, "file", "empty"),
        ({"file": SimpleUploadedFile("people.csv", bytes(range(256)) * 9)}, "file", "binary format"),
        ({"file": SimpleUploadedFile("people.csv", "age,plan,café\n30,plus,é\n".encode("cp1252"))}, "encoding", "file"),
        ({"file": [csv_file(), csv_file()]}, "file", "more than once"),
        ({"schema": "{"}, "schema", "JSON"),
        ({"schema": json.dumps(other_columns)}, "schema", "income"),
        ({"schema": json.dumps(SCHEMA | {"privcy": {}})}, "schema", "privcy"),
        ({"title": None}, "title", "title"),
        ({"title": "a\0b"}, "title", "title"),
        ({"epsilon_cap": None}, "epsilon_cap", "epsilon_cap"),
        ({"epsilon_cap": 11}, "epsilon_cap", "ceiling"),
        *(({"epsilon_cap": str(bad)}, "epsilon_cap", "between") for bad in BAD_EPSILONS),
        *(({"delta": bad}, "delta", "") for bad in ("nan", -1, 0.001, "small")),
        *(({"buyer_share": bad}, "buyer_share", "buyer_share") for bad in (0, 2, "nan")),
        *(({"base_price": bad}, "base_price", "base_price") for bad in (-1, "0.001", "nan")),
        ({"approval": "sometimes"}, "approval", "automatic"),
        ({"max_order_epsilom": 0.1}, "max_order_epsilom", "max_order_epsilon"),
        ({"epsilon_cap": None, "ledger": factories.dataset().ledger_id}, "ledger", "no such ledger"),
    ]
    for given, field, words in cases:
        body = refused(lambda given=given: api.upload(**given))
        assert (body.get("field"), words in body["detail"]) == (field, True), (given, body)


def test_a_good_upload_does_change_rows_and_files(provider):
    api = Api(provider)
    rows, files = everything_stored()
    ok(api.upload(), 201)
    assert everything_stored()[0] != rows
    assert everything_stored()[1] != files


def test_values_that_do_not_fit_the_schema_fail_the_listing_at_no_charge(provider):
    api = Api(provider)
    made = ok(api.upload(file=csv_file("age,plan\n" + "old,basic\n" * 50)), 201)
    factories.run_jobs()
    failed, budget = api.read(f"datasets/{made['id']}/"), api.read(f"datasets/{made['id']}/budget/")
    assert failed["status"] == "failed"
    assert '"age"' in failed["error"]
    assert budget["share_used"] == budget["share_held"] == 0


@pytest.mark.parametrize("path", ["orders/", "quotes/"])
def test_a_bad_order_is_refused_by_name(buyer, path):
    api, dataset = Api(buyer), factories.dataset()
    cases = [
        *(({"epsilon": bad}, "epsilon", "between") for bad in [*BAD_EPSILONS, None]),
        ({"product": "raw-table"}, "product", "synthetic-table"),
        ({"product": "a\0\ud800"}, "product", "product"),
        ({"options": {"colour": 1}}, "options", "colour"),
        ({"options": {"rows": -1}}, "options", "rows"),
        ({"options": {"rows": float("nan")}}, "options", "options"),
        ({"options": {"target": "income"}}, "options", "income"),
        ({"options": [1]}, "options", "object"),
        *(({"version": bad}, "version", "version") for bad in (2, -1, 10**30, "latest")),
        ({"dataset": "customers"}, "dataset", "dataset"),
        ({"dataset": str(uuid.uuid4())}, "dataset", "catalogue"),
        ({"dataset": str(factories.dataset(schema=None).pk)}, "dataset", "catalogue"),
        ({"release": str(uuid.uuid4())}, "dataset", "release"),
        ({"rows": 10}, "rows", "options"),
    ]
    for given, field, words in cases:
        body = refused(lambda given=given: api.order(dataset, path, **given))
        assert (body.get("field"), words in body["detail"]) == (field, True), (given, body)


def test_too_few_credits_answer_402(db):
    api, dataset = Api(factories.buyer(credits=100)), factories.dataset()
    body = refused(lambda: api.order(dataset), 402)
    assert (body["price"], body["available"]) == ("110.00", "100.00")


@pytest.mark.parametrize(
    ("offer", "limit", "largest"),
    [
        ({"epsilon_cap": 1, "buyer_share": 1}, "epsilon_cap", 0.99),
        ({"max_order_epsilon": 0.25}, "max_order_epsilon", 0.25),
        ({"buyer_share": 0.1}, "buyer_share", 0.4),
    ],
)
def test_too_little_budget_names_the_limit_and_an_order_that_fits(buyer, offer, limit, largest):
    api, dataset = Api(buyer), factories.dataset(delta=0, **offer)
    body = refused(lambda: api.order(dataset), 409)
    assert (body["limit"], body["largest_order_epsilon"]) == (limit, pytest.approx(largest, abs=2e-6))
    ok(api.order(dataset, epsilon=body["largest_order_epsilon"]), 201)


def test_other_calls_refuse_bad_input_by_name(provider, admin):
    api, operator = Api(provider), Api(admin)
    dataset, draft = factories.dataset(provider), factories.dataset(provider, schema=None)
    for field, call in [
        ("mode", lambda: api.form(f"datasets/{dataset.pk}/versions/", file=csv_file(), mode="merge")),
        ("schema", lambda: api.post(f"datasets/{draft.pk}/confirm/", {"schema": 1})),
        ("schema", lambda: api.post(f"datasets/{draft.pk}/review/", {"schema": {"fields": [{"name": "income"}]}})),
        ("epsilon_cap", lambda: api.call("PATCH", f"datasets/{dataset.pk}/", {"epsilon_cap": 9})),
        ("epsilon_cap", lambda: api.post(f"ledgers/{dataset.ledger_id}/cap/", {"epsilon_cap": 0})),
        ("amount", lambda: operator.post(f"organisations/{dataset.provider_id}/top-ups/", {"amount": "-5"})),
        ("name", lambda: api.post("tokens/")),
        ("status", lambda: api.get("orders/?status=lost")),
    ]:
        assert refused(call)["field"] == field


def test_input_past_a_size_limit_is_refused(provider, settings):
    api = Api(provider)
    settings.STOA_MAX_UPLOAD_BYTES = settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    assert "1,000 bytes" in refused(api.upload)["detail"]
    refused(lambda: api.post("tokens/", {"name": "a" * 1000}), 413)


def test_too_many_derivations_say_when_to_retry(buyer, settings):
    api, release = Api(buyer), factories.release(buyer, factories.dataset())
    settings.STOA_DERIVATIONS_PER_HOUR = 0
    response = api.post("orders/", {"from_release": str(release.pk)})
    problem(response, 429)
    assert int(response["Retry-After"]) > 0


def test_a_malformed_request_is_a_problem_too(buyer):
    api = Api(buyer)
    for body in ("{", "[]", "null", "[" * 100_000):
        problem(api.post("orders/", body), 400)
    assert "application/json" in problem(api.form("orders/", epsilon=1), 415)["detail"]
    problem(api.call("PUT", "orders/"), 405)
    for path in ("nothing/", "orders", "orders/7/", "orders/?page=9", "/api/", "/api/v2/orders/"):
        problem(api.get(path, Accept="text/html"), 404)
    problem(Api().post("nothing/"), 404)


def test_a_fault_is_a_problem_that_hides_its_cause(buyer, monkeypatch):
    def fail(user):
        raise RuntimeError("a private value")

    monkeypatch.setattr(queries, "catalogue_and_own", fail)
    assert "private" not in str(problem(Api(buyer).get("datasets/"), 500))
