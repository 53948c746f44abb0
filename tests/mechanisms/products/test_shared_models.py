"""Trees, rankings, mobility and caches that rest on an earlier order's answers."""

import json
from decimal import Decimal

import pandas as pd
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.releases.deriving import can_reissue, reissue_release
from mechanisms.releases.running import Guarantee
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support.sharing import Shelf

pytestmark = pytest.mark.usefixtures("short_simulations")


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


def reissue(shelf, product, source, out, places=None, **options):
    chosen = product.parse_options(options, shelf.mapper.schema)
    assert can_reissue(product, chosen, product.options.model_validate(read(source / "release.json")["options"]))
    reissue_release(product, chosen, source, Guarantee(Decimal(1), shelf.delta, shelf.cost(1)), 7, out, {}, places)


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


def test_a_cache_that_is_sold_again_lists_each_place_once(city, tmp_path):
    shelf, places = Shelf(city), tmp_path / "places.csv"
    places.write_text("name,lat,lon\nBakery,40.621,-74.18\n")
    shelf.order(LBS_CACHE, 1, tmp_path / "first")
    reissue(shelf, LBS_CACHE, tmp_path / "first", tmp_path / "second", places)
    reissue(shelf, LBS_CACHE, tmp_path / "second", tmp_path / "third", places)
    cache = read(tmp_path / "third/cache.geojson")
    assert cache == read(tmp_path / "second/cache.geojson")
    assert max(len(area["properties"]["places"]) for area in cache["features"]) == 1


def test_another_k_ranks_the_same_strengths_for_nothing(customers, tmp_path):
    shelf, label = Shelf(customers), ATTRIBUTE_RANKING.options.example(customers.schema)
    for k in (1, 2):
        shelf.order(ATTRIBUTE_RANKING, 1, tmp_path / str(k), k=k, **label)
        assert sum(read(tmp_path / f"{k}/ranking.json")["be_top_k"].values()) == pytest.approx(k, abs=0.4)
    assert shelf.charged == shelf.cost(1).units
    assert read(tmp_path / "1/attributes.json") == read(tmp_path / "2/attributes.json")
