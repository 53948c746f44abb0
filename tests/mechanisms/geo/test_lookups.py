"""The compiled look-ups, each beside the plain way of finding the same thing."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mechanisms.geo import zones
from mechanisms.geo.frame import local_seconds
from mechanisms.geo.local_clock import days_and_minutes
from mechanisms.geo.tallies import Tallies
from mechanisms.products.synthetic_mobility.routines.queries import bins_of
from mechanisms.schema.model import Schema
from tests.mechanisms.products.extremes.cases import mobility_schema


def as_lists(tallies):
    pairs = list(zip(tallies.keys.tolist(), tallies.counts.tolist(), strict=True))
    return [pairs[first:stop] for first, stop in pairwise(tallies.bounds)]


def test_each_person_is_tallied_alone_and_in_the_order_of_their_own_items():
    rng = np.random.default_rng(0)
    people = [
        [],
        [7],
        [7, 2**32 - 1, 7],
        [],
        rng.integers(9_000, size=20_000) << 18,
        [0, 7],
        rng.integers(50, size=3_000),
        [],
    ]
    bounds, keys = np.cumsum([0, *map(len, people)]), np.concatenate([np.array(each, np.int64) for each in people])
    tallies, entry = Tallies.with_entries(bounds, keys)
    assert as_lists(tallies) == [list(Counter(each).items()) for each in people]
    assert np.array_equal(tallies.keys[entry], keys)
    assert np.array_equal(Tallies.of(bounds, keys, np.full(len(keys), 3)).counts, 3 * tallies.counts)


def test_packing_changes_no_tally():
    tallies = Tallies(np.array([0, 2]), np.array([2**32 - 1, 0]), np.array([70_000, 1]))
    assert as_lists(tallies.packed()) == as_lists(tallies)
    assert tallies.packed().nbytes < tallies.nbytes


@pytest.mark.parametrize(
    ("zone", "first", "last"),
    [
        ("America/New_York", "1880-01-01", "2045-01-01"),
        ("Australia/Lord_Howe", "2024-04-06", "2024-10-07"),
        ("Pacific/Apia", "2011-12-01", "2012-01-31"),
        ("Africa/Monrovia", "1960-01-01", "1975-01-01"),
        ("America/Sao_Paulo", "2018-02-17", "2018-02-18"),
        ("UTC", "2024-01-01", "2024-01-01"),
    ],
)
def test_the_clock_is_read_as_arrow_reads_it_up_to_the_second_of_each_change(zone, first, last):
    schema = Schema.parse(mobility_schema((40, 41, 10, 11), (f"{first}T00:00:00", f"{last}T23:59:59"), zone))
    start, end = map(int, schema.limits(schema.mobility.time))
    hours = np.arange(start, end, 3_600)
    changing = hours[:-1][np.diff(local_seconds(schema, hours)) != 3_600]
    times = np.r_[
        (changing[:, None] + np.arange(3_601)).ravel(), np.random.default_rng(0).integers(start, end, 999), start, end
    ]
    local = local_seconds(schema, times)
    np.testing.assert_equal(days_and_minutes(schema, times.astype(float)), (local // 86_400, local // 60 % 10_080))


def test_a_code_is_the_bits_of_a_position_in_turn():
    x, y = np.r_[np.random.default_rng(0).random((200, 2)), [[0, 0], [np.nextafter(1, 0)] * 2]].T
    bits = (zip(f"{int(a * 2**16):016b}", f"{int(b * 2**16):016b}", strict=True) for a, b in zip(x, y, strict=True))
    assert zones.codes(x, y).tolist() == [int("".join(map("".join, each)), 2) for each in bits]


@settings(deadline=None, max_examples=40)
@given(st.sets(st.integers(1, 20_000) | st.integers(1, zones.CODES - 1) | st.sampled_from([4_096, 8_192, 2**31])))
def test_the_table_of_zones_agrees_with_a_search(cuts):
    starts = np.array([0, *sorted(cuts)])
    positions = np.r_[starts, starts - 1, starts + 1, starts | 4_095] % zones.CODES
    assert np.array_equal(zones.zone_of_codes(positions, tuple(starts.tolist())), zones.containing(starts, positions))


@pytest.mark.parametrize("cuts", [(), (2,), (1, 1, 3), (0, 1, 2, 3), tuple(np.arange(-4, 5, 0.25))])
def test_bins_agree_with_a_search(cuts):
    values = np.random.default_rng(0).integers(-10, 10, (3, 700)) / 2
    assert np.array_equal(bins_of(values, cuts), np.searchsorted(cuts, values, side="right"))
