"""Prediction spares people the wait, on a schedule that does not follow them."""

import numpy as np
import pandas as pd
import pytest

from mechanisms.lbs.anonymizer import schedule
from mechanisms.lbs.anonymizer.crowd import Person, Point
from mechanisms.lbs.anonymizer.forecast import forecast
from mechanisms.lbs.anonymizer.service import CACHE_SECONDS
from mechanisms.lbs.predictor import ConstantVelocity
from tests.mechanisms.lbs.town import BOX, FLAT, HUDDLE, SPOTS, K, Town
from tests.support import attackers, replay


def live(here, routes, seconds=600, every=5):
    """The seconds at which a query waited, and the calls of each tick."""
    waits, ticks = [], {}
    for here.now in range(0, seconds, schedule.TICK_SECONDS):
        ticks[here.now] = here.calls_ahead()
        for person, route in enumerate(routes if here.now % every == 0 else ()):
            waits += [here.now] * (not here.ask(person, route(here.now)).from_cache)
    return waits, {now: calls for now, calls in ticks.items() if calls}


def driving(seconds):
    return 500 + 25 * seconds, 9_000


def test_a_driver_waits_only_at_the_start():
    assert live(Town(), [driving])[0] == [0]
    assert len(live(Town(replay.NoPrediction()), [driving])[0]) > 3


def test_someone_who_stays_never_waits_for_an_expired_tile():
    assert live(Town(), [lambda _: HUDDLE[0]], 3 * CACHE_SECONDS)[0] == [0]


def moments_of_calls():
    crowds = [([driving], 5), ([lambda _: HUDDLE[0]], 5), ([driving, lambda _: (100, 100)], 60)]
    return {tuple(live(Town(), routes, every=every)[1]) for routes, every in crowds}


def test_calls_go_out_at_the_same_moments_wherever_people_are_and_however_often_they_ask():
    (moments,) = moments_of_calls()
    assert len(moments) == 600 * K / schedule.SECONDS_A_TURN


def test_that_check_catches_a_schedule_that_leaves_spare_turns_unused(monkeypatch):
    monkeypatch.setattr(schedule.Schedule, "_spare", lambda *_: iter(()))
    assert len(moments_of_calls()) > 1


def test_a_large_crowd_keeps_the_whole_town_fresh_and_an_empty_one_calls_no_one():
    here = Town()
    live(here, [lambda _: HUDDLE[0]] * 20, 2 * CACHE_SECONDS, every=50)
    assert all(here.ask("new", spot).from_cache for spot in np.random.default_rng(0).uniform(0, FLAT.size, (50, 2)))
    here.now += CACHE_SECONDS
    assert not any(here.calls_ahead() for _ in range(20))


def test_in_a_large_crowd_a_tile_with_people_is_refreshed_no_sooner_than_an_empty_one():
    ticks, moments = live(Town(), [lambda _: HUDDLE[0]] * 70, 900, every=10)[1], {}
    for now, boxes in ticks.items():
        for box in boxes:
            moments.setdefault(box, []).append(now)
    occupied = Town().calls_for(0, HUDDLE[0])
    ages = [
        [each[-1] - each[-2] for box, each in moments.items() if (box in occupied) == kind] for kind in (True, False)
    ]
    assert len(moments) == 100
    assert np.median(ages[0]) == np.median(ages[1])


def test_the_schedule_outlasts_a_dead_server():
    here = Town()
    here.ask(0, HUDDLE[0])
    here.server.fails = lambda bbox: True
    assert len(live(here, [lambda _: HUDDLE[0]], 200)[1]) == 5


def test_a_forecast_goes_by_when_people_were_heard_and_not_by_their_own_clocks():
    track = Point(1e9, 0, 0, heard=99), Point(1e9 + 2, 10, 20, heard=100)
    people = [Person(points, None, None, None) for points in (track, track[1:])]
    moving, still = forecast(ConstantVelocity(), people, np.array([101, 300]))
    assert (moving.tolist(), still.tolist()) == ([[15, 30], [1_010, 2_020]], [[10, 20]] * 2)


def test_an_attacker_who_knows_the_roads_finds_a_lone_driver_under_plain_k_anonymity_and_not_here():
    seconds = np.arange(0, 600, 5.0)
    roads = [np.c_[seconds, 500 + 25 * seconds, np.full(len(seconds), north)] for north in range(1_100, 20_000, 2_000)]
    longitude, latitude = FLAT.degrees(*roads[1][:, 1:].T)
    rows = {"person": 0, "seconds": seconds, "latitude": latitude, "longitude": longitude, "speed": None, "mode": None}
    scene, road_map = replay.Scene(BOX, SPOTS, pd.DataFrame(rows)), attackers.RoadMap(roads)
    plain, hidden = (
        np.linalg.norm(road_map.guesses(server.calls(), scene.moves.index, seconds) - scene.points, axis=1).mean()
        for server in (replay.plain(scene), replay.anonymized(scene, ConstantVelocity()))
    )
    assert plain == pytest.approx(0, abs=500)
    assert hidden > 2_000
