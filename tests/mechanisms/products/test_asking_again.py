"""Statistics, regressions and clusters that rest on an earlier order's answers."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from mechanisms.privacy.bounded_sums import BoundedSum
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.pooling import last_rounds
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.products.regression.product import REGRESSION
from mechanisms.products.statistics.product import STATISTICS
from tests.support.questions import FIELDS, mapper_of, purchases, schema_of
from tests.support.sharing import Shelf

SCHEMA = schema_of(person="who")
RISES = {"doubling": [0.5, 1, 2], "small": [1, 1.1, 1.2], "huge": [0.05, 2]}
MODEL = {"label": "member", "features": ["age", "town"]}


@cache
def table(mean_rows=3):
    frame = purchases(6_000, mean_rows)
    return frame, mapper_of(frame, SCHEMA if mean_rows > 1 else schema_of())


def last_of(product, epsilons, out, file, runs, mean_rows=3, delta=1e-9, **options):
    """The last order's file from each run, in one table."""
    found = []
    for seed in range(runs):
        shelf = Shelf(table(mean_rows)[1], delta, seed)
        for epsilon in epsilons:
            shelf.order(product, epsilon, out, **options)
        assert shelf.charged == shelf.cost(epsilons[-1]).units
        found.append(pd.read_csv(out / file))
    return pd.concat(found)


def width(lines):
    return (lines.high - lines.low).median()


def spend_by_month(kind, epsilons, out, runs=6):
    frame = table()[0]
    months = frame.day.to_numpy().astype(int).astype("datetime64[D]").astype("datetime64[M]").astype(str)
    lines = last_of(STATISTICS, epsilons, out, "statistics.csv", runs, by="day:month", measures=f"{kind}:spend")
    return lines.assign(exact=lines.day.map(frame.spend.groupby(months).agg(kind)))


@pytest.mark.parametrize("rise", RISES)
@pytest.mark.parametrize("kind", ["sum", "median"])
def test_sharpened_statistics_hold_and_are_about_as_narrow_as_fresh_ones(tmp_path, kind, rise):
    lines, fresh = (spend_by_month(kind, each, tmp_path) for each in (RISES[rise], RISES[rise][-1:]))
    assert lines.exact.between(lines.low, lines.high).mean() >= 0.9
    assert width(lines) < 1.2 * width(fresh)


def test_pooled_sums_that_forgot_what_was_cut_off_would_not_hold(tmp_path, monkeypatch):
    corrected = BoundedSum.corrected

    def forgetting(self, *given):
        return corrected(replace(self, bounds={8 * max(self.bounds): 1}), *given)

    monkeypatch.setattr(BoundedSum, "corrected", forgetting)
    lines = last_of(STATISTICS, RISES["small"], tmp_path, "statistics.csv", 6, measures="sum:spend")
    assert ((lines.low <= table()[0].spend.sum()) & (table()[0].spend.sum() <= lines.high)).mean() < 0.9


@pytest.mark.parametrize(("delta", "noise_beside_fresh"), [(1e-9, 1), (0, 2**0.5)])
def test_counts_lose_no_more_than_pooling_must(tmp_path, delta, noise_beside_fresh):
    pooled, fresh = (
        last_of(STATISTICS, epsilons, tmp_path, "statistics.csv", 1, 1, delta, by="town")
        for epsilons in ([0.05, 0.1], [0.1])
    )
    assert width(pooled) == pytest.approx(noise_beside_fresh * width(fresh), rel=0.03)


@pytest.mark.parametrize("rise", RISES)
def test_a_sharpened_regression_is_about_as_narrow_as_a_fresh_one(tmp_path, rise):
    lines, fresh, exact = (
        last_of(REGRESSION, epsilons, tmp_path, "coefficients.csv", runs, 1, **MODEL).set_index("term")
        for epsilons, runs in ((RISES[rise], 3), (RISES[rise][-1:], 3), ([1_000], 1))
    )
    assert exact.estimate[lines.index].between(lines.low, lines.high).mean() >= 0.9
    assert width(lines) < 1.2 * width(fresh)


@pytest.mark.parametrize("rise", RISES)
def test_sharpened_clusters_fit_as_fresh_ones_do_with_less_noise_than_before(tmp_path, rise):
    points, spans, found = table()[0][["age", "spend"]], [72, 2_000], []
    for epsilons in (RISES[rise], RISES[rise][-1:], RISES[rise][:1]):
        centres = last_of(CLUSTERS, epsilons, tmp_path, "clusters.csv", 1, k=2)[["age", "spend"]]
        inertia = cdist(points / spans, centres / spans, "sqeuclidean").min(axis=1).sum()
        found.append(pd.read_csv(tmp_path / "errors.csv").assign(inertia=inertia).mean())
    sharpened, fresh, first = found
    assert (sharpened <= 1.1 * fresh)[["inertia", "size"]].all()
    assert (sharpened < first)[["age", "spend", "size"]].all()


def test_clusters_plan_with_the_listings_head_count_and_spend_what_that_saves(tmp_path):
    shelf = Shelf(table()[1], people=6_000)
    shelf.order(CLUSTERS, 1, tmp_path)
    steps = json.loads((tmp_path / "release.json").read_text())["steps"]
    assert "head count" not in [step["step"] for step in steps]
    assert sum(step["rho"] for step in steps) == pytest.approx(float(shelf.cost(1).amount))


@pytest.mark.parametrize(("units", "paid"), [(49, []), (60, [60]), (74, [24, 50]), (98, [24, 24, 50])])
def test_earlier_stages_stand_in_for_the_first_rounds(units, paid):
    rounds = last_rounds(Budget(Currency.RHO, 100).split(1, 1, 2), Budget(Currency.RHO, units))
    assert [each.units for each in rounds] == paid


def topic(product, options, schema=SCHEMA):
    return product.parse_options(options, schema).topic(schema)


@pytest.mark.parametrize(
    ("product", "one", "other"),
    [
        (STATISTICS, {}, {"measures": "ROWS,rows", "by": [], "where": {}}),
        (STATISTICS, {"measures": "median:age,p05:age"}, {"measures": "p5.0:age, P50: age"}),
        (STATISTICS, {"by": "day,age,town"}, {"by": "town,age:10.0,day: Month"}),
        (STATISTICS, {"by": "age:65/30"}, {"by": "age:30/65/"}),
        (STATISTICS, {"where": {"town": "Ely", "age": 30}}, {"where": {"age": ["30"], "town": ["Ely", "Ely"]}}),
        (STATISTICS, {"where": {"town": ["Rye", None, "Ely"]}}, {"where": {"town": [None, "Ely", "Rye"]}}),
        (STATISTICS, {"where": {"member": True}}, {"where": {"member": "true"}}),
        (STATISTICS, {"where": {"age": {"minimum": 30}}}, {"where": {"age": {"maximum": None, "minimum": 30.0}}}),
        (STATISTICS, {"where": {"day": ["2024-05", "2024-03"]}}, {"where": {"day": ["2024-03", "2024-05"]}}),
        (
            STATISTICS,
            {"where": {"day": "2024-03"}},
            {"where": {"day": {"maximum": "2024-03-31", "minimum": "2024-03-01"}}},
        ),
        (REGRESSION, {"label": "spend"}, {"label": "spend", "features": "member,age,town:Ely"}),
        (REGRESSION, MODEL | {"where": {"town": "Ely"}}, MODEL | {"where": {"town": ["Ely"]}}),
        (CLUSTERS, {}, {"k": 5, "columns": "spend,age,spend"}),
    ],
)
def test_one_question_in_two_spellings_is_one_topic(product, one, other):
    alike = topic(product, one)
    assert alike.model_dump_json() == topic(product, other).model_dump_json() == alike.topic(SCHEMA).model_dump_json()


@pytest.mark.parametrize(
    ("product", "one", "other"),
    [
        (STATISTICS, {"measures": "rows"}, {"measures": "people"}),
        (STATISTICS, {"measures": "p99.9:age"}, {"measures": "p99.8:age"}),
        (STATISTICS, {"by": "age:65"}, {"by": "age:65/"}),
        (STATISTICS, {"where": {"age": [30, 40]}}, {"where": {"age": {"minimum": 30, "maximum": 40}}}),
        (STATISTICS, {"where": {"town": "Ely"}}, {"where": {"town": ["Ely", None]}}),
        (STATISTICS, {"period": "2024-03"}, {"period": "2024-04"}),
        (REGRESSION, {"label": "spend", "features": "town"}, {"label": "spend", "features": "town:Rye"}),
        (CLUSTERS, {}, {"columns": "age"}),
    ],
)
def test_other_questions_are_other_topics(product, one, other):
    assert topic(product, one) != topic(product, other)


def test_a_grouping_that_is_spelt_out_is_never_taken_for_another_column():
    schema = schema_of([*FIELDS, {"name": "day:month", "type": "boolean"}])
    assert topic(STATISTICS, {"by": "day"}, schema).question(schema).by[0].grouping.column == "day"


def two_orders(product, file, out, one, other):
    shelf, found = Shelf(table(1)[1]), []
    for options in (one, other):
        assert shelf.order(product, 1, out, **options).new_units == (0 if found else shelf.charged)
        found.append(pd.read_csv(out / file))
    return found


def test_the_same_statistics_are_laid_out_as_each_buyer_asks(tmp_path):
    one = {"by": "town,age:30", "measures": "rows,median:spend,mean:spend"}
    other = {"by": "age:30,town", "measures": "mean:spend,p50:spend,people"}
    first, second = two_orders(STATISTICS, "statistics.csv", tmp_path, one, other)
    names = other["measures"].split(",")
    assert list(second)[:2] == ["age", "town"]
    assert second.measure[:3].tolist() == names
    assert set(json.loads((tmp_path / "release.json").read_text())["shares_cut_off"]) == set(names)
    second = second.replace({"p50:spend": "median:spend", "people": "rows"})
    assert len(first.merge(second)) == len(first) == len(second)
    exact = table(1)[0].query("town == 'Rye' and 30 <= age < 60")
    counted = second.set_index(["age", "town", "measure"]).estimate["30 to 59", "Rye", "rows"]
    assert counted == pytest.approx(len(exact), abs=50)


def test_the_same_coefficients_come_in_each_buyers_order(tmp_path):
    first, second = two_orders(REGRESSION, "coefficients.csv", tmp_path, MODEL, MODEL | {"features": "town,age"})
    assert first.term.tolist() == ["intercept", "age", "town=Rye", "town=Wye"]
    assert second.to_numpy().tolist() == first.to_numpy()[[0, 2, 3, 1]].tolist()


@pytest.mark.parametrize("file", ["clusters.csv", "errors.csv"])
def test_the_same_centres_come_in_each_buyers_columns(tmp_path, file):
    first, second = two_orders(CLUSTERS, file, tmp_path, {}, {"columns": "spend,age"})
    assert list(second) == ["spend", "age", "size"]
    assert np.array_equal(first, second[list(first)])


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize(
    ("product", "options"),
    [(STATISTICS, {"measures": "people,mean:spend,p90:spend"}), (REGRESSION, MODEL), (CLUSTERS, {})],
)
def test_hardly_anyone_and_hardly_any_budget_fail_no_larger_order(tmp_path, product, options, delta):
    shelf = Shelf(mapper_of(purchases(3, 2), SCHEMA), delta)
    for epsilon in (0.001, 0.0011, 0.002, 1, 1_000):
        shelf.order(product, epsilon, tmp_path, **options)
        for file in tmp_path.glob("*.csv"):
            assert np.isfinite(pd.read_csv(file).select_dtypes("number")).all(axis=None)
