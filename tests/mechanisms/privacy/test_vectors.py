"""A person's vector, made whole and bounded, and what a histogram of their norms is taken to say."""

import numpy as np
import pytest

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.privacy.tails import Tail
from mechanisms.privacy.vectors import OCTAVES, UNIT, Dense, Outer, Sparse

KINDS = {
    "sparse": lambda rows: Sparse(rows.ravel(), np.zeros(rows.size, int), np.arange(rows.size), rows.size),
    "dense": lambda rows: Dense(rows.reshape(1, -1)),
    "outer": lambda rows: Outer(rows, np.zeros(len(rows), int)),
}


def longest(kind, order, unit):
    """The greatest squared norm, in exact integers, that one of many awkward people adds."""
    rng, found = np.random.default_rng(0), 0
    for _ in range(150):
        shape = rng.integers(1, 12, 2)
        rows = rng.choice([rng.normal(size=shape), np.ones(shape)]) * 10.0 ** rng.integers(-3, 15)
        person = KINDS[kind](rows)
        added = person.scaled_total(1 / np.maximum(person.norms(person.values, order), 1e-9), order, unit).tolist()
        found = max(found, sum(map(abs, added)) ** 2 if order == 1 else sum(value**2 for value in added))
    return found


@pytest.mark.parametrize("unit", [1, UNIT])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_nobody_adds_more_than_a_unit_and_some_add_all_of_it(kind, order, unit):
    assert 0.999 * unit**2 < longest(kind, order, unit) <= unit**2


@pytest.mark.parametrize("kind", KINDS)
def test_rounding_to_the_nearest_alone_would_pass_the_unit(kind, monkeypatch):
    monkeypatch.setattr(np, "trunc", lambda *_, **__: None)
    assert longest(kind, 2, UNIT) > UNIT**2


def tail_of(norms, seed, deviation=20):
    rng = np.random.default_rng(seed)
    counts = np.bincount(np.searchsorted(2.0**OCTAVES, norms), minlength=len(OCTAVES)) + rng.normal(
        0, deviation, len(OCTAVES)
    )
    return Tail.drawn(counts, Noise(Currency.RHO, deviation, ONE_PERSON), 1, np.inf, 7, rng)


def best_bound(tail, noise, harm):
    return tail.best_bound(noise, harm, {}, 0)[0]


def test_the_draws_span_what_a_bound_cuts_off():
    norms = np.random.default_rng(0).lognormal(0, 1, 20_000)
    spans = [np.percentile(tail_of(norms, seed).cut_off({12: 1}), [2.5, 97.5]) for seed in range(20)]
    assert sum(low < np.maximum(norms - 12, 0).sum() < high for low, high in spans) >= 18


def test_the_bound_falls_as_noise_grows_but_cuts_nobody_of_a_crowd_that_is_alike():
    skewed = tail_of(np.random.default_rng(0).lognormal(0, 1, 20_000), 0)
    assert best_bound(skewed, 1e5, 0.05) < best_bound(skewed, 1e3, 0.05) < best_bound(skewed, 10, 0.05)
    assert 4 <= best_bound(tail_of(np.full(20_000, 4), 0), 1e3, 0.05) < 4.1


def test_a_far_cluster_that_stands_out_is_not_cut_off():
    assert best_bound(tail_of(np.r_[np.ones(20_000), np.full(250, 1_000)], 0), 40, 0.08) > 600


@pytest.mark.parametrize(("deviations", "is_believed"), [(6, False), (12, True)])
def test_a_far_octave_must_stand_out_of_laplace_noise_before_a_bound_reaches_it(deviations, is_believed):
    noise, counts, middle = Noise(Currency.EPSILON, 20, ONE_PERSON), np.zeros(len(OCTAVES)), -OCTAVES[0]
    counts[middle : middle + 3], counts[middle + 10] = (9_000, 4_000, 500), deviations * noise.deviation
    tail = Tail.drawn(counts, noise, 1, np.inf, 3, np.random.default_rng(0))
    assert (tail.best_bound(100, 0.5, {}, 0)[0] > 100) == is_believed
