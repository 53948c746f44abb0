"""Trees, rankings, mobility and caches that rest on an earlier order's answers."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.audit import replay_audit
from mechanisms.privacy.budget import Currency, Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.products.synthetic_mobility.routines.layout import Census
from mechanisms.products.synthetic_mobility.routines.queries import Presence
from mechanisms.products.synthetic_mobility.routines.weighing import Weighing
from mechanisms.products.zone_counts.product import ZONE_COUNTS
from mechanisms.releases.deriving import can_reissue, reissue_release
from mechanisms.releases.running import Guarantee
from mechanisms.trials.neighbours import trial_of
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support.noise_sources import SeededNoise
from tests.support.sharing import Shelf

pytestmark = pytest.mark.usefixtures("short_simulations")

ORDERS = {
    "routines": (SYNTHETIC_MOBILITY, {"people": 5}),
    "dp-where": (SYNTHETIC_MOBILITY, {"people": 5, "method": "dp-where"}),
    "zones": (ZONE_COUNTS, {}),
    "cache": (LBS_CACHE, {}),
    "tree": (DECISION_TREE, {"label": "plan"}),
    "ranking": (ATTRIBUTE_RANKING, {"label": "plan"}),
}


def stored(frame, schema, folder):
    return ThreadMapper.over_files(schema, ingest(tables.saved(frame, folder / "raw.csv"), schema, folder).partitions)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return stored(traces.commuters(1_500, records=12), traces.schema(), tmp_path_factory.mktemp("city"))


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    return stored(tables.customers(), tables.schema(), tmp_path_factory.mktemp("customers"))


def read(file):
    return json.loads(file.read_bytes())


def reissue(shelf, product, source, out, **options):
    chosen = product.parse_options(options, shelf.mapper.schema)
    assert can_reissue(product, chosen, read(source / "release.json")["options"])
    reissue_release(product, chosen, source, Guarantee(Decimal(1), shelf.delta, shelf.cost(1)), 7, out, {})


@pytest.mark.parametrize("method", ["routines", "dp-where"])
def test_other_people_and_days_are_drawn_from_the_same_model_for_nothing(city, tmp_path, method):
    shelf = Shelf(city)
    shelf.order(SYNTHETIC_MOBILITY, 1, tmp_path / "first", method=method, people=90, days=9)
    shelf.order(SYNTHETIC_MOBILITY, 1, tmp_path / "replayed", method=method, people=20, days=3)
    reissue(shelf, SYNTHETIC_MOBILITY, tmp_path / "first", tmp_path / "reissued", method=method, people=20, days=3)
    assert shelf.charged == shelf.cost(1).units
    for out in (tmp_path / "replayed", tmp_path / "reissued"):
        assert read(out / "model.json") == read(tmp_path / "first/model.json")
        rows = pd.read_parquet(out / "data.parquet")
        assert (rows.person.max(), rows.time.dt.date.nunique()) == (20, 3)
        assert len(pd.read_csv(out / "data.csv")) == len(rows)


@pytest.mark.parametrize(("method", "is_free"), [("routines", True), ("dp-where", False)])
def test_a_commute_grid_is_paid_for_only_by_the_method_that_has_one(city, tmp_path, method, is_free):
    shelf = Shelf(city)
    shelf.order(SYNTHETIC_MOBILITY, 1, tmp_path, method=method, people=5)
    assert (not shelf.order(SYNTHETIC_MOBILITY, 1, tmp_path, method=method, people=5, commute_grid=0.05).new) == is_free


def test_another_k_ranks_the_same_strengths_for_nothing(customers, tmp_path):
    shelf, label = Shelf(customers), ATTRIBUTE_RANKING.options.example(customers.schema)
    for k in (1, 2):
        shelf.order(ATTRIBUTE_RANKING, 1, tmp_path / str(k), k=k, **label)
        assert sum(read(tmp_path / f"{k}/ranking.json")["be_top_k"].values()) == pytest.approx(k, abs=0.4)
    assert shelf.charged == shelf.cost(1).units
    assert read(tmp_path / "1/attributes.json") == read(tmp_path / "2/attributes.json")


def test_caches_of_a_like_k_share_their_cells(city, tmp_path):
    shelf = Shelf(city)
    for k in (12, 20):
        shelf.order(LBS_CACHE, 2, tmp_path, k=k)
        assert k <= min(area["properties"]["demand"] for area in read(tmp_path / "cache.geojson")["features"]) < k + 3
    assert shelf.charged == shelf.cost(2).units
    assert shelf.order(LBS_CACHE, 2, tmp_path, k=100).new


def measured(shelf, name, epsilons, out):
    """What the last of these orders would write its files from."""
    (product, options), found = ORDERS[name], []
    for epsilon in epsilons:
        shelf.order(replace(product, write=lambda model, *_: found.append(model)), epsilon, out, **options)
    return found[-1]


@pytest.mark.parametrize(("delta", "people"), [(1e-9, None), (0, 0)])
@pytest.mark.parametrize("name", ORDERS)
def test_larger_orders_pay_the_difference_and_spend_it_all(city, customers, tmp_path, name, delta, people):
    product, options = ORDERS[name]
    shelf = Shelf(city if "mobility" in product.takes else customers, delta, people=people)
    measured(shelf, name, (0.01, 1, 1.1, 1.5), tmp_path)
    shelf.order(product, 4, tmp_path, **options)
    steps = read(tmp_path / "release.json")["steps"]
    assert shelf.charged == shelf.cost(4).units
    spent = [step.get("rho", step.get("epsilon")) for step in steps]
    assert sum(spent) == pytest.approx(float(shelf.cost(4).amount))
    shared = sum(amount for amount, step in zip(spent, steps, strict=True) if step.get("shared"))
    assert shared == pytest.approx(float(shelf.cost(1.5).amount))


@pytest.mark.parametrize("rise", [0.45, 0.9])
@pytest.mark.parametrize("name", ORDERS)
def test_a_later_stage_passes_the_audit(tmp_path, name, rise):
    (product, options), terms = ORDERS[name], Terms()
    frame, samples = (
        (traces.commuters(100, records=6), traces) if "mobility" in product.takes else (tables.customers(200), tables)
    )
    run = trial_of(replace(product, own_share=lambda _: rise), samples.schema(), Decimal(8), terms, options)
    without = tables.saved(frame, tmp_path / "without.csv")
    with_person = tables.saved(frame, tmp_path / "with.csv", samples.EXTREME_PEOPLE["very many rows"])
    assert replay_audit(run, without, with_person, terms.cost(Decimal(8)), terms.search_delta, SeededNoise()) is None


@pytest.mark.parametrize("name", ["routines", "cache"])
def test_the_listings_head_count_saves_measuring_one(city, tmp_path, name):
    for people in (None, 1_490):
        assert measured(Shelf(city, people=people), name, (1, 2), tmp_path).count.people == pytest.approx(1_500, abs=90)
        assert ("head count" in {step["step"] for step in read(tmp_path / "release.json")["steps"]}) == (not people)


@pytest.mark.parametrize("first", [0.3, 0.95])
def test_a_sharpened_map_is_as_close_as_its_variances_say_and_those_are_a_fresh_ones(
    city, tmp_path, monkeypatch, first
):
    monkeypatch.setattr(Census, "weighing", lambda *_: replace(Weighing.even(1_500, Currency.RHO), tightness=0))
    fresh, errors = measured(Shelf(city), "routines", (1,), tmp_path).found.density.rounds, []
    for seed in range(4):
        sharpened = measured(Shelf(city, seed=seed), "routines", (first, 1), tmp_path).found.density.rounds
        exact = city.sums([Presence(tuple(each.starts.tolist()), order=1) for each in sharpened.values()])
        errors += [
            (each.shares - sums / sums.sum()) ** 2 / each.variances
            for each, sums in zip(sharpened.values(), exact, strict=True)
        ]
    assert np.concatenate(errors).mean() == pytest.approx(1, abs=0.15)
    assert np.median(sharpened["last"].variances) == pytest.approx(fresh["last"].variances[0], rel=0.1)


def test_a_small_rise_keeps_a_tree_and_a_large_one_draws_a_deeper_one(customers, tmp_path):
    shelf = Shelf(customers)
    first, recounted, redrawn = (measured(shelf, "tree", [epsilon], tmp_path) for epsilon in (0.1, 0.13, 8))
    assert recounted.in_leaves == first.in_leaves
    assert recounted.answers[first.in_leaves].variance < first.answers[first.in_leaves].variance / 3
    assert len(redrawn.in_leaves.tree) > len(first.in_leaves.tree)


@pytest.mark.parametrize(
    ("name", "cells"), [("dp-where", lambda found: found.base.size), ("cache", lambda found: len(found.rectangles))]
)
def test_a_small_rise_keeps_the_cells_and_a_large_one_gets_about_those_of_a_fresh_order(city, tmp_path, name, cells):
    shelves = [Shelf(city, seed=seed) for seed in range(4)]
    found = np.array(
        [[cells(measured(each, name, [epsilon], tmp_path)) for epsilon in (0.2, 0.22, 4)] for each in shelves]
    )
    assert all(first == again != finer for first, again, finer in found)
    fresh = [cells(measured(Shelf(city, seed=each.seed), name, [4], tmp_path)) for each in shelves]
    assert found[:, 2].mean() == pytest.approx(np.mean(fresh), rel=0.2)


@pytest.mark.parametrize("first", [0.3, 0.9])
def test_a_sharpened_ranking_is_as_sure_as_a_fresh_one(customers, tmp_path, first):
    def spread(epsilons):
        runs = (measured(Shelf(customers, seed=seed), "ranking", epsilons, tmp_path) for seed in range(3))
        return np.mean([np.sqrt(gains.posterior.variance) for gains in runs])

    assert spread((first, 1)) == pytest.approx(spread([1]), rel=0.2)
