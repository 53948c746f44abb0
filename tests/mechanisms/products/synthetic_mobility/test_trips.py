"""Made-up people travel as real ones do."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from marketplace.demo.city import write_city
from mechanisms.geo import zones
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.audit import replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.comparisons import comparisons
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY, load_model
from mechanisms.products.synthetic_mobility.routines import calendar, queries
from mechanisms.products.synthetic_mobility.routines.clock import Clock
from mechanisms.schema.model import Schema
from mechanisms.trials.extreme_people import extreme_people
from mechanisms.trials.neighbours import trial_of
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support import mobility_measures as measures
from tests.support.machine import real_data
from tests.support.noise_sources import SeededNoise
from tests.support.zone_measures import guadalajara

TRIPS = samples.trips_schema()


@pytest.fixture(scope="module")
def rides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rides")
    file = tables.saved(samples.riders(6_000), folder / "rides.csv")
    return tables.trial("synthetic-mobility", file, TRIPS, folder / "out", epsilon=3, people=900)


def crossing(origins, destinations):
    return ((origins > -74) != (destinations > -74)).mean()


def without_flows(release):
    area, flow = np.zeros(1, np.int64), np.ones((1, 1))
    trips = {"trip_areas": area, "trip_cuts": np.empty(0), "trip_flows": flow[None]}
    return replace(load_model(release), **trips, commute_areas=area, commute_flows=flow)


def test_riders_are_seen_on_as_many_days_as_real_ones_and_ride_twice_on_each(rides):
    trips = pd.read_csv(rides / "trips.csv")
    a_day = trips.groupby(["person", trips.start_time.str[:10]]).size()
    days = a_day.groupby("person").size()
    assert ((days == 2).mean(), days.between(9, 11).mean()) == pytest.approx((2 / 3, 1 / 3), abs=0.04)
    assert (a_day == 2).mean() > 0.95
    assert len(pd.read_parquet(rides / "data.parquet")) == 2 * len(trips)


def test_rides_are_as_long_as_real_ones_between_few_places(rides):
    trips = pd.read_csv(rides / "trips.csv")
    start, end = (
        pd.to_datetime(trips[name], utc=True).dt.tz_convert(TRIPS.zone) for name in ("start_time", "end_time")
    )
    assert trips.metres.median() == pytest.approx(4_450, rel=0.1)
    assert (end - start).between("12min", "35min").mean() > 0.9
    assert start.dt.hour.isin([6, 7, 8, 9, 16, 17, 18, 19]).mean() > 0.95
    assert trips.groupby("person").end_latitude.nunique().mean() < 3


def test_the_model_knows_which_way_people_ride_in_the_morning_and_in_the_evening(rides):
    model = load_model(rides)
    x, y = zones.rectangles(model.trip_areas).reshape(-1, 2, 2).mean(axis=1).T
    outward = np.sign(y - y[:, None]) * np.where(x < 0.5, 1, -1)
    morning, _, evening = (np.sum(flows * outward) / flows.sum() for flows in model.trip_flows)
    assert evening < -0.6 < 0.6 < morning


def test_no_ride_lasts_for_hours(rides):
    trips = pd.read_csv(rides / "trips.csv")
    assert (pd.to_datetime(trips.end_time, utc=True) - pd.to_datetime(trips.start_time, utc=True) > "2h").mean() < 0.003


def test_riders_keep_to_their_side_of_town_where_distance_alone_would_send_half_across(rides):
    trips = pd.read_csv(rides / "trips.csv")
    made = without_flows(rides).records(300, range(19_786, 19_800), 96, np.random.default_rng(0))
    blind = crossing(*(made.position[:, 0] * 0.6 - 74.3).reshape(-1, 2).T)
    assert blind > 0.4
    assert crossing(trips.start_longitude, trips.end_longitude) < blind / 3


def test_the_providers_report_sets_the_trips_side_by_side(rides, tmp_path):
    real = ThreadMapper.over_files(TRIPS, ingest(rides.parent / "rides.csv", TRIPS, tmp_path).partitions)
    miles, minutes, long, rate = comparisons()["synthetic-mobility"](real, rides).trips
    assert (miles.real, minutes.real) == pytest.approx((2.765, 20), rel=0.02)
    assert (miles.made_up, minutes.made_up) == pytest.approx((2.765, 20), rel=0.2)
    assert (long.real, long.is_share, rate.real, rate.made_up) == (0, True, 50, 50)


def test_each_home_goes_with_its_own_workplace_where_distance_cannot_tell(tmp_path):
    frame = samples.commuters(4_000)
    is_work, is_east = frame.latitude > 40.72, frame.id % 2
    corners = np.c_[40.65 + 0.15 * (is_work ^ is_east), -74.1 + 0.2 * is_east]
    frame[["latitude", "longitude"]] += corners - np.where(is_work.to_numpy()[:, None], samples.WORK, samples.HOME)
    out = tables.trial(
        "synthetic-mobility", tables.saved(frame, tmp_path / "t.csv"), samples.schema(), tmp_path / "out", 4, people=5
    )
    flows = pd.read_csv(out / "flows.csv")
    assert flows.share[(flows.home_longitude > -74) != (flows.work_longitude > -74)].sum() < 0.1
    unmeasured = without_flows(out).commutes(2_000, np.random.default_rng(0))
    assert crossing(*(each[:, 0] * 0.6 - 74.3 for each in unmeasured)) > 0.3


def test_the_map_of_three_in_the_morning_is_closer_than_the_exact_all_day_map(tmp_path):
    schema = write_city(tmp_path / "city.parquet", 100_000, 5)
    real = measures.hourly_counts(measures.read_real(tmp_path / "city.parquet", schema))
    out = tables.trial("synthetic-mobility", tmp_path / "city.parquet", schema, tmp_path / "out", 1, 0, people=20_000)
    made = measures.hourly_counts(measures.read_release(out, schema))
    assert measures.earth_movers(real[3], made[3], schema) < 0.9 * measures.earth_movers(
        real[3], real.sum(axis=0), schema
    )


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_every_question_passes_the_audit_on_trips(tmp_path, short_simulations, delta):
    terms, frame = Terms(delta), samples.riders(300)
    run = trial_of(SYNTHETIC_MOBILITY, TRIPS, Decimal(200), terms, {"people": 5})
    files = (
        tables.saved(frame, tmp_path / f"{len(extra)}.csv", extra)
        for extra in ((), extreme_people(TRIPS)["very many rows"])
    )
    assert replay_audit(run, *files, terms.cost(Decimal(200)), terms.search_delta, SeededNoise()) is None


def test_a_day_of_many_trips_is_thinned_by_whole_trips(tmp_path):
    frame = samples.riders(1).iloc[[0] * 200].assign(time=samples.START + pd.to_timedelta(range(200), unit="min"))
    stored = ingest(
        tables.saved(frame.assign(end_time=frame.time + pd.Timedelta("10min")), tmp_path / "t.csv"), TRIPS, tmp_path
    )
    (steps,) = ThreadMapper.over_files(TRIPS, stored.partitions).sums([queries.Pauses(2, (2, 3), order=1)])
    assert (steps / steps.sum() * 79).round().reshape(2, 3, 2)[0].tolist() == [[0, 0], [0, 40], [0, 0]]


def test_the_clock_keeps_both_the_hours_and_the_gaps():
    hours, gaps = np.r_[np.full(6, 0.01), np.full(18, 0.94 / 18)], np.array([[0.8, 0.15, 0.05], [0.1, 0.3, 0.6]])
    slots = Clock(np.array([0, 0, 0, 1.0]), hours, np.array([4, 36]), gaps).slots(
        np.full(20_000, 4), np.random.default_rng(0)
    )
    bins = np.searchsorted([4, 36], np.diff(slots.reshape(-1, 4)), side="right")
    assert np.bincount(slots // 12) / len(slots) == pytest.approx(hours, abs=0.004)
    for turn in range(2):
        assert np.bincount(bins[:, turn::2].ravel()) / bins[:, turn::2].size == pytest.approx(gaps[turn], abs=0.02)


@pytest.mark.parametrize(("window", "mean"), [(300, 60), (600, 120), (30, 6), (1, 1)])
def test_a_shorter_or_longer_copy_keeps_the_pace_at_which_people_are_seen(window, mean):
    rng = np.random.default_rng(0)
    counts = calendar.days_seen(np.array([60]), 300, window, 2_000, rng)[:, 1]
    person, date = calendar.dates(counts, range(window), np.array([3.0, 1.0]), rng)
    assert counts.mean() == pytest.approx(mean, rel=0.01)
    assert np.bincount(person).tolist() == counts.tolist()
    assert len({*zip(person, date, strict=True)}) == len(person)


@pytest.mark.parametrize("as_records", [False, True])
def test_guadalajaras_riders_travel_as_they_really_do(tmp_path, as_records):
    file, schema = guadalajara(real_data("mobility/new-york")[0].parents[1], tmp_path, as_records)
    real, copy = (
        measures.read_real(file, schema),
        measures.sold_copy(file, schema, 1, delta=1e-9, source=SeededNoise(), seed=0),
    )
    wanted, found = (measures.habits(each, schema) for each in (real, copy))
    assert found == pytest.approx(wanted, rel=0.15)
    assert measures.flow_error(measures.trips(real, schema), measures.trips(copy, schema)) < 0.15


@pytest.mark.parametrize(("name", "kilometres"), [("new-york", 1.82), ("bay-area", 1.3)])
def test_check_ins_keep_their_median_trip(name, kilometres):
    file, schema_file = real_data(f"mobility/{name}")
    schema = Schema.parse(schema_file.read_bytes())
    copies = (measures.sold_copy(file, schema, 1, delta=1e-9, source=SeededNoise(at), seed=at) for at in range(3))
    assert np.mean([measures.trips(each, schema).kilometres.median() for each in copies]) == pytest.approx(
        kilometres, rel=0.3
    )


@pytest.mark.parametrize("seed", [5, 8])
def test_people_still_travel_where_noise_hides_the_days_with_several_records(seed):
    file, schema_file = real_data("mobility/new-york")
    schema = Schema.parse(schema_file.read_bytes())
    copy = measures.sold_copy(file, schema, 1, source=SeededNoise(seed), seed=seed)
    assert len(measures.trips(copy, schema)) > 0.04 * len(copy)
