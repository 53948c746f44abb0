"""No call shows one person's tile, however often they ask."""

from collections import Counter

import numpy as np
import pytest

from mechanisms.geo.earth import FlatMap
from mechanisms.geo.frame import Box
from mechanisms.lbs.anonymizer import needs
from mechanisms.lbs.anonymizer.tiles import Bundles, Tiles
from mechanisms.lbs.places import ServerUnavailable
from tests.mechanisms.lbs.town import FLAT, HUDDLE, TABLE, K, Town

TILES = Tiles(FLAT, TABLE.points)
MIDDLES = [FLAT.metres(*np.reshape(TILES.bounds(tile), (2, 2)).mean(axis=0)[::-1]) for tile in range(100)]


@pytest.mark.parametrize("seed", range(40))
def test_bundles_are_a_partition_in_which_each_tile_has_k_of_its_kind(seed):
    rng = np.random.default_rng(seed)
    (height, width), k = rng.uniform(0.005, 0.4, 2), int(rng.choice([2, 5, 5, 12, 100]))
    landmarks = rng.normal((width / 2, height / 2), rng.uniform(0.01, 0.2, 2), (rng.choice([0, 3, 60, 5_000]), 2))
    tiles = Tiles(FlatMap(Box(0, height, 0, width)), landmarks)
    bundles, count, plausible = Bundles(tiles, k), tiles.columns * tiles.rows, {*tiles.plausible.tolist()}
    found = {bundles.of(tile, k) for tile in range(count)}
    assert sorted(tile for bundle in found for tile in bundle) == list(range(count))
    assert {*bundles.shuffled(rng, k)} <= found
    wider = {bundles.of(tile, 4 * k) for tile in range(count)}
    assert sorted(tile for bundle in wider for tile in bundle) == list(range(count))
    assert all({*bundle} <= {*bundles.of(bundle[0], 4 * k)} for bundle in found)
    for least, partition in ((k, found), (4 * k, wider)):
        for bundle in partition:
            assert len(bundle) >= min(least, count)
            assert not 0 < len(plausible.intersection(bundle)) < min(least, len(plausible))


def test_a_continent_has_small_bundles_too():
    tiles = Tiles(FlatMap(Box(30, 70, -10, 50)), np.random.default_rng(0).normal((10, 50), 1, (20_000, 2)))
    bundles = Bundles(tiles, 5)
    assert {5 <= len(bundles.of(int(tile), 5)) <= 20 for tile in (0, 1_234_567, *tiles.plausible[::50])} == {True}


def fewest_tiles_behind_the_same_calls(**fields):
    causes = {}
    for middle in MIDDLES:
        causes.setdefault(tuple(Town().calls_for(0, middle, **fields)), []).append(middle)
    return min(map(len, causes.values()))


@pytest.mark.parametrize(
    ("fields", "least"), [({}, K), ({"k": 7}, 7), ({"query": {"nearest": 3, "category": "bank"}}, K)]
)
def test_a_lone_person_causes_the_very_same_calls_from_k_tiles(fields, least):
    assert fewest_tiles_behind_the_same_calls(**fields) >= least


def test_that_check_catches_companions_that_are_drawn_anew(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(Bundles, "of", lambda self, tile, k: tuple(sorted({tile, *rng.integers(100, size=K).tolist()})))
    assert fewest_tiles_behind_the_same_calls() == 1


def test_what_is_cached_rules_out_no_tile_of_a_wait():
    def after_a_wide_query(middle):
        here = Town()
        here.ask("wide", HUDDLE[0], query={"radius": 2_000})
        return tuple(here.calls_for(0, middle))

    assert min(Counter(map(after_a_wide_query, MIDDLES)).values()) >= K


def test_a_failure_and_its_retry_do_not_show_whose_tile_it_was():
    bundle = Town().calls_for(0, HUDDLE[0])
    for withheld in bundle:
        here = Town()
        here.server.fails = withheld.__eq__
        with pytest.raises(ServerUnavailable):
            here.ask(0, HUDDLE[0])
        here.server.fails = lambda bbox: False
        assert here.calls_for(0, HUDDLE[0]) == bundle


@pytest.mark.parametrize(
    ("one", "other"),
    [({"radius": 510}, {"radius": 930, "category": "bank"}), ({"nearest": 2}, {"nearest": 7})],
)
def test_calls_show_neither_an_exact_position_nor_an_exact_query(one, other):
    assert Town().calls_for(0, HUDDLE[0], query=one) == Town().calls_for(0, HUDDLE[3], query=other)


def test_that_check_catches_padding_by_the_exact_radius(monkeypatch):
    monkeypatch.setattr(needs, "rounded_up", max)
    assert Town().calls_for(0, HUDDLE[0], query={"radius": 510}) != Town().calls_for(
        0, HUDDLE[0], query={"radius": 930}
    )
