import numpy as np
import pandas as pd
import pytest

from marketplace.demo.city import BOX, residents, write_city

PEOPLE, DAYS = 2_000, 14


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city.parquet"
    schema = write_city(path, PEOPLE, DAYS, seed=3)
    frame = pd.read_parquet(path)
    return frame.assign(local=frame.time.dt.tz_convert(schema.zone)), schema


def share_at(frame, places):
    x, y = BOX.position(frame.latitude.to_numpy(), frame.longitude.to_numpy())
    return np.mean(BOX.distance(*(np.c_[x, y] - places[frame.person]).T) < 0.25)


def test_a_seed_fixes_the_city(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_city(tmp_path / name, 50, 2, seed)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_records_fit_the_schema_and_come_in_order_of_time(records):
    frame, schema = records
    assert len(frame) / PEOPLE / DAYS == pytest.approx(8, rel=0.05)
    assert frame.time.is_monotonic_increasing
    frame = frame.assign(time=(frame.time - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    assert all(frame[name].between(*schema.limits(name)).all() for name in ("time", "latitude", "longitude"))


def test_the_median_commute_is_near_seven_miles():
    truth = residents(20_000)
    assert 6 < np.median(BOX.distance(*(truth.work - truth.home)[truth.has_work].T)) < 8


def test_people_keep_to_their_true_homes_and_shifts(records):
    frame, truth = records[0], residents(PEOPLE, seed=3)
    hour, weekday = frame.local.dt.hour, frame.local.dt.day_of_week < 5
    nights, days = truth.night_shift[frame.person], (truth.has_work & ~truth.night_shift)[frame.person]
    assert share_at(frame[days & (hour == 3)], truth.home) > 0.95
    assert share_at(frame[days & weekday & (hour == 11)], truth.work) > 0.85
    assert share_at(frame[days & ~weekday & (hour == 11)], truth.work) < 0.25
    assert share_at(frame[nights & weekday & (hour == 3)], truth.work) > 0.85
