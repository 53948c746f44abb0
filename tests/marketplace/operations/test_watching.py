"""The dashboard, the system page, the health check and the metrics."""

from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from marketplace.datasets import services as datasets
from marketplace.jobs import broker, presence
from marketplace.jobs.models import Worker
from marketplace.ledger.models import Ledger
from marketplace.operations import budgets, health
from marketplace.orders.kinds import new as new_kind
from tests.marketplace.api.calls import Api
from tests.marketplace.operations.bulk import add_listings
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


@pytest.fixture(autouse=True)
def _probe_afresh(monkeypatch):
    monkeypatch.setattr(health, "FRESH_FOR_SECONDS", 1e-9)


def gauges(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_the_number_of_queries_does_not_grow_with_the_market(admin):
    browser, api, counts = signed_in(admin), Api(admin), []
    for more in (2, 80):
        add_listings(more)
        with CaptureQueriesContext(connection) as queries:
            assert browser.get(url("budgets")).status_code == api.get("budgets/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_fullest_come_first_with_a_warning_from_80_percent(admin):
    add_listings(3)
    for number, spent in enumerate((799, 950, 800)):
        Ledger.objects.filter(datasets__title=f"Table {number}").update(cap_units=10**15, spent_units=spent * 10**12)
    page = signed_in(admin).get(url("budgets"))
    assert [dataset.title for _, dataset, _ in page.context["budgets"]] == ["Table 1", "Table 2", "Table 0"]
    assert (page.text.count("Running out"), "2 budgets are at least 80% used" in page.text) == (2, True)
    assert len(signed_in(admin).get(url("budgets"), {"q": "table 2\0"}).context["budgets"]) == 1


def test_the_chart_and_the_spenders_add_up_to_the_ledger(db):
    add_listings(1)
    ledger = Ledger.objects.get()
    used = ledger.spent_units / ledger.cap_units
    assert [left for _, left in budgets.burn_down(ledger)] == pytest.approx([1 - used * n / 10 for n in range(1, 11)])
    assert sum(each.share for each in budgets.spenders(ledger)) == pytest.approx(used)


def test_an_admin_sees_that_orders_failed_but_not_why_and_nothing_of_uploads(admin, provider, buyer, monkeypatch):
    def fail(*_, **__):
        raise ValueError("zebra-keeper")

    monkeypatch.setattr(new_kind, "release_stages", fail)
    dataset, api = factories.dataset(provider), Api(admin)
    order = factories.order(buyer, dataset)
    assert gauges(api)["stoa_jobs_waiting", "stoa.release"] == 1
    factories.finished(order)
    before = gauges(api)
    assert (before["stoa_orders", "failed"], before["stoa_jobs_waiting", "stoa.release"]) == (1, 0)

    assert factories.dataset(provider, factories.csv_file("age,plan\n")).status == "failed"
    datasets.upload(provider, factories.csv_file(rows=7), title="Waiting", epsilon_cap=1)
    page = signed_in(admin).get(url("system"))
    assert [(each.kind, each.ordered_at.second, each.count) for each in page.context["failures"]] == [
        ("New release", 0, 1)
    ]
    assert "zebra" not in page.text
    assert gauges(api) == before


@pytest.mark.parametrize("down", ["database", "storage", "broker", "workers"])
def test_health_answers_503_and_names_the_part_that_is_down(down, client, db, settings, monkeypatch, tmp_path):
    def refuse(*_):
        raise OperationalError("a private address")

    presence.beat("one", Worker.Pool.JOBS)
    up = dict.fromkeys(("database", "storage", "broker", "workers"), "up")
    assert (client.get("/health/").status_code, client.get("/health/").json()) == (200, up)
    (not_a_folder := tmp_path / "file").touch()
    if down == "storage":
        settings.MEDIA_ROOT = not_a_folder
    elif down == "broker":
        settings.STOA_BROKER_URL = f"sqla+sqlite:///{not_a_folder}/broker"
        monkeypatch.setattr(broker, "_sender", broker._sender.__wrapped__)
    elif down == "workers":
        Worker.objects.update(seen_at=F("seen_at") - timedelta(seconds=61))
    with connection.execute_wrapper(refuse if down == "database" else lambda run, *query: run(*query)):
        response = client.get("/health/")
    also = {"workers": "down"} if down == "database" else {}
    assert (response.status_code, response.json()) == (503, up | {down: "down"} | also)
