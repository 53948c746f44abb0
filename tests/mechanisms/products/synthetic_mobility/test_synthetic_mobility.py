import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mechanisms.errors import InputError
from mechanisms.geo import zones
from mechanisms.geo.traces import WEIGHT, share_out
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY, SizeOptions, load_model
from mechanisms.releases.deriving import derive_release
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support import mobility_measures as measures
from tests.support.machine import real_data
from tests.support.noise_sources import SeededNoise


def made(folder, frame, **settings):
    file = tables.saved(frame, folder / "t.csv")
    return tables.trial("synthetic-mobility", file, samples.schema(), folder / "out", **settings)


def near(frame, place):
    return np.hypot(frame.latitude - place[0], frame.longitude - place[1]) < 0.1


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return made(tmp_path_factory.mktemp("release"), samples.commuters(4000), epsilon=4, people=500)


def test_people_are_at_work_on_weekdays_and_at_home_otherwise(release):
    records = pd.read_parquet(release / "data.parquet")
    midday, weekend = records.time.dt.hour.between(10, 15), records.time.dt.day_of_week >= 5
    assert near(records[midday & ~weekend], samples.WORK).mean() > 0.85
    assert near(records[midday & weekend], samples.HOME).mean() > 0.85
    assert near(records[records.time.dt.hour < 6], samples.HOME).mean() > 0.95


def test_records_are_ordered_in_the_box_and_in_local_time_across_the_clock_change(release):
    records = pd.read_csv(release / "data.csv")
    assert list(records) == ["person", "time", "latitude", "longitude"]
    assert records.person.is_monotonic_increasing
    assert set(records.person) == set(range(1, 501))
    assert records.latitude.between(40.5, 41).all()
    assert (records.time.min()[:10], records.time.max()[:10]) == ("2024-03-04", "2024-03-17")
    assert set(records.time[records.time < "2024-03-10"].str[-6:]) == {"-05:00"}
    assert set(records.time[records.time > "2024-03-11"].str[-6:]) == {"-04:00"}


def test_the_density_layer_and_the_flows_show_the_commute(release):
    features = json.loads((release / "density.geojson").read_text())["features"]
    shares = np.array([feature["properties"]["shares"] for feature in features])
    north = np.array([feature["geometry"]["coordinates"][0][0][1] > 40.72 for feature in features])
    assert shares.sum(axis=0) == pytest.approx(np.ones(24), abs=1e-4)
    assert shares[north, 3].sum() < 0.05 < 0.6 < shares[north, 11].sum()
    flows = pd.read_csv(release / "flows.csv")
    assert flows.share.sum() == pytest.approx(1)
    assert len(flows) < 100
    assert (flows.people < 5).sum() <= 1
    assert flows.share[(flows.home_latitude < 40.72) & (flows.work_latitude > 40.72)].sum() > 0.9


def test_the_file_of_trips_has_exactly_the_trips_in_the_records(release):
    trips = pd.read_csv(release / "trips.csv")
    found = measures.trips(measures.read_release(release, samples.schema()), samples.schema())
    assert len(trips) == pytest.approx(len(found), abs=2)  # the clocks change, and the measure reads local ones
    assert trips.metres.median() == pytest.approx(1_000 * found.kilometres.median(), rel=0.01)
    assert (trips.start_time < trips.end_time).all()


def test_people_are_drawn_from_a_model_of_the_first_format(tmp_path):
    rhythm = np.full((2, 24, 3), 1e-9)
    rhythm[:, :12, 0] = rhythm[:, 12:, 2] = 1 / 48
    west, east = [1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]
    model = {"people": 80, "sites": [0, 2**31], "places": [west, west, east], "late_homes": west}
    model |= {"rhythm": rhythm.tolist(), "daily_counts": [0, 1, 0, 0, 0, 0, 0, 0], "working": 1.0, "reach": 1.0}
    model |= {"commute_cuts": [1.0], "commute_shares": [0.01, 0.99], "restlessness": 0.0}
    written = {"format": 1, "method": "routines", "schema": samples.schema().to_dict(), "model": model}
    (tmp_path / "model.json").write_text(json.dumps(written))
    made = load_model(tmp_path).records(80, range(19_800, 19_814), 96, np.random.default_rng(0))
    assert len(made.person) == 80 * 14 * 2
    assert ((made.position[:, 0] > 0.5) == (made.local % 86_400 >= 43_200)).mean() > 0.97


def test_more_people_come_from_the_saved_model(release, tmp_path):
    derive_release(SYNTHETIC_MOBILITY, SizeOptions(people=70, days=2), release, 1, tmp_path, {})
    assert pd.read_csv(tmp_path / "data.csv").person.nunique() == 70
    assert (tmp_path / "density.geojson").read_bytes() == (release / "density.geojson").read_bytes()


def test_dense_gps_works(tmp_path):
    fixes = samples.commuters(300, records=400, span=pd.Timedelta(hours=2))
    records = pd.read_parquet(made(tmp_path, fixes, epsilon=5, people=2_000) / "data.parquet")
    assert near(records, samples.HOME).mean() > 0.9
    assert (records.time.dt.hour < 2).mean() > 0.8


@pytest.mark.parametrize("method", ["routines", "dp-where"])
@pytest.mark.parametrize(("epsilon", "delta"), [("0.001", 0), (1000, 1e-9)])
def test_one_person_still_gives_a_release(tmp_path, method, epsilon, delta):
    out = made(tmp_path, samples.commuters(1, 1), epsilon=epsilon, delta=delta, method=method, people=20)
    assert pd.read_csv(out / "data.csv").latitude.between(40.5, 41).all()


@pytest.mark.parametrize("options", [{"people": 0}, {"people": 10**6, "days": 99}, {"method": 1}, {"commute_grid": 1}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SYNTHETIC_MOBILITY.parse_options(options, samples.schema())


def test_a_table_is_refused():
    with pytest.raises(InputError, match="needs mobility"):
        SYNTHETIC_MOBILITY.parse_options({}, tables.schema())


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=5))
def test_each_person_weighs_exactly_the_same(counts):
    person = np.repeat(np.arange(len(counts)), counts)
    assert set(np.bincount(person, share_out(person))) == {WEIGHT}
    assert share_out(person).min() >= 0


def test_a_point_lies_in_the_rectangle_of_its_zone():
    rng, starts = np.random.default_rng(0), np.zeros(1, dtype=np.int64)
    for _ in range(4):
        starts = zones.halved(starts, rng.integers(1, 4, len(starts)))
    points = rng.random((1000, 2))
    corners = zones.rectangles(starts)[zones.containing(starts, zones.codes(*points.T))]
    assert ((corners[:, :2] <= points) & (points < corners[:, 2:])).all()


def test_new_york_is_copied_closely():
    file, schema_file = real_data("mobility/new-york")
    schema = Schema.parse(schema_file.read_bytes())
    copy = measures.sold_copy(file, schema, 1, "routines", source=SeededNoise(), seed=0)
    found = measures.figures(measures.read_real(file, schema), copy, schema)
    assert found["hourly distance"] < 1.45
    assert found["time-of-day error"] < 0.12
    assert 1.2 < found["daily range"] < 2.8
