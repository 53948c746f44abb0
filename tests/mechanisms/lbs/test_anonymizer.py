import gc
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pydantic
import pytest

from mechanisms.errors import InputError
from mechanisms.geo.earth import WORLD, FlatMap, metres_between
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place, Places
from mechanisms.lbs.anonymizer import crowd, regions, service, upstream
from mechanisms.lbs.anonymizer.messages import Ask
from mechanisms.lbs.anonymizer.service import Anonymizer
from mechanisms.lbs.places import ServerUnavailable, TableServer
from mechanisms.lbs.predictor import ConstantVelocity

BOX = Box(south=53.0, north=53.1, west=8.0, east=8.15)
FLAT = FlatMap(BOX)
SPOTS = np.random.default_rng(0).uniform((52.98, 7.98), (53.12, 8.17), (600, 2))
PLACES = [Place(str(at), "", ("cafe", "bank", "fuel")[at % 3], *spot) for at, spot in enumerate(SPOTS.tolist())]
PLACES += [Place("twin", "", "cafe", *SPOTS[0].tolist()), Place("far", "", "zoo", -33.9, 151.2)]
HUDDLE = [(5_050, 5_050), (5_300, 5_100), (5_120, 5_400), (5_700, 5_700)]


class Server(TableServer):
    def __init__(self):
        super().__init__(Places(PLACES))
        self.calls, self.decoys, self.dead = [], queue.Queue(), False
        self.decoys_may_return = threading.Event()
        self.decoys_may_return.set()

    def fetch(self, bbox, categories):
        if threading.current_thread().name == "decoys":
            self.decoys.put((bbox, categories))
            self.decoys_may_return.wait()
        else:
            self.calls.append((bbox, categories))
        if self.dead:
            raise ServerUnavailable("The location server did not answer.")
        return super().fetch(bbox, categories)


class Town:
    def __init__(self, **options):
        self.server, self.now = Server(), 0
        self.anonymizer = Anonymizer(self.server, ConstantVelocity(), BOX, 4, ["walk"], lambda: self.now, **options)

    def ask(self, *args, **fields):
        return self.anonymizer.answer(asking(*args, **{"time": datetime.fromtimestamp(self.now, UTC)} | fields))

    def calls_for(self, *args, **fields):
        self.server.calls.clear()
        self.ask(*args, **fields)
        return list(self.server.calls)

    def gather(self, spots, **fields):
        return [self.ask(person, spot, **fields) for person, spot in enumerate(spots)]


@pytest.fixture
def town():
    towns = []

    def make(**options):
        towns.append(Town(**options))
        return towns[-1]

    yield make
    for made in towns:
        made.anonymizer.close()
        made.server.decoys_may_return.set()


def asking(person, spot, **fields):
    longitude, latitude = FLAT.degrees(*map(float, spot))
    position = {"latitude": latitude, "longitude": longitude}
    usual = {"time": "2026-01-01T00:00:00Z", "query": {"radius": 400}, "speed": 1, "mode": "walk"}
    return Ask.model_validate({"id": f"person-{person}", "position": position} | usual | fields)


def direct(spot, query):
    longitude, latitude = FLAT.degrees(*spot)
    places = [place for place in PLACES if query.get("category") in (None, place.category)]
    metres = metres_between(latitude, longitude, *np.reshape([(p.latitude, p.longitude) for p in places], (-1, 2)).T)
    ranked = sorted(zip(metres, (place.id for place in places), strict=True))
    return [id for far, id in ranked if far <= query.get("radius", np.inf)][: query.get("nearest")]


def ids(answer):
    return [place.id for place in answer.places]


def any_query(random):
    size = {"radius": random.uniform(1, 2_500)} if random.random() < 0.5 else {"nearest": int(random.integers(1, 30))}
    return size | {"category": (None, "cafe", "bank", "fuel")[random.integers(4)]}


def test_a_degree_of_latitude_is_111_kilometres():
    assert metres_between(53, 8, np.array([54, 53]), np.array([8, 9])) == pytest.approx([111_195, 66_918], abs=2)


@pytest.mark.parametrize("cache_seconds", [0, 10, 300])
def test_answers_equal_those_of_a_direct_query(town, cache_seconds):
    here, random, hits = town(cache_seconds=cache_seconds), np.random.default_rng(1), 0
    for here.now in range(100):
        spot, query = random.uniform(0, FLAT.size), any_query(random)
        answer = here.ask(random.integers(30), spot, query=query)
        assert ids(answer) == direct(spot, query)
        hits += answer.from_cache
    assert (hits > 0) == (cache_seconds > 0)


def test_answers_stay_exact_when_threads_ask_at_once(town):
    here, random = town(), np.random.default_rng(2)
    asks = [(random.uniform(0, FLAT.size), any_query(random)) for _ in range(80)]
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda at: here.ask(at % 40, asks[at][0], query=asks[at][1]), range(len(asks)))
    assert [ids(answer) for answer in answers] == [direct(*ask) for ask in asks]


@pytest.mark.parametrize(("category", "expected"), [("zoo", ["far"]), ("unheard of", [])])
def test_nearest_looks_as_far_as_it_must(town, category, expected):
    here = town()
    assert ids(here.ask(0, HUDDLE[0], query={"nearest": 3, "category": category})) == expected
    assert here.server.calls[-1] == (WORLD, {category})


def check_reciprocity(here):
    random = np.random.default_rng(3)
    spots, ks = random.uniform(1_000, 8_000, (60, 2)).round(-2), random.choice([1, 4, 4, 4, 7], 60).tolist()
    queries, groups = [any_query(random) for _ in spots], {}
    for person, spot in enumerate(spots):
        here.ask(person, spot, k=ks[person], query=queries[person])
    for person, spot in enumerate(spots):
        groups.setdefault(tuple(here.calls_for(person, spot, k=ks[person], query=queries[person])), []).append(person)
    assert len(groups) > 5
    for members in groups.values():
        assert len(members) >= max(4, *(ks[member] for member in members))


def test_at_least_k_people_would_cause_the_very_same_calls(town):
    check_reciprocity(town(cache_seconds=0))


def test_that_check_catches_cloaking_among_nearest_neighbours(town, monkeypatch):
    def nearest(asker, people):
        return sorted(people, key=lambda one: np.hypot(*np.subtract(one.track[-1], asker.track[-1])[1:3]))[:7]

    monkeypatch.setattr(regions, "_group", nearest)
    with pytest.raises(AssertionError):
        check_reciprocity(town(cache_seconds=0))


def calls_after_a_nudge(town, metres, query):
    here = town(cache_seconds=0)
    here.gather(np.add(HUDDLE, metres), query=query)
    return here.server.calls


@pytest.mark.parametrize(("one", "other"), [({"radius": 510}, {"radius": 930}), ({"nearest": 2}, {"nearest": 7})])
def test_calls_show_neither_an_exact_position_nor_an_exact_query(town, one, other):
    assert calls_after_a_nudge(town, 0, one) == calls_after_a_nudge(town, 30, other)


def test_that_check_catches_a_region_off_the_grid(town, monkeypatch):
    monkeypatch.setattr(regions, "_CELLS_A_SIDE", 10**6)
    monkeypatch.setattr(regions, "CELL", 1)
    assert calls_after_a_nudge(town, 0, {"radius": 510}) != calls_after_a_nudge(town, 30, {"radius": 510})


def test_that_check_catches_padding_by_the_exact_radius(town, monkeypatch):
    monkeypatch.setattr(service, "rounded_up", max)
    assert calls_after_a_nudge(town, 0, {"radius": 510}) != calls_after_a_nudge(town, 0, {"radius": 930})


def test_no_one_stands_on_the_edge(town):
    answer = town(cache_seconds=0).gather([(5_000, 5_000), (5_250, 5_000), (5_000, 5_250), (5_250, 5_250)])[-1]
    assert answer.region.rectangle == (4_750, 4_750, 5_500, 5_500)


def test_a_region_holds_predicted_points_and_goes_with_its_members_queries(town):
    here = town(cache_seconds=0)
    here.gather(HUDDLE, query={"radius": 100, "category": "cafe"})
    here.now = 5
    answer = here.ask(3, (6_000, 5_700), query={"radius": 100, "category": "bank"})
    assert answer.region.rectangle == (5_000, 5_000, 7_000, 6_000)
    assert here.server.calls[-1][1] == {"cafe", "bank"}


def test_one_person_many_times_is_no_crowd_but_four_people_are(town):
    here = town(cache_seconds=0)
    for here.now, spot in enumerate(HUDDLE * 2):
        assert here.ask(0, spot).region.rectangle == (4_000, 4_000, 8_000, 8_000)
    assert [answer.fallback for answer in town(cache_seconds=0).gather(HUDDLE)] == [True, True, True, False]


def test_people_far_apart_or_long_gone_are_no_crowd(town):
    assert town(cache_seconds=0).gather([(100, 100), (9_900, 100), (100, 9_900), (9_900, 9_900)])[-1].fallback
    here = town(cache_seconds=0)
    here.gather(HUDDLE)
    here.now = crowd.REMEMBERED_SECONDS
    assert here.ask(0, HUDDLE[0]).fallback


def test_a_k_that_cannot_be_met_costs_only_its_owner(town):
    here = town(cache_seconds=0)
    here.gather(HUDDLE)
    assert here.ask("wary", HUDDLE[0], k=50).fallback
    assert not here.ask(0, HUDDLE[0]).fallback


def test_the_cache_expires_and_is_bounded(town, monkeypatch):
    here = town()
    assert [answer.from_cache for answer in here.gather(HUDDLE[:2])] == [False, True]
    here.now = service.CACHE_SECONDS
    assert not here.ask(0, HUDDLE[0]).from_cache
    monkeypatch.setattr(service, "MOST_SHEETS", 1)
    assert not any(here.ask(0, spot).from_cache for spot in [(100, 100), HUDDLE[0]])


def test_a_hit_sends_a_decoy_like_a_real_call_and_never_waits_for_it(town):
    here = town()
    here.server.decoys_may_return.clear()
    ((real, categories),) = here.calls_for(0, HUDDLE[0], query={"radius": 400, "category": "cafe"})
    for _ in range(3 * upstream.WAITING_DECOYS):
        assert here.calls_for(0, HUDDLE[0], query={"radius": 400, "category": "cafe"}) == []
    decoy, decoy_categories = here.server.decoys.get(timeout=120)
    assert (decoy[3] - decoy[1], decoy_categories) == (pytest.approx(real[3] - real[1]), categories)


def test_decoys_go_on_after_one_fails(town):
    here = town()
    here.ask(0, HUDDLE[0])
    here.server.dead = True
    for _ in range(2):
        assert here.ask(0, HUDDLE[0]).from_cache
        assert here.server.decoys.get(timeout=120)


def test_a_dead_server_gets_no_exact_position_and_the_ask_can_be_repeated(town):
    here = town()
    here.server.dead = True
    with pytest.raises(ServerUnavailable):
        here.ask(0, HUDDLE[0])
    failed, here.server.dead = list(here.server.calls), False
    assert here.calls_for(0, HUDDLE[1]) == failed


def is_forgotten_in_silence(town, monkeypatch, tries):
    monkeypatch.setattr(service, "SWEEP_SECONDS", 0.005)
    here, held = town(), (crowd.Point, regions.Region, service.Sheet)

    def things():
        return [thing for thing in gc.get_objects() if type(thing) in held]

    before = things()  # kept alive, since the threads of earlier tests let go of theirs at any moment
    here.gather(HUDDLE)
    assert len(things()) > len(before)
    here.now = service.CACHE_SECONDS
    return any(time.sleep(0.02) or len(things()) <= len(before) for _ in range(tries))


def test_positions_are_forgotten_though_no_one_asks_again(town, monkeypatch):
    assert is_forgotten_in_silence(town, monkeypatch, tries=1_000)


def test_that_check_catches_a_crowd_that_is_never_swept(town, monkeypatch):
    monkeypatch.setattr(crowd.Crowd, "forget_old", lambda self: None)
    assert not is_forgotten_in_silence(town, monkeypatch, tries=3)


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
def test_bad_input_is_explained_without_its_position_and_sends_nothing(town, fields, cause):
    here = town(cache_seconds=0)
    here.now = 10
    here.ask(0, HUDDLE[0])
    with pytest.raises((InputError, pydantic.ValidationError), match=cause) as caught:
        here.ask(0, HUDDLE[0], **fields)
    assert len(here.server.calls) == 1
    assert "0777" not in str(caught.value)
    assert "person-0" not in str(caught.value)


def test_an_ask_prints_without_its_id_or_position():
    text = repr(asking(0, HUDDLE[0]))
    assert "person-0" not in text
    assert "53." not in text


def release(places):
    halves = [FLAT.bounds((0, 0, 2_000, 4_000)), FLAT.bounds((2_000, 0, 4_000, 4_000))] * 2
    return {
        "features": [{"bbox": b, "properties": {"places": [p.to_json() for p in places.within(*b)]}} for b in halves]
    }


def test_a_release_answers_only_what_it_covers(town):
    here = town()
    assert here.anonymizer.warm(release(Places([p for p in PLACES if p.category == "cafe"])), ["cafe"]) == 2
    for spot, category, hit in [
        ((2_000, 2_000), "cafe", True),
        ((3_900, 2_000), "cafe", False),
        ((2_000, 2_000), None, False),
    ]:
        query = {"radius": 1_500, "category": category}
        answer = here.ask(0, spot, query=query)
        assert (ids(answer), answer.from_cache) == (direct(spot, query), hit)


@pytest.mark.parametrize(
    ("cache", "cause"), [(release(Places([])), "holds no places"), ({"features": [1]}, "is not the")]
)
def test_a_release_that_would_give_wrong_answers_is_refused(town, cache, cause):
    with pytest.raises(InputError, match=cause):
        town().anonymizer.warm(cache, None)


@pytest.mark.parametrize(("cells_a_side", "corners"), [(4, 1), (10**6, 4)])
def test_the_corner_of_a_wide_region_does_not_follow_its_outermost_member(monkeypatch, cells_a_side, corners):
    monkeypatch.setattr(regions, "_CELLS_A_SIDE", cells_a_side)
    walk = [np.array([*HUDDLE[:3], (place, place)]) for place in (10_100, 10_600, 11_100, 11_600)]
    assert len({regions.snapped(points) for points in walk}) == corners


def test_a_hopeless_nearest_query_fails_its_asker_and_not_the_neighbours(town):
    here = town()
    whole = here.server.fetch

    def only_small_boxes(bbox, categories):
        if bbox[2] - bbox[0] > 2:
            raise ServerUnavailable("Too many places.")
        return whole(bbox, categories)

    here.server.fetch = only_small_boxes
    with pytest.raises(ServerUnavailable):
        here.ask("typo", HUDDLE[0], query={"category": "caffe", "nearest": 1})
    assert here.ask("neighbour", HUDDLE[1], query={"category": "cafe", "radius": 2_000}).places
