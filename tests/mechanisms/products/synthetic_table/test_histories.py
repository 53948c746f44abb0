"""People with several rows: what a copy keeps of them, with nothing declared unless a test says so."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy import made_columns
from mechanisms.privacy.audit import AuditError
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_table.fidelity import compare
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, RowOptions
from mechanisms.releases.deriving import derive_release
from mechanisms.schema.model import Schema
from mechanisms.trials.neighbours import Neighbours
from tests.mechanisms.products.synthetic_table import samples

START = np.datetime64("2022-01-01")
STAGES = ["mild", "severe", "died"]
DOMAINS = {
    "sex": {"constraints": {"enum": ["f", "m"]}},
    "day": {"type": "date", "constraints": {"minimum": "2022-01-01", "maximum": "2024-12-31"}},
    "left": {"type": "date", "constraints": {"minimum": "2022-01-01", "maximum": "2024-12-31"}},
    "stage": {"constraints": {"enum": STAGES}},
    "cost": {"type": "number", "constraints": {"minimum": 0, "maximum": 5000}},
    "year": {"type": "integer", "constraints": {"minimum": 2010, "maximum": 2019}},
    "wave": {"type": "integer", "constraints": {"enum": [3, 1, 2]}},
    "at": {"type": "datetime", "constraints": {"minimum": "2022-01-01", "maximum": "2023-01-01"}},
    "shop": {"constraints": {"enum": list("abcde")}},
    "until": {"type": "date", "constraints": {"minimum": "2022-01-01", "maximum": "2024-12-31"}},
    "age": {"type": "integer", "constraints": {"minimum": 0, "maximum": 99}},
    "tongue": {"constraints": {"enum": list("abcde")}},
}


def schema_of(frame, **keys):
    fields = [{"name": name, **DOMAINS.get(name, {})} for name in frame]
    return Schema.parse({"fields": fields, "privacy": {"person": "id"}, **keys})


def release_of(folder, frame, keys=None, **settings):
    file = samples.saved(frame.sample(frac=1, random_state=0), folder / "t.csv")
    return samples.trial("synthetic-table", file, schema_of(frame, **keys or {}), folder / "out", **settings)


def rows_of(release):
    rows = pd.read_csv(release / "data.csv")
    return rows.assign(**{name: pd.to_datetime(rows[name]) for name in ("day", "left") if name in rows})


def stays(people=20_000):
    """All start in the first half year. Illness never eases, death ends a history, and some people cost more."""
    rng = np.random.default_rng(2)
    sizes = np.minimum(rng.geometric(0.4, people), 12)
    rows = pd.DataFrame({"id": np.repeat(np.arange(people), sizes)})
    step = rows.groupby("id").cumcount()
    gaps = pd.Series(np.where(step, rng.choice([7, 60], len(rows)), rng.integers(0, 181, len(rows))))
    day = START + gaps.groupby(rows.id).cumsum().to_numpy()
    severe = pd.Series(rng.random(len(rows)) < 0.3).groupby(rows.id).cummax()
    died = (step == sizes[rows.id] - 1) & (rng.random(len(rows)) < 0.3)
    return rows.assign(
        sex=rng.choice(["f", "m"], people)[rows.id],
        day=day,
        left=day + rng.integers(1, 8, len(rows)),
        stage=np.select([died, severe], ["died", "severe"], "mild"),
        cost=np.exp(5 + 0.6 * rng.normal(size=people)[rows.id] + 0.5 * rng.normal(size=len(rows))).round(2),
    )


def after(rows, column, steps=1):
    return rows.groupby("id")[column].shift(steps)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("stays"), stays())


@pytest.fixture(scope="module", params=["ordered", "drawn again for free"])
def copy(request, release, tmp_path_factory):
    if request.param != "ordered":
        source, release = release, tmp_path_factory.mktemp("again")
        derive_release(SYNTHETIC_TABLE, RowOptions(rows=45_001), source, 1, release, {})
        assert len(rows_of(release)) == 45_001
    return rows_of(release)


def test_the_order_and_the_fixed_column_are_found(release):
    told = json.loads((release / "quality.json").read_text())["history"]
    assert (told["order"], told["fixed"], told["with_no_past"]) == ("day", ["sex"], [])
    assert "cost" in told["with_a_level"]
    assert "stage" in told["following_the_row_before"]


def test_nobody_changes_sex_and_rows_come_in_order(copy):
    assert copy.groupby("id").sex.nunique().max() == 1
    assert copy.id.is_monotonic_increasing
    assert (copy.day - after(copy, "day")).min() >= pd.Timedelta(0)
    assert len(copy) / copy.id.nunique() == pytest.approx(2.5, rel=0.05)


def test_people_start_when_real_ones_did_and_return_after_the_real_gaps(copy):
    assert (copy.groupby("id").day.min() < "2022-07-15").mean() > 0.99
    gaps = (copy.day - after(copy, "day")).dt.days.dropna()
    assert [gaps.between(5, 9).mean(), gaps.between(55, 65).mean()] == pytest.approx([0.5, 0.5], abs=0.06)


def test_past_costs_foretell_later_ones_however_far_back(copy):
    for steps in (1, 3):
        assert copy.cost.corr(after(copy, "cost", steps), method="spearman") == pytest.approx(0.57, abs=0.12)


def test_illness_never_eases_and_the_dead_do_not_return(copy):
    before = after(copy, "stage")
    assert (copy.stage[before == "severe"] == "mild").mean() < 0.02
    assert (before == "died").sum() < 0.02 * (copy.stage == "died").sum()
    assert copy.stage.value_counts(normalize=True)[STAGES].tolist() == pytest.approx(
        stays().stage.value_counts(normalize=True)[STAGES].tolist(), abs=0.02
    )


def test_a_stay_ends_a_few_days_after_it_starts(copy):
    assert (copy.left - copy.day).dt.days.between(1, 7).mean() > 0.98


def test_the_provider_sees_the_histories_beside_the_real_ones(release, tmp_path):
    schema, real = schema_of(stays()), stays()
    stored = ingest(release.parent / "t.csv", schema, tmp_path).partitions
    report = compare(ThreadMapper.over_files(schema, stored), release)
    beside, errors = {each.name: each for each in report.histories}, {each.name: each.value for each in report.figures}
    totals = real.cost.clip(upper=5000).groupby(real.id).sum()
    assert beside["Rows a person"].real == len(real) / len(totals)
    assert beside["Total cost of a person"].real == pytest.approx(totals.mean())
    assert beside["Share of cost from the top tenth of people"].real == pytest.approx(
        totals.nlargest(2_000).sum() / totals.sum(), abs=0.001
    )
    correlation = beside["Rank correlation of cost with the row before"]
    copy = rows_of(release)
    assert [correlation.real, correlation.made_up] == pytest.approx(
        [rows.cost.corr(after(rows, "cost"), method="spearman") for rows in (real, copy)], abs=0.01
    )
    assert beside["Share of rows whose sex differs from the row before"].made_up == 0
    assert max(errors["Error in starts"], errors["Error in rows a person"]) < 0.05


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_a_panel_has_one_row_a_year_and_people_grow_older(tmp_path, delta):
    rng = np.random.default_rng(3)
    sizes = rng.integers(2, 6, 15_000)
    rows = pd.DataFrame({"id": np.repeat(np.arange(len(sizes)), sizes)})
    step = rows.groupby("id").cumcount()
    rows = rows.assign(
        year=rng.integers(2010, 2021 - sizes)[rows.id] + step, age=rng.integers(18, 90, len(sizes))[rows.id] + step
    )
    copy = rows_of(release_of(tmp_path, rows, epsilon=1 if delta else 3, delta=delta))
    assert ((copy.year - after(copy, "year")).dropna() == 1).mean() > 0.95
    assert ((copy.age - after(copy, "age")).dropna() == 1).mean() > 0.9


def test_with_no_order_a_households_members_resemble_each_other(tmp_path):
    rng = np.random.default_rng(4)
    home = np.repeat(np.arange(15_000), rng.integers(1, 6, 15_000))
    tongue = np.where(rng.random(len(home)) < 0.15, rng.integers(0, 5, len(home)), rng.integers(0, 5, 15_000)[home])
    rows = pd.DataFrame({"id": home, "tongue": np.array(list("abcde"))[tongue], "age": rng.integers(0, 99, len(home))})
    release = release_of(tmp_path, rows)
    copy = rows_of(release)
    assert TableModel.load(release).history.order is None
    for steps in (1, 3):
        before = after(copy, "tongue", steps).dropna()
        assert (copy.tongue[before.index] == before).mean() == pytest.approx(0.78, abs=0.07)
    assert abs(copy.age.corr(after(copy, "age"))) < 0.06


def test_histories_of_hundreds_of_rows_keep_their_length_and_level(tmp_path):
    rng = np.random.default_rng(5)
    person = np.repeat(np.arange(4_000), rng.integers(100, 200, 4_000))
    cost = np.exp(5 + 0.5 * rng.normal(size=4_000)[person] + 0.5 * rng.normal(size=len(person))).round(2)
    rows = pd.DataFrame({"id": person, "day": START + rng.integers(0, 700, len(person)), "cost": cost})
    copy = rows_of(release_of(tmp_path, rows, rows=100_000))
    assert copy.id.value_counts().median() == pytest.approx(150, rel=0.15)
    assert copy.cost.corr(after(copy, "cost", 50), method="spearman") == pytest.approx(0.48, abs=0.15)
    assert (copy.day - after(copy, "day")).dt.days.mean() == pytest.approx(4.6, rel=0.2)


def test_a_receipts_lines_share_their_time_and_shop_and_shoppers_stay_all_year(tmp_path):
    rng = np.random.default_rng(6)
    shopper = np.repeat(np.arange(8_000), rng.integers(3, 9, 8_000))
    receipt = np.repeat(np.arange(len(shopper)), rng.integers(1, 8, len(shopper)))
    at = START + rng.integers(0, 365 * 1440, len(shopper)).astype("timedelta64[m]")
    shop = rng.choice(list("abcde"), len(shopper))
    rows = pd.DataFrame({"id": shopper[receipt], "at": at[receipt], "shop": shop[receipt]})
    copy = rows_of(release_of(tmp_path, rows.assign(cost=rng.integers(1, 99, len(rows)))))
    receipts = copy.groupby(["id", "at"]).agg(shops=("shop", "nunique"), lines=("shop", "size"), shop=("shop", "first"))
    assert receipts.shops.max() == 1
    assert receipts.lines.mean() == pytest.approx(4, rel=0.2)
    assert (receipts.shop == after(receipts, "shop")).mean() < 0.35
    assert (copy["at"] > "2022-07-02").mean() == pytest.approx(0.5, abs=0.05)
    assert (copy.cost == after(copy, "cost")).mean() < 0.05


def test_a_rare_death_ends_a_history_and_a_first_diagnosis_comes_once(tmp_path):
    rng = np.random.default_rng(7)
    rows = stays(9_000)[["id", "day"]]
    is_last = rows.id != rows.id.shift(-1)
    tongue = pd.Series(rng.choice(list("abcde"), len(rows)))
    tongue[tongue.isin(["a", "b"]) & rows.assign(tongue=tongue).duplicated(["id", "tongue"])] = "e"
    rows = rows.assign(stage=np.where(is_last & (rng.random(len(rows)) < 0.1), "died", "mild"), tongue=tongue)
    copy = rows_of(release_of(tmp_path, rows))
    assert (copy.stage == "died").sum() == pytest.approx((rows.stage == "died").sum(), rel=0.4)
    assert (after(copy, "stage") == "died").sum() <= 5
    twice = copy[copy.duplicated(["id", "tongue"])].tongue.value_counts()
    assert twice.get("a", 0) + twice.get("b", 0) <= 5
    assert twice["c"] > 500


def test_rules_about_the_person_cost_no_rare_value_its_rows_and_move_no_fixed_column(tmp_path):
    rng = np.random.default_rng(8)
    rows = stays(9_000)[["id", "sex", "day"]]
    until = rows.groupby("id").day.transform("max") + pd.to_timedelta(rng.integers(0, 400, 9_000)[rows.id], "D")
    rows = rows.assign(until=until, shop=np.where((rows.sex == "m") & (rng.random(len(rows)) < 0.1), "a", "b"))
    rules = [{"if": {"shop": "a"}, "then": {"sex": "m"}}, {"ordered": ["day", "until"]}]
    copy = rows_of(release_of(tmp_path, rows, {"rules": rules}))
    assert set(copy.sex[copy.shop == "a"]) == {"m"}
    assert (copy.shop == "a").mean() == pytest.approx(0.05, abs=0.015)
    assert (copy.day <= pd.to_datetime(copy.until)).all()
    assert copy.groupby("id")[["sex", "until"]].nunique().max().tolist() == [1, 1]
    assert (copy.day - after(copy, "day")).min() >= pd.Timedelta(0)


def test_a_day_that_many_histories_pass_through_keeps_its_rows(tmp_path):
    rng = np.random.default_rng(9)
    days = np.c_[rng.integers(0, 500, 10_000), np.full(10_000, 500), rng.integers(501, 1000, 10_000)]
    rows = pd.DataFrame({"id": np.repeat(np.arange(10_000), 3), "day": START + days.ravel()})
    copy = rows_of(release_of(tmp_path, rows))
    assert (copy.day == START + 500).mean() == pytest.approx(1 / 3, abs=0.05)
    assert (copy.day - after(copy, "day")).min() >= pd.Timedelta(0)


def test_what_is_declared_is_not_searched_for_and_rules_hold_across_the_person(tmp_path):
    rows = stays(6_000).assign(wave=lambda rows: np.minimum(rows.groupby("id").cumcount() + 1, 3))
    rules = [{"if": {"sex": "m"}, "then": {"stage": ["mild", "died"]}}, {"ordered": ["day", "left"]}]
    release = release_of(tmp_path, rows, {"history": {"order": "wave", "fixed": ["sex"]}, "rules": rules})
    copy = rows_of(release)
    assert not [
        step for step in json.loads((release / "release.json").read_text())["steps"] if "varies" in step["step"]
    ]
    assert (copy.wave - after(copy, "wave")).min() == 0
    assert copy.groupby("id").sex.nunique().max() == 1
    assert set(copy.stage[copy.sex == "m"]) == {"mild", "died"}
    assert (copy.day <= copy.left).all()


@pytest.mark.parametrize("columns", [["day"], ["sex"], ["cost"], ["sex", "day"]])
@pytest.mark.parametrize("rows", [1, 500])
def test_a_history_needs_no_particular_kind_of_column(tmp_path, columns, rows):
    assert len(rows_of(release_of(tmp_path, stays(3_000)[["id", *columns]], epsilon=3, rows=rows))) == rows


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("audit"), stays(1_000)
    neighbours = Neighbours(samples.saved(rows, folder / "t.csv"), schema_of(rows), folder)
    return lambda person: neighbours.audit(SYNTHETIC_TABLE, {"rows": 50}, person, Decimal(10), Terms())


def test_the_audit_passes_with_one_very_long_history_as_the_difference(audit):
    audit("very many rows")


def test_the_audit_catches_a_row_before_that_is_someone_elses(audit, monkeypatch):
    def of_anyone(partition, order):
        rows = np.argsort(partition.lots)
        return np.r_[-1, rows][np.argsort(rows)]

    monkeypatch.setattr(made_columns, "_rows_before", of_anyone)
    with pytest.raises(AuditError, match="moved"):
        audit("very many rows")
