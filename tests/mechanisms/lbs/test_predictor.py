import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.geo.earth import FlatMap
from mechanisms.geo.frame import Box
from mechanisms.ingest.partitioning import ingest
from mechanisms.lbs import training
from mechanisms.lbs.motion import Motion, steady_course
from mechanisms.lbs.predictor import ConstantVelocity, load_predictor
from mechanisms.lbs.windows import Records
from mechanisms.schema.model import Schema
from tests.support import traffic
from tests.support.machine import real_data

torch = pytest.importorskip("torch")  # Intel Macs have none
network = pytest.importorskip("mechanisms.lbs.network")
prediction = pytest.importorskip("tests.support.prediction")

BOX = Box(south=53.0, north=53.1, west=8.0, east=8.1)
PERIOD = {"minimum": "2024-01-01T00:00:00", "maximum": "2024-02-01T00:00:00"}


def circling(people, records=40, seconds=5):
    """Everyone drives round one ring, cars faster than buses, so that constant velocity always overshoots."""
    person, step = np.divmod(np.arange(people * records), records)
    angle = person + step * np.where(person % 2, 0.3, 0.2)
    longitude, latitude = FlatMap(BOX).degrees(3_000 + 200 * np.cos(angle), 3_000 + 200 * np.sin(angle))
    time = pd.Timestamp("2024-01-02") + pd.to_timedelta(step * seconds, "s")
    mode = np.where(person % 2, "car", "bus")
    return pd.DataFrame({"id": person, "time": time, "lat": latitude, "lon": longitude, "mode": mode})


def stored(folder, moves, mode="mode"):
    fields = [
        {"name": "id", "type": "string"},
        {"name": "time", "type": "datetime", "constraints": PERIOD},
        {"name": "lat", "type": "number", "constraints": {"minimum": BOX.south, "maximum": BOX.north}},
        {"name": "lon", "type": "number", "constraints": {"minimum": BOX.west, "maximum": BOX.east}},
        {"name": "mode", "type": "string", "constraints": {"enum": ["bus", "car"]}},
    ]
    mobility = {"time": "time", "latitude": "lat", "longitude": "lon", "mode": mode}
    schema = Schema.model_validate_json(
        json.dumps({"fields": fields, "privacy": {"person": "id"}, "mobility": mobility})
    )
    moves.to_csv(folder / "moves.csv", index=False, date_format="%Y-%m-%dT%H:%M:%S")
    return schema, [partial(path.open, "rb") for path in ingest(folder / "moves.csv", schema, folder).partitions]


def on_the_ring(rows):
    angle = 0.3 * np.arange(rows)
    return np.column_stack([5.0 * np.arange(rows), 3_000 + 200 * np.cos(angle), 3_000 + 200 * np.sin(angle)])


def ignore(done):
    pass


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("ring"), circling(30))


@pytest.fixture(scope="module")
def trained(ring):
    return training.train(*ring, ignore, seed=0)


def ahead(predictor, track, speed=np.nan, mode="car"):
    padded = np.vstack([np.full((predictor.known, 3), np.nan), track])[-predictor.known :]
    return predictor.predict(padded[None], np.array([speed]), [mode])[0]


def test_constant_velocity_repeats_the_last_step():
    track = np.array([[0.0, 9, 9], [5, 0, 0], [10, 3, 4]])
    assert ahead(ConstantVelocity(), track).tolist() == [[6, 8], [9, 12], [12, 16]]
    assert ahead(ConstantVelocity(), track[:1], 3.0).tolist() == [[9, 9]] * 3


def test_training_beats_constant_velocity_on_other_people(trained):
    assert (trained.people_trained, trained.people_validated) == (27, 3)
    assert trained.error_metres < trained.baseline_metres / 3


def test_loaded_predictor_follows_the_road_on_the_gateways_map(ring, trained):
    predictor, track = load_predictor(trained.weights), on_the_ring(9)
    assert {"bus", "car"} <= set(predictor.modes)
    assert np.abs(ahead(predictor, track[:6]) - track[6:, 1:]).max() < 25
    assert np.abs(ahead(ConstantVelocity(), track[:6]) - track[6:, 1:]).max() > 50
    windows = training.read_windows(*ring, np.random.default_rng(0), ignore)
    assert np.linalg.norm(windows.tracks[..., 1:] - 3_000, axis=2) == pytest.approx(200, abs=0.5)


def test_a_speed_is_ignored_by_a_predictor_that_never_saw_one(trained):
    predict = partial(ahead, load_predictor(trained.weights), on_the_ring(4))
    assert np.array_equal(predict(speed=30.0), predict(speed=np.nan))


@pytest.mark.parametrize("seconds", [[0], [0, 5], [0, 5, 10, 10], [0, 5, 10, 900], [0, 0.1, 0.2, 0.3]])
def test_tracks_unlike_those_in_training_get_constant_velocity(trained, seconds):
    track = np.column_stack([seconds, on_the_ring(len(seconds))[:, 1:]])
    predicted = ahead(load_predictor(trained.weights), track, 1.0)
    assert np.array_equal(predicted, ahead(ConstantVelocity(), track, 1.0))


def test_standing_still_in_an_unknown_mode_gives_finite_points(trained):
    track = np.column_stack([[0, 5, 10, 15], np.zeros((4, 2))])
    assert np.isfinite(ahead(load_predictor(trained.weights), track, 0.0, "kite")).all()


def test_numpy_answers_as_pytorch_does(ring):
    random, modes = np.random.default_rng(0), ("bus", "car")
    windows = training.read_windows(*ring, random, ignore)[np.arange(50)]
    windows = replace(windows, speeds=random.uniform(0, 30, 50))
    torch.manual_seed(0)
    model = network.Network(len(modes), ahead=3).eval().requires_grad_(False)
    for weights in model.parameters():
        weights.normal_(0, 0.2)
    motion = Motion.of(windows.tracks, windows.speeds)
    expected = motion.positions(model(*map(torch.from_numpy, (motion.steps, motion.cells, windows.modes))).numpy())
    predictor = load_predictor(network.export(model, windows, modes))
    answers = predictor.predict(windows.tracks, windows.speeds, [modes[mode] for mode in windows.modes])
    assert answers == pytest.approx(expected, abs=0.01)


def test_traces_without_modes_train_with_rising_progress(tmp_path):
    reports = []
    result = training.train(*stored(tmp_path, circling(10, records=10), mode=None), reports.append, seed=0)
    assert load_predictor(result.weights).modes == ()
    assert reports == sorted(reports)
    assert reports[0] < reports[-1] == 1


def test_nobody_is_both_trained_and_validated_on(ring):
    random = np.random.default_rng(0)
    taught, unseen = training.split_people(training.read_windows(*ring, random, ignore), random)
    assert set(taught.people).isdisjoint(unseen.people)
    assert len(taught) + len(unseen) == 30 * 34


def test_the_sample_is_bounded(ring, monkeypatch):
    monkeypatch.setattr(training, "MOST_WINDOWS", 200)
    assert 0 < len(training.read_windows(*ring, np.random.default_rng(0), ignore)) <= 200


def test_no_window_spans_two_people_a_silence_or_a_jump():
    seconds = [0, 5, 10, 15, 20, 900, 905, 910, 915, 920]
    east = [0, 0, 0, 0, 0, 0, 0, 9_000, 9_000, 9_000]
    rows = np.column_stack([seconds, east, np.zeros(10)])
    records = Records(np.array([0] * 3 + [1] * 7), rows, np.zeros(10), np.zeros(10))
    assert records.starts(3).tolist() == [0, 7]


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (circling(9), "only 9 have"),
        (circling(20, seconds=3_600), "no dense tracks"),
        (circling(1, 2), "no dense tracks"),
    ],
)
def test_traces_that_cannot_teach_are_refused(tmp_path, moves, cause):
    with pytest.raises(InputError, match=cause):
        training.train(*stored(tmp_path, moves), ignore, seed=0)


def test_a_node_without_pytorch_is_told_what_to_install(ring, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"stoa-market\[lbs\]"):
        training.train(*ring, ignore, seed=0)


def test_importing_the_predictor_and_its_training_needs_no_pytorch():
    code = "import sys, mechanisms.lbs.training; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_simulated_people_keep_to_their_speed_and_their_seed():
    roads = real_data("roads/oldenburg-nodes")[0].parent
    moves = traffic.simulate(roads, objects=20)
    assert moves.equals(traffic.simulate(roads, objects=20))
    steps = moves.groupby("person")[["x", "y"]].diff().dropna()
    top_speeds = traffic.TOP_SPEED / 2 ** moves["mode"].map(traffic.MODES.index)[steps.index]
    assert (np.hypot(steps["x"], steps["y"]) <= top_speeds + 1e-6).all()


def test_the_lstm_is_15_percent_better_on_simulated_traffic(monkeypatch):
    monkeypatch.setattr(network, "MOST_UPDATES", 300)
    windows = prediction.simulated(real_data("roads/oldenburg-nodes")[0].parents[1], known=4, ahead=3)
    taught, unseen = training.split_people(windows, np.random.default_rng(0))
    steady = unseen.misses(steady_course(unseen.tracks, 3))
    assert prediction.lstm_misses(taught, unseen, traffic.MODES).mean() < 0.85 * steady.mean()
