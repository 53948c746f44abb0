import numpy as np
import pandas as pd
import pytest

from mechanisms.privacy.bounded_sums import BoundedSum, Estimate
from mechanisms.products.statistics.product import STATISTICS
from tests.support.questions import FIELDS, TOWNS, bought, mapper_of, purchases, schema_of

EXACT = {
    "rows": lambda groups: groups.size(),
    "people": lambda groups: groups.who.nunique(),
    "sum:spend": lambda groups: groups.spend.sum(),
    "mean:spend": lambda groups: groups.spend.mean(),
    "median:spend": lambda groups: groups.spend.median(),
    "p90:age": lambda groups: groups.age.quantile(0.9),
}


def up_to(most):
    return [
        *(field for field in FIELDS if field["name"] != "spend"),
        FIELDS[3] | {"constraints": {"minimum": 0, "maximum": most}},
    ]


def tried(frame, schema, measure, runs=25, by=("town", "member"), **terms):
    """The share of intervals that hold the exact answer, and their median half-width as a share of it."""
    mapper, exact = mapper_of(frame, schema), EXACT[measure](frame.groupby(list(by))).rename("exact").reset_index()
    held, margins = [], []
    for seed in range(runs):
        lines = bought(STATISTICS, mapper, {"by": list(by), "measures": [measure]}, seed, **terms)["statistics"]
        lines = exact.merge(
            lines.assign(
                **{
                    name: lines[name].astype(str).str.replace("True", "true").str.replace("False", "false")
                    for name in by
                }
            )
        )
        assert len(lines) == len(exact)
        held += lines.exact.between(lines.low, lines.high).tolist()
        margins += ((lines.high - lines.low) / 2 / lines.exact).tolist()
    return np.mean(held), np.median(margins)


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize("mean_rows", [1, 5])
@pytest.mark.parametrize("measure", EXACT)
def test_intervals_hold_the_exact_answer_and_are_of_use(measure, mean_rows, delta):
    schema = schema_of(person="who" if mean_rows > 1 else None)
    held, margin = tried(purchases(mean_rows=mean_rows), schema, measure, delta=delta)
    assert held >= 0.9
    assert margin < 0.3


def test_intervals_for_the_noise_alone_would_not_hold(monkeypatch):
    def uncorrected(self, shares, leaning):
        return Estimate(self.sums, np.full(len(self.sums), self.noise.variance), np.zeros(len(self.sums)))

    monkeypatch.setattr(BoundedSum, "corrected", uncorrected)
    assert tried(purchases(mean_rows=5), schema_of(person="who"), "sum:spend")[0] < 0.9


@pytest.mark.parametrize("measure", ["sum:spend", "mean:spend", "median:spend"])
def test_a_group_that_lies_beyond_a_found_domain_is_still_held(measure):
    frame = purchases()
    frame.loc[frame.town == "Wye", "spend"] += 150
    assert tried(frame, schema_of(up_to(100), is_declared=False), measure, by=["town"])[0] >= 0.9


def test_the_total_of_few_people_is_in_doubt_mostly_upward_and_still_held():
    frame = purchases(1_500, mean_rows=2)
    mapper, exact = mapper_of(frame, schema_of(person="who")), frame.spend.sum()
    runs = pd.concat(bought(STATISTICS, mapper, {"measures": "sum:spend"}, seed)["statistics"] for seed in range(30))
    assert ((runs.low <= exact) & (exact <= runs.high)).mean() >= 0.9
    assert (runs.estimate - runs.low).median() < (runs.high - runs.estimate).median() / 2


def test_people_of_one_row_pay_little_for_having_ids():
    margins = [tried(purchases(), schema_of(person=person), "rows", runs=5)[1] for person in (None, "who")]
    assert margins[1] < 1.25 * margins[0]


def test_a_quantile_on_a_common_value_is_that_value():
    frame = purchases().assign(spend=lambda rows: rows.spend.where(rows.age < 30, 9.99))
    lines = bought(STATISTICS, mapper_of(frame, schema_of()), {"measures": ["median:spend"]})["statistics"]
    assert lines.estimate.tolist() == [9.99]


def test_totals_agree_with_their_parts():
    options = {"by": ["town", "day:week"], "measures": ["rows", "people", "sum:spend", "mean:spend"]}
    files = bought(STATISTICS, mapper_of(purchases(20_000, mean_rows=3), schema_of(person="who")), options)
    parts, totals = (
        files[name].set_index(["measure", "town", "day"]).estimate.sort_index() for name in ("statistics", "totals")
    )
    for measure in ("rows", "sum:spend"):
        assert totals[measure, "(all)", "(all)"] == pytest.approx(parts[measure].sum(), rel=1e-12)
        for town in TOWNS:
            assert totals[measure, town, "(all)"] == pytest.approx(parts[measure, town].sum(), rel=1e-12)
    ratio = totals["sum:spend", "(all)", "(all)"] / totals["rows", "(all)", "(all)"]
    assert totals["mean:spend", "(all)", "(all)"] == pytest.approx(ratio, rel=0.02)
    assert (parts["people"] <= parts["rows"]).all()
    assert (parts >= 0).all()


def test_other_and_missing_values_have_groups_only_where_there_are_some():
    frame = purchases()
    options = {"by": ["town"]}
    assert bought(STATISTICS, mapper_of(frame, schema_of()), options)["statistics"].town.tolist() == TOWNS
    frame.loc[:499, "town"], frame.loc[500:799, "town"] = "Par", None
    lines = bought(STATISTICS, mapper_of(frame, schema_of()), options)["statistics"].set_index("town")
    assert lines.estimate[["other", ""]].tolist() == pytest.approx([500, 300], abs=30)


def test_a_mean_leaves_missing_values_out_and_a_count_of_rows_does_not():
    frame = purchases()
    frame.loc[:3_999, "spend"] = np.nan
    found = bought(STATISTICS, mapper_of(frame, schema_of()), {"measures": "rows,mean:spend"})["statistics"].estimate
    assert found.tolist() == pytest.approx([8_000, frame.spend.mean()], rel=0.05)


def test_a_filter_that_leaves_nobody_gives_wide_intervals():
    options = {"measures": list(EXACT), "where": {"spend": {"minimum": 1_999}}}
    lines = bought(STATISTICS, mapper_of(purchases(mean_rows=3), schema_of(person="who")), options)["statistics"]
    lines = lines.set_index("measure")
    assert np.isfinite(lines.to_numpy()).all()
    assert lines.loc["p90:age", ["low", "high"]].tolist() == [18, 90]
    assert lines.low[["rows", "people", "sum:spend"]].tolist() == [0, 0, 0]
    assert (lines.high[["rows", "people", "sum:spend"]] > 0).all()


def test_a_release_says_how_many_people_reach_the_providers_limit_on_rows():
    frame, schema = purchases(mean_rows=3).groupby("who").head(4), schema_of(person="who")
    assert "bounding" not in bought(STATISTICS, mapper_of(frame, schema), {})["release"]
    told = bought(STATISTICS, mapper_of(frame, schema.with_privacy(max_rows_per_person=4)), {})["release"]["bounding"]
    assert told["share_of_people_at_row_limit"] == pytest.approx((frame.groupby("who").size() == 4).mean(), abs=0.02)


@pytest.mark.parametrize("measure", ["rows", "mean:spend", "median:spend"])
def test_a_filter_on_the_tail_of_a_found_domain_is_still_held(measure):
    frame, schema = purchases(mean_rows=4), schema_of(up_to(110), "who", is_declared=False)
    tail, mapper = frame[frame.spend >= 100], mapper_of(frame, schema)
    options, exact = (
        {"measures": [measure], "where": {"spend": {"minimum": 100}}},
        EXACT[measure](tail.groupby(tail.spend * 0))[0],
    )
    runs = pd.concat(bought(STATISTICS, mapper, options, seed)["statistics"] for seed in range(40))
    assert tail.who.nunique() < 500
    assert ((runs.low <= exact) & (exact <= runs.high)).mean() >= 0.9


def test_the_mean_of_a_range_lies_in_that_range():
    options = {"by": ["spend:10/100/1500"], "measures": ["mean:spend"]}
    lines = bought(STATISTICS, mapper_of(purchases(), schema_of()), options)["statistics"]
    assert (lines.low >= [0, 10, 100, 1_500]).all()
    assert (lines.high <= [10, 100, 1_500, 2_000]).all()


def test_the_mean_of_yes_and_no_is_the_share_that_say_yes():
    frame = purchases().assign(member=lambda rows: np.where(rows.member == "true", "YES", "NO"))
    mapper = mapper_of(frame, schema_of([{"name": "member", "constraints": {"enum": ["YES", "NO"]}}]))
    found = bought(STATISTICS, mapper, {"measures": ["mean:member"]})["statistics"].estimate[0]
    assert found == pytest.approx((frame.member == "YES").mean(), abs=0.01)
