import json

import pandas as pd
import pytest
from django.core.files.storage import default_storage

from mechanisms.errors import InputError
from mechanisms.lbs.places import read_places
from tests.marketplace.api.calls import Api, ok, problem
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support import factories

PLACES = "name,category,lat,lon,owner\nBakery,food,40.621,-74.18,Ann\nLighthouse,sight,40.99,-74.29,Bo\n"


def areas_of(text):
    features = json.loads(text)["features"]
    return pd.DataFrame([dict(zip("wsen", each["bbox"], strict=True)) | each["properties"] for each in features])


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_areas_are_small_have_the_least_demand_and_follow_the_day(tmp_path, delta):
    file = tables.saved(samples.commuters(4000), tmp_path / "t.csv")
    out = tables.trial("lbs-cache", file, samples.schema(), tmp_path / "out", epsilon=4, delta=delta, k=25)
    areas = areas_of((out / "cache.geojson").read_text())
    assert areas.demand.min() >= 25
    assert max((areas.n - areas.s).max() * 69.1, (areas.e - areas.w).max() * 52.6) <= 2
    at_work = areas[areas.s > 40.72].groupby("from_hour").demand.sum()
    assert at_work.get(0, 0) < 200 < 1500 < at_work.max()
    assert areas[areas.from_hour == 0].demand.sum() == pytest.approx(3600, rel=0.25)


def test_a_bought_cache_holds_the_public_places_inside_its_areas(provider, buyer):
    files = {"file": factories.csv_file(samples.commuters(1500).to_csv()), "places": factories.csv_file(PLACES)}
    made = ok(Api(provider).upload(schema=json.dumps(samples.schema().to_dict()), approval="automatic", **files), 201)
    factories.run_jobs()
    order = ok(Api(buyer).post("orders/", {"dataset": made["id"], "product": "lbs-cache", "epsilon": 1}), 201)
    factories.run_jobs()
    release = Api(buyer).read(f"orders/{order['id']}/")["release"]
    text = Api(buyer).get(f"releases/{release}/files/cache.geojson").getvalue()
    assert {place["name"] for places in areas_of(text).places for place in places} == {"Bakery"}
    assert b"Ann" not in text


def test_an_unusable_table_of_places_is_refused_and_not_kept(provider, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    assert "latitude" in problem(Api(provider).upload(places=factories.csv_file("name\nBakery\n")), 400)["detail"]
    assert default_storage.listdir("ground") == ([], [])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("lat,lon\n91,0\n", "line 2"),
        ("id,lat,lon\n1,0,0\n1,1,1\n", "repeats"),
        ("lat,lon\n", "no rows"),
        ("name,lat,lon\nA,1,1\nB,2,2\nC, D,3,3\n", "line 4"),
    ],
)
def test_bad_places_are_refused_with_the_cause(tmp_path, text, says):
    (tmp_path / "p").write_text(text)
    with pytest.raises(InputError, match=says):
        read_places(tmp_path / "p")


def test_places_saved_with_semicolons_and_decimal_commas_read_the_same(tmp_path):
    (tmp_path / "plain").write_text(PLACES)
    (tmp_path / "excel").write_text("\ufeff" + PLACES.replace(",", ";").replace(".", ",").replace("lat", "Latitude"))
    assert read_places(tmp_path / "excel").all == read_places(tmp_path / "plain").all
