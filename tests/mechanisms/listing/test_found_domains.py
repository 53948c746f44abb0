"""Domains that a listing finds: periods, codes and boxes, what they cost, and what the provider is told."""

import json
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import describe, listing_cost
from mechanisms.listing.review import describe_cuts, foresee
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_table import fidelity
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise

CAP = Terms().cost(Decimal(4))
PLACES = {
    "fields": [
        {"name": "id"},
        {"name": "time", "type": "datetime"},
        *({"name": name, "type": "number"} for name in ("latitude", "longitude")),
    ],
    "privacy": {"person": "id"},
    "mobility": {name: name for name in ("time", "latitude", "longitude")},
}


def one_column(kind, **field):
    return Schema.parse({"fields": [{"name": "x", "type": kind, **field}], "privacy": {"eachRowIsAPerson": True}})


def stored(folder, frame, schema):
    return ingest(samples.saved(frame, folder / "t.csv"), schema, folder / "stored").partitions


def listings(partitions, schema, people, runs=1):
    data, cost = ThreadMapper.over_files(schema, partitions), listing_cost(schema, Terms(), CAP, people)
    return [describe(data, cost, MemoryJournal(), SeededNoise(seed)).schema for seed in range(runs)]


def days(first, count, rows):
    return np.datetime64(first) + np.random.default_rng(0).integers(0, count, rows)


def records(people, centres, shares, spread=0.03):
    rng = np.random.default_rng(0)
    homes = np.repeat(np.array(centres)[rng.choice(len(centres), people, p=shares)], 10, axis=0)
    latitude, longitude = (homes + rng.normal(0, spread, homes.shape)).T
    time = np.datetime64("2025-05-01T00:00:00") + rng.integers(0, 14 * 86_400, len(homes))
    columns = {"time": time, "latitude": latitude.round(5), "longitude": ((longitude + 180) % 360 - 180).round(5)}
    return pd.DataFrame({"id": np.arange(len(homes)) // 10, **columns})


@pytest.mark.parametrize(("first", "count", "slack"), [("2021-01-01", 546, 0), ("2019-03-11", 200, 2)])
def test_a_found_period_ends_where_the_data_does(tmp_path, first, count, slack):
    values, schema = days(first, count, 20_000), one_column("date")
    for found in listings(stored(tmp_path, pd.DataFrame({"x": values}), schema), schema, 20_000, runs=10):
        assert found.limits("x") == pytest.approx((values.min().astype(int), values.max().astype(int)), abs=slack)


@pytest.mark.parametrize(
    ("kind", "code", "draw"),
    [
        ("date", "9999-12-31", lambda rng: days("2021-01-01", 1400, 10_000).astype(str)),
        ("date", "2999-06-15", lambda rng: days("2021-01-01", 1400, 10_000).astype(str)),
        ("integer", 999_999, lambda rng: rng.normal(38, 6, 10_000).round().astype(int)),
        ("integer", 2**31 - 1, lambda rng: rng.normal(38, 6, 10_000).round().astype(int)),
        ("integer", -9_999, lambda rng: rng.lognormal(10, 0.6, 10_000).round().astype(int)),
        ("integer", 0, lambda rng: rng.integers(1950, 2020, 10_000)),
        ("number", -999.25, lambda rng: rng.normal(12, 4, 10_000).round(2)),
    ],
)
def test_a_far_off_code_keeps_its_share_and_the_rest_their_shape(tmp_path, kind, code, draw):
    rng = np.random.default_rng(0)
    usual = draw(rng)
    frame = pd.DataFrame({"x": np.where(rng.random(len(usual)) < 0.2, code, usual)})
    out = samples.trial(
        "synthetic-table", samples.saved(frame, tmp_path / "t.csv"), one_column(kind), tmp_path / "o", 3
    )
    copy = pd.read_csv(out / "data.csv").x
    assert (copy == code).mean() == pytest.approx(0.2, abs=0.015)
    assert np.searchsorted(np.sort(usual), copy[copy != code].sort_values().iloc[[400, 4000, 7400]]) / len(
        usual
    ) == pytest.approx([0.05, 0.5, 0.925], abs=0.05)
    assert Schema.parse(json.loads((out / "release.json").read_text())["schema"])["x"].codes == (code,)


def test_a_value_near_the_rest_or_a_second_crowd_is_no_code(tmp_path):
    rng, schema = np.random.default_rng(0), one_column("integer")
    values = np.r_[rng.integers(18, 80, 8000), np.full(1000, 99), rng.integers(50_000, 90_000, 1000)]
    (found,) = listings(stored(tmp_path, pd.DataFrame({"x": values}), schema), schema, 10_000)
    assert not found["x"].codes
    assert found.limits("x")[1] > 80_000


def test_a_found_box_takes_in_a_smaller_town(tmp_path):
    frame, schema = records(900, [(52.1, 5.1), (51.6, 5.7)], [0.85, 0.15]), Schema.parse(PLACES)
    for found in listings(stored(tmp_path, frame, schema), schema, 900, runs=20):
        inside = frame.latitude.between(*found.limits("latitude")) & frame.longitude.between(*found.limits("longitude"))
        assert inside.mean() > 0.95


@pytest.mark.parametrize("longitude", [180, 0, -179.9])
@pytest.mark.usefixtures("short_simulations")
def test_a_box_may_cross_the_date_line(tmp_path, longitude):
    file = samples.saved(records(2000, [(-17, longitude)], [1], spread=0.1), tmp_path / "t.csv")
    out = samples.trial("synthetic-mobility", file, Schema.parse(PLACES), tmp_path / "o", 2, people=300, days=2)
    copy = pd.read_csv(out / "data.csv").longitude
    assert copy.between(-180, 180).all()
    assert (np.abs((copy - longitude + 180) % 360 - 180) < 0.5).mean() > 0.97


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.integers(-5479, 11_500, 2500), lambda rng: rng.normal(5000, 3500, 2500)]
)
def test_birth_dates_of_a_few_thousand_people_are_not_cut_off(tmp_path, draw):
    born = np.repeat(draw(np.random.default_rng(0)).astype(int), 3)
    frame = pd.DataFrame({"id": np.arange(7500) // 3, "x": born.astype("M8[D]")})
    schema = Schema.parse({"fields": [{"name": "id"}, {"name": "x", "type": "date"}], "privacy": {"person": "id"}})
    limits = [found.limits("x") for found in listings(stored(tmp_path, frame, schema), schema, 2500, runs=10)]
    assert np.mean([(low <= born) & (born <= high) for low, high in limits]) > 0.97


def spread_over(people, west, east):
    frame, rng = records(people, [(40, 0)], [1]), np.random.default_rng(1)
    return frame.assign(longitude=np.repeat(rng.uniform(west, east, people), 10).round(4))


@pytest.mark.parametrize(
    ("people", "west", "east", "declared"),
    [
        (400, -124, -70, {}),
        (5000, -124, -70, {}),
        (2000, 166, 178.6, {"minimum": -180}),
        (2000, -179, -130, {"maximum": -120}),
        (2000, 170, 179.9, {"minimum": -10}),
    ],
)
def test_a_wide_or_half_declared_box_holds_its_people_and_not_the_globe(tmp_path, people, west, east, declared):
    fields = [*PLACES["fields"][:3], PLACES["fields"][3] | {"constraints": declared}]
    frame, schema = spread_over(people, west, east), Schema.parse(PLACES | {"fields": fields})
    for found in listings(stored(tmp_path, frame, schema), schema, people, runs=5):
        low, high = found.limits("longitude")
        assert frame.longitude.between(low, high).mean() > 0.9
        assert declared or high - low < 3 * (east - west)


def test_times_at_the_start_of_the_calendar_get_a_period(tmp_path):
    values, schema = days("0001-01-01", 5, 5000), one_column("date")
    for found in listings(stored(tmp_path, pd.DataFrame({"x": values.astype(str)}), schema), schema, 5000, runs=5):
        assert found.limits("x")[0] <= values.min().astype(int) + 2


def test_more_people_cost_less_and_the_provider_can_pay_for_rarer_categories():
    schema = samples.schema(declared=False)
    shares = [listing_cost(schema, Terms(), CAP, people).budget.units / CAP.units for people in (0, 30_000, 10**6)]
    assert shares[0] == pytest.approx(0.21)
    assert shares[0] > shares[1] > shares[2] == pytest.approx(0.03)
    dearer = samples.schema(declared=False, privacy={"person": "id", "listingShare": 0.32})
    usual, paid = (listing_cost(each, Terms(), CAP, 10**6) for each in (schema, dearer))
    assert paid.budget.units / CAP.units == pytest.approx(0.33)
    assert paid.people_needed(schema["plan"]) == pytest.approx(usual.people_needed(schema["plan"]) / 4, abs=3)


@pytest.mark.parametrize(
    ("frame", "schema", "cause"),
    [
        (records(20, [(52, 5)], [1]), Schema.parse(PLACES), '"id" gives only 20 people'),
        (pd.DataFrame({"x": [f"text {row}" for row in range(5000)]}), one_column("string"), "ids or free text"),
        (spread_over(200, -180, 180), Schema.parse(PLACES), '"longitude" .* with values close together'),
        (pd.DataFrame({"x": ["n/a"] * 5000}), one_column("integer"), "no value that can be read"),
    ],
)
def test_a_listing_that_would_fail_is_foreseen_with_its_cause(tmp_path, frame, schema, cause):
    data = ThreadMapper.over_files(schema, stored(tmp_path, frame, schema))
    with pytest.raises(InputError, match=cause):
        foresee(data, partial(listing_cost, schema, Terms(), CAP))


def test_the_provider_is_told_what_a_domain_cuts_off_and_fidelity_counts_it(tmp_path):
    frame = pd.DataFrame({"x": days("2024-01-01", 200, 8000)})
    schema = one_column("date", constraints={"minimum": "2024-01-01", "maximum": "2024-04-09"})
    late = (frame.x > "2024-04-09").sum()
    data = ThreadMapper.over_files(schema, stored(tmp_path, frame, schema))
    assert f"{late:,} values" in describe_cuts(data, ["x"])[0]
    out = samples.trial("synthetic-table", tmp_path / "t.csv", schema, tmp_path / "o")
    assert fidelity.compare(data, out).figures[0].value == pytest.approx(late / 8000, abs=0.03)


def test_a_release_says_which_domains_were_declared(tmp_path):
    fields = [field if field["name"] == "plan" else field | {"constraints": {}} for field in samples.SCHEMA["fields"]]
    fields[2]["constraints"] = {"minimum": 0}
    claimed = {"person": "id", "declared": ["spend"]}
    file = samples.saved(samples.customers(), tmp_path / "t.csv")
    out = samples.trial("clusters", file, samples.schema(fields=fields, privacy=claimed), tmp_path / "o", 4)
    assert json.loads((out / "release.json").read_text())["declared_domains"] == ["plan", "age"]


@pytest.mark.parametrize("product", ["decision-tree", "attribute-ranking"])
@pytest.mark.usefixtures("short_simulations")
def test_a_column_of_zeros_and_ones_is_a_label(tmp_path, product):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 80, 6000), "size": rng.integers(1, 6, 6000)})
    frame["retired"] = (frame.age > 64).astype(int)
    schema = Schema.parse({"fields": [{"name": name, "type": "integer"} for name in frame]})
    out = samples.trial(product, samples.saved(frame, tmp_path / "t.csv"), schema, tmp_path / "o", 3, label="retired")
    if product == "decision-tree":
        tree = json.loads((out / "tree.json").read_text())
        assert (tree["classes"], tree["root"]["column"]) == (["0", "1"], "age")
    else:
        assert next(iter(json.loads((out / "ranking.json").read_text())["be_larger"]["age"].values())) > 0.9
