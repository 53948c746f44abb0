"""The charts that a provider shows on a listing."""

import csv
import io
from unittest.mock import patch

from django.test import Client

from marketplace.care import retiring
from marketplace.ledger.models import Answer, Entry
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

UNDECLARED = {"fields": [{"name": "age", "type": "integer"}, {"name": "plan"}]}


def test_the_listings_answers_are_charted_with_no_row_read_and_nothing_drawn(provider):
    rows = [(20 + at % 50, "plus" if at % 4 else "basic") for at in range(6_000)] + [(30, "zebra-keeper")]
    file = factories.csv_file("age,plan\n" + "".join(f"{age},{plan}\n" for age, plan in rows))
    dataset = factories.dataset(provider, file, schema=UNDECLARED, public=True)
    path, before = f"datasets/{dataset.pk}/charts/", (Entry.objects.count(), Answer.objects.count())
    assert Api(provider).read(path) == {"sources": []}
    with patch("django.core.files.storage.default_storage.open", side_effect=AssertionError("A file was opened.")):
        ages, plans = ok(Api(provider).call("PUT", path, {"listing": True}))["sources"][0]["charts"]
    assert (Entry.objects.count(), Answer.objects.count()) == before
    assert [bar["label"] for bar in plans["bars"]] == ["plus", "basic"]
    exact = [4_500, 1_500]
    for bar in ages["bars"]:
        ends = [int(end) for end in bar["label"].split(" to ")]
        exact.append(sum(ends[0] <= age <= ends[-1] for age, _ in rows))
    pairs = list(zip(plans["bars"] + ages["bars"], exact, strict=True))
    assert sum(bar["low"] <= people <= bar["high"] for bar, people in pairs) >= 0.8 * len(pairs)
    assert any(bar["estimate"] != people for bar, people in pairs)
    assert "People by plan" in Client().get(url("listing", dataset.pk)).text


def test_a_release_is_charted_only_by_choice_and_until_it_is_retired(provider, buyer):
    dataset = factories.dataset(provider, public=True)
    release = factories.release(buyer, dataset, product="statistics", options={"by": ["plan"], "measures": ["rows"]})
    table = factories.release(buyer, dataset, options={"rows": 200})
    path, visitor = f"public-listings/{dataset.pk}/charts/", Api()
    assert visitor.read(path) == {"sources": []}
    assert signed_in(provider).post(url("charts", dataset.pk), {"releases": [release.pk, table.pk]}).status_code == 302
    of_statistics, of_table = visitor.read(path)["sources"]
    sold = Api(buyer).get(f"releases/{release.pk}/files/statistics.csv").getvalue().decode()
    estimates = [float(line["estimate"]) for line in csv.DictReader(io.StringIO(sold))]
    assert [bar["estimate"] for bar in of_statistics["charts"][0]["bars"]] == estimates
    assert [round(sum(bar["estimate"] for bar in chart["bars"])) for chart in of_table["charts"]] == [100, 100]
    assert "From a release: Statistics" in Client().get(url("listing", dataset.pk)).text
    retiring.retire(provider, release)
    assert visitor.read(path) == {"sources": [of_table]}


def test_a_code_has_a_bar_of_its_own_and_is_in_no_range(provider, buyer):
    schema = {"fields": [factories.SCHEMA["fields"][0] | {"codes": [999]}]}
    dataset = factories.dataset(provider, factories.csv_file("age\n" + "20\n999\n" * 500), schema=schema)
    choice = {"releases": [str(factories.release(buyer, dataset).pk)]}
    (chart,) = ok(Api(provider).call("PUT", f"datasets/{dataset.pk}/charts/", choice))["sources"][0]["charts"]
    assert [bar["label"] for bar in chart["bars"] if bar["estimate"] > 30] == ["18 to 25", "999"]


def test_what_cannot_be_shown_is_refused_with_its_cause(provider, buyer):
    dataset, others = factories.dataset(provider), factories.release(buyer, factories.dataset(), options={"rows": 20})
    for choice, cause in [({"listing": True}, "declared"), ({"releases": [str(others.pk)]}, "cannot be shown")]:
        assert cause in problem(Api(provider).call("PUT", f"datasets/{dataset.pk}/charts/", choice), 400)["detail"]
