import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from marketplace.demo.city import BOX, city_schema, residents, write_city
from mechanisms.errors import InputError
from mechanisms.geo.frame import Box, period_days
from mechanisms.geo.grid import Grid
from mechanisms.privacy.budget import Terms, total
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.synthetic_mobility.where import fitting as where
from mechanisms.products.synthetic_mobility.where import queries
from mechanisms.products.synthetic_mobility.where.model import WhereModel
from mechanisms.schema.number_line import SECONDS_A_DAY
from mechanisms.storage.partition import Partition
from tests.support.noise_sources import SeededNoise

PEOPLE, DAYS = 3_000, 7
SCHEMA = city_schema(DAYS)
START = SCHEMA.limits("time")[0]
QUERIES = [
    queries.KeptPeople(),
    queries.HomeCells(Grid(5, 7)),
    queries.WorkCells(Grid(5, 7)),
    queries.Commutes(Grid(3, 3), (1.0, 10.0)),
    queries.Activity((1.0, 10.0)),
    queries.ProfileSums(((100,) * 10 + (0,) * 14, (0,) * 14 + (100,) * 10)),
    queries.HourlyPlaces(Grid(5, 7), 10),
]


class OnePartition:
    def __init__(self, frame):
        frame = frame.sort_values(["person", "time"])
        columns = {name: pa.array(frame[name].to_numpy(float)) for name in ("time", "latitude", "longitude")}
        columns["person"] = pa.array(frame.person.astype(str).tolist(), pa.string()).dictionary_encode()
        self.schema, self.partition = SCHEMA, Partition(SCHEMA, len(frame), columns.__getitem__)

    def sums(self, asked):
        return [query.answer(self.partition).reshape(query.shape(SCHEMA)) for query in asked]


def person(seconds, latitude=42.0, longitude=-73.0):
    time = START + np.asarray(seconds, dtype=float)
    return pd.DataFrame({"person": -1, "time": time, "latitude": latitude, "longitude": longitude})


ALL_WEEK = np.arange(0, DAYS * SECONDS_A_DAY, 30)
EXTREMES = {
    "one record": person([10 * 3600]),
    "at the limit in every hour": person(ALL_WEEK),
    "corner to corner": person(ALL_WEEK, np.where(ALL_WEEK // 3600 % 24 // 9 == 1, 40.0, 42.0)),
    "everywhere": person(ALL_WEEK, 40 + ALL_WEEK % 997 / 499, -75 + ALL_WEEK % 991 / 496),
    "over the limit": person(np.arange(121)),
    "outside the box": person([0, 1], 10.0),
}


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city.parquet"
    write_city(path, PEOPLE, DAYS)
    frame = pd.read_parquet(path)
    return frame.assign(time=(frame.time - pd.Timestamp(0, tz="UTC")).dt.total_seconds())


def fitted(frame, epsilon, delta=0):
    budget = Terms(delta).cost(Decimal(epsilon))
    curator = Curator(OnePartition(frame), budget, MemoryJournal(), source=SeededNoise())
    rng, grid = np.random.default_rng(0), Grid.of_degrees(Box.of(SCHEMA), 0.05)
    return where.survey(curator, budget, budget, grid, rng).model(rng), curator.spends, budget


def within_sensitivity(query, others, extra):
    with_extra, without = (OnePartition(frame).sums([query])[0] for frame in (pd.concat([others, extra]), others))
    moved, stated = np.ravel(with_extra - without), query.sensitivity(SCHEMA)
    return np.abs(moved).sum() <= stated.l1 and np.linalg.norm(moved) <= stated.l2


@pytest.mark.parametrize("extreme", EXTREMES)
def test_no_person_moves_an_answer_past_its_sensitivity(city, extreme):
    assert all(within_sensitivity(query, city[city.person < 30], EXTREMES[extreme]) for query in QUERIES)


def test_the_check_catches_an_understated_sensitivity(city):
    class Understated(queries.HourlyPlaces):
        def sensitivity(self, schema):
            return replace(super().sensitivity(schema), l2=queries.HOUR_WEIGHT / 2)

    assert not within_sensitivity(Understated(Grid(5, 7), 10), city[city.person < 30], EXTREMES["one record"])


def test_only_people_with_over_120_records_in_an_hour_are_dropped():
    assert all(answer.any() for answer in OnePartition(EXTREMES["corner to corner"]).sums(QUERIES))
    over = pd.concat([EXTREMES["corner to corner"], person([1])])
    assert not any(answer.any() for answer in OnePartition(over).sums(QUERIES))


@pytest.mark.parametrize(("epsilon", "delta"), [("0.001", 0), ("0.001", 1e-9), ("1000", 0)])
@pytest.mark.parametrize("frame", [person([]), EXTREMES["one record"], EXTREMES["over the limit"]])
def test_any_data_gives_valid_distributions_and_records(frame, epsilon, delta):
    model, _, _ = fitted(frame, epsilon, delta)
    for name in ("homes", "workplaces", "commute_bands", "class_sizes", "class_hours", "hourly"):
        shares = getattr(model, name)
        assert shares.min() >= 0
        assert np.allclose(shares.sum(axis=-1), 1)
    made = model.records(200, period_days(SCHEMA), 5, np.random.default_rng(0))
    assert made.position.min() >= 0
    assert made.position.max() <= 1
    assert set(made.local // SECONDS_A_DAY) <= set(period_days(SCHEMA))
    assert np.unique(np.c_[made.person, made.local // SECONDS_A_DAY], axis=0, return_counts=True)[1].max() <= 5


def test_every_hour_and_every_round_is_paid_for(city):
    _, spends, budget = fitted(city, "1")
    labels = [spend.label for spend in spends]
    assert sum(label.startswith("locations at") for label in labels) == 24
    assert labels.count("time-of-day classes") == 3
    assert 0 <= budget.units - total([spend.budget for spend in spends]).units < 100


def test_a_large_budget_recovers_the_city(city):
    (model, _, _), truth, rng = fitted(city, "100"), residents(PEOPLE), np.random.default_rng(0)
    homes, works = model.commutes(5_000, rng)
    true_commute = np.median(BOX.distance(*(truth.work - truth.home)[truth.has_work].T))
    assert np.median(BOX.distance(*(works - homes).T)) == pytest.approx(true_commute, rel=0.25)
    assert np.median(homes, axis=0) == pytest.approx(np.median(truth.home, axis=0), abs=0.01)
    assert len(model.records(PEOPLE, period_days(SCHEMA), 1_000, rng).person) == pytest.approx(len(city), rel=0.1)
    assert model.class_sizes @ model.class_hours[:, 17] > 3 * model.class_sizes @ model.class_hours[:, 3]


def test_the_base_cell_follows_the_budget(city):
    assert fitted(city, "0.1")[0].base.size < fitted(city, "10")[0].base.size


@pytest.mark.parametrize("epsilon", ["0.1", "100"])
def test_a_saved_model_draws_the_same_records(city, epsilon):
    model = fitted(city, epsilon)[0]
    loaded = WhereModel.from_json(SCHEMA, json.loads(json.dumps(model.to_json())))
    first, second = (each.records(50, range(3), 99, np.random.default_rng(1)) for each in (model, loaded))
    assert np.array_equal(first.position, second.position)
    assert np.array_equal(first.local, second.local)


def test_a_box_with_too_many_commute_cells_is_refused():
    where.check(SCHEMA, 0.01)
    wide = SCHEMA.with_fields([f.constrained(minimum=30) if f.name == "latitude" else f for f in SCHEMA.fields])
    with pytest.raises(InputError, match="240,000 cells"):
        where.check(wide, 0.01)
