import csv
import io
import json

import pytest

from marketplace.datasets import versions
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.harvest import harvest
from marketplace.orders import fidelity, queries
from marketplace.orders.croissant import croissant_of
from marketplace.orders.option_words import options_in_words
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote
from marketplace.orders.services import place
from marketplace.portal.forms.orders import OptionsForm, OrderForm
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from tests.support import factories as make
from tests.support.shops import SCHEMA, listed, sales, sent

ENDS = {3: "2024-03-31", 4: "2024-04-30"}


@pytest.fixture
def shop(provider):
    """Its first version has January and February. Each month has more customers."""
    dataset = listed(provider, sales(1) + sales(2))
    for month, end in ENDS.items():
        sent(provider, dataset, sales(month, range(1, 100 * month + 1)), period_end=end)
    return dataset


def periods(dataset):
    dataset.refresh_from_db()
    return [version.period for version in dataset.versions.order_by("number")]


def rows_of(release, buyer):
    with queries.open_file(buyer, release, "statistics.csv")[1] as file:
        return list(csv.DictReader(io.TextIOWrapper(file)))


def test_a_version_s_period_buys_its_own_rows_and_pages_and_reports_follow_it(shop, provider, buyer, client):
    assert periods(shop) == ["2024-01-01/2024-02-29", "2024-03-01/2024-03-31", "2024-04-01/2024-04-30"]
    options = {"measures": ["people"], "by": ["day:month"], "period": periods(shop)[1]}
    release = make.release(buyer, shop, product="statistics", options=options)
    (march,) = rows_of(release, buyer)
    assert (march["day"], float(march["estimate"])) == ("2024-03", pytest.approx(300, abs=30))
    assert options_in_words(release.options, "statistics").endswith("; period: 2024-03")
    assert json.loads(croissant_of(release, "")[1])["temporalCoverage"] == "2024-03-01/2024-03-31"
    fidelity.fidelity_of(provider, release)
    make.run_jobs()
    assert fidelity.fidelity_of(provider, release).status == "ready"
    client.force_login(buyer)
    assert "period: 2024-03" in client.get(f"/releases/{release.pk}/").text
    assert "<dt>Newest period</dt><dd>2024-04<" in client.get(f"/datasets/{shop.pk}/").text


def test_a_version_in_place_of_one_taken_off_sale_has_that_one_s_days(shop, provider):
    versions.set_on_sale(provider, shop, 3, False)
    sent(provider, shop, sales(4), period_end="2024-04-28")
    sent(provider, shop, [row for month in range(1, 6) for row in sales(month)], "replace", period_end="2024-05-31")
    assert periods(shop)[2:] == ["2024-04-01/2024-04-30", "2024-04-01/2024-04-28", "2024-04-29/2024-05-31"]


def test_within_bounds_that_were_declared_ahead_the_stated_last_day_ends_a_period(provider):
    dataset = listed(provider, schema=Schema.parse(SCHEMA).extended_until("2024-12-31").to_dict())
    for month, end in ((2, "2024-02-29"), (3, "2024-03-31")):
        sent(provider, dataset, sales(month), period_end=end)
    assert periods(dataset) == ["2024-01-01/2024-01-31", "2024-02-01/2024-02-29", "2024-03-01/2024-03-31"]


def test_a_peer_sees_the_same_periods_and_sells_one(wire, provider, buyer):
    dataset = listed(provider, schema=Schema.parse(SCHEMA).extended_until("2024-12-31").to_dict(), shared=True)
    harvest(wire.owner)
    sent(provider, dataset, sales(2), period_end="2024-02-29")
    harvest(wire.owner)
    copy = Dataset.objects.get(remote_id=dataset.pk)
    assert periods(copy) == periods(dataset)
    order = wire.settle(make.order(buyer, copy, product="statistics", options={"period": copy.latest.period}))
    assert order.release.stated.period == "2024-02-01/2024-02-29"


def test_a_joint_order_takes_a_period(provider, buyer):
    shops = [listed(provider, sales(1, town=n) + sales(2, range(1, 101), town=n), fresh_budget=True) for n in range(2)]
    options = {"measures": ["people"], "period": "2024-02"}
    request = OrderRequest(None, "statistics", 1, options, datasets=[shop.pk for shop in shops])
    (people,) = rows_of(make.finished(place(buyer, request, "")).release, buyer)
    assert float(people["estimate"]) == pytest.approx(200, abs=40)


def test_a_month_s_forecast_does_not_worsen_as_later_months_arrive(shop, buyer):
    asked = (OrderRequest(shop.pk, "statistics", 1, {"period": "2024-01"}, version=number) for number in (1, 3))
    first, last = (quote(buyer, request).expected_error.value for request in asked)
    assert last == pytest.approx(first, rel=0.02)


def test_the_report_of_a_period_with_no_rows_says_so(shop, provider, buyer):
    release = make.release(buyer, shop, product="clusters", options={"period": "2024-03-30", "k": 2})
    fidelity.fidelity_of(provider, release)
    make.run_jobs()
    assert "Nobody has a row" in fidelity.fidelity_of(provider, release).report["figures"][0]["explanation"]


def test_only_a_new_order_of_data_with_a_time_is_asked_for_a_period():
    table, timed = PRODUCTS["synthetic-table"], Schema.parse(SCHEMA)
    assert "2024-01-01/2024-02-29" in OrderForm(table.options, timed).fields["period"].help_text
    assert "period" not in OrderForm(table.options, Schema.parse({"fields": SCHEMA["fields"][:4]})).fields
    assert "period" not in OptionsForm(table.derivations[table.name].options, timed).fields
