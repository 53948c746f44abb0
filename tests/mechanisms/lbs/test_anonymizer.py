"""Answers are exact, bad input is explained, and nothing is kept for long."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydantic
import pytest

from mechanisms.errors import InputError
from mechanisms.geo.earth import WORLD, metres_between
from mechanisms.lbs.anonymizer import crowd, service, upstream
from mechanisms.lbs.places import ServerUnavailable
from tests.mechanisms.lbs.town import FLAT, HUDDLE, TABLE, Town, any_query, asking, direct, ids


def test_a_degree_of_latitude_is_111_kilometres():
    assert metres_between(53, 8, np.array([54, 53]), np.array([8, 9])) == pytest.approx([111_195, 66_918], abs=2)


@pytest.mark.parametrize("cache_seconds", [0, 10, 300])
def test_answers_equal_those_of_a_direct_query(cache_seconds):
    here, random, hits = Town(cache_seconds=cache_seconds), np.random.default_rng(1), 0
    for here.now in range(100):
        spot, query = random.uniform(0, FLAT.size), any_query(random)
        answer = here.ask(random.integers(30), spot, query=query)
        assert ids(answer) == direct(spot, query)
        hits += answer.from_cache
        here.anonymizer.fetch_ahead()
    assert (hits > 0) == (cache_seconds > 0)


def test_answers_stay_exact_when_threads_ask_at_once():
    here, random = Town(), np.random.default_rng(2)
    asks = [(random.uniform(0, FLAT.size), any_query(random)) for _ in range(80)]
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda at: here.ask(at % 40, asks[at][0], query=asks[at][1]), range(len(asks)))
    assert [ids(answer) for answer in answers] == [direct(*ask) for ask in asks]


@pytest.mark.parametrize(("category", "expected"), [("zoo", ["far"]), ("unheard of", [])])
def test_nearest_looks_as_far_as_it_must(category, expected):
    here = Town()
    assert ids(here.ask(0, HUDDLE[0], query={"nearest": 3, "category": category})) == expected
    assert here.server.calls[-1] == WORLD


@pytest.mark.parametrize("category", ["café", "Cafe\u0301", " CAFÉ"])
def test_a_category_matches_in_any_letter_case(category):
    (found,) = Town().ask(0, HUDDLE[0], query={"radius": 400, "category": category}).places
    assert (found.id, found.category) == ("accent", "CAFÉ ")


def test_one_person_many_times_is_no_crowd_but_four_people_are():
    here = Town(cache_seconds=0)
    assert all(here.ask(0, spot).fallback for here.now, spot in enumerate(HUDDLE * 2))
    assert [answer.fallback for answer in here.gather(HUDDLE)] == [True, True, True, False]
    assert here.ask("wary", HUDDLE[0], k=50).fallback
    here.now += crowd.REMEMBERED_SECONDS
    assert here.ask(0, HUDDLE[0]).fallback


def test_the_cache_expires_and_is_bounded(monkeypatch):
    here = Town()
    assert [answer.from_cache for answer in here.gather(HUDDLE[:2])] == [False, True]
    here.now = service.CACHE_SECONDS
    assert not here.ask(0, HUDDLE[0]).from_cache
    monkeypatch.setattr(upstream, "MOST_SHEETS", 0)
    for spot in [(100, 100), HUDDLE[0]]:
        answer = here.ask(0, spot, query={"nearest": 9})
        assert (answer.from_cache, ids(answer)) == (False, direct(spot, {"nearest": 9}))


def test_queries_that_miss_together_wait_for_the_same_calls():
    here, started, may_answer = Town(), threading.Event(), threading.Event()
    here.server.fails = lambda bbox: started.set() or not may_answer.wait(30)
    with ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(here.ask, person, spot) for person, spot in enumerate(HUDDLE)]
        started.wait(30)
        time.sleep(0.2)
        may_answer.set()
    assert [ids(answer.result()) for answer in answers] == [direct(spot, {"radius": 400}) for spot in HUDDLE]
    assert sorted(here.server.calls) == Town().calls_for(0, HUDDLE[0])


def is_forgotten_in_silence(monkeypatch, tries):
    monkeypatch.setattr(service, "SWEEP_SECONDS", 0.005)
    here, held = Town(), (crowd.Point, service.Sheet)

    def things():
        return [thing for thing in gc.get_objects() if type(thing) in held]

    before = things()  # kept alive, since the threads of earlier tests let go of theirs at any moment
    here.gather(HUDDLE)
    assert len(things()) > len(before)
    here.now = service.CACHE_SECONDS
    here.anonymizer.start(on_fault=print)
    is_forgotten = any(time.sleep(0.02) or len(things()) <= len(before) for _ in range(tries))
    here.anonymizer.close()
    return is_forgotten


def test_positions_are_forgotten_though_no_one_asks_again(monkeypatch):
    assert is_forgotten_in_silence(monkeypatch, tries=1_000)


def test_that_check_catches_a_crowd_that_is_never_swept(monkeypatch):
    monkeypatch.setattr(crowd.Crowd, "forget_old", lambda self: None)
    assert not is_forgotten_in_silence(monkeypatch, tries=3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"position": {"latitude": 8.0777, "longitude": 53.0777}}, "outside the area"),
        ({"position": {"latitude": 97.0777, "longitude": 8.0777}}, "less than or equal to 90"),
        ({"position": {"latitude": float("nan"), "longitude": 8.0777}}, "finite"),
        ({"time": "1970-01-01T00:00:01Z"}, "in order of time"),
        ({"time": "2026-01-01T00:00:00"}, "timezone"),
        ({"mode": "rocket"}, "Use one of: walk"),
        ({"query": {"radius": 10_001}}, "10,000 metres"),
        ({"query": {"nearest": 101}}, "limit of 100"),
        ({"query": {"radius": 5, "nearest": 5}}, "exactly one"),
    ],
)
def test_bad_input_is_explained_without_its_position_and_sends_nothing(fields, cause):
    here = Town(cache_seconds=0)
    here.now = 10
    calls = here.calls_for(0, HUDDLE[0])
    with pytest.raises((InputError, pydantic.ValidationError), match=cause) as caught:
        here.ask(0, HUDDLE[0], **fields)
    assert len(here.server.calls) == len(calls)
    assert "0777" not in str(caught.value)
    assert "person-0" not in str(caught.value)


def test_an_ask_prints_without_its_id_or_position():
    text = repr(asking(0, HUDDLE[0]))
    assert "person-0" not in text
    assert "53." not in text


def test_a_release_answers_only_what_it_covers():
    here, query = Town(), {"radius": 1_500, "category": "cafe"}
    here.anonymizer.warm([FLAT.bounds((0, 0, 2_000, 4_000)), FLAT.bounds((2_000, 0, 4_000, 4_000))], TABLE)
    for spot, hit in [((2_000, 2_000), True), ((3_900, 2_000), False)]:
        answer = here.ask(0, spot, query=query)
        assert (ids(answer), answer.from_cache) == (direct(spot, query), hit)


def test_a_hopeless_nearest_query_fails_its_asker_and_not_the_neighbours():
    here = Town()
    here.server.fails = lambda bbox: bbox[2] - bbox[0] > 2
    with pytest.raises(ServerUnavailable):
        here.ask("typo", HUDDLE[0], query={"category": "caffe", "nearest": 1})
    assert here.ask("neighbour", HUDDLE[1], query={"category": "cafe", "radius": 2_000}).places
