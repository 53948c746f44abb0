from dataclasses import replace
from decimal import Decimal
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.stats import binomtest, chisquare

from mechanisms.privacy.budget import UNITS, Budget, Currency, Terms
from mechanisms.privacy.noise import KeySearch, Noise, Selection
from mechanisms.privacy.queries import Sensitivity
from mechanisms.privacy.samplers import ExactNoise

pytestmark = pytest.mark.real_noise

LEVEL = 1e-7  # how often each test of fit fails by chance; each twin lies over 8 deviations beyond it
SUPPORT = np.arange(-2000, 2001)
# An ε of 0.5 at L1 sensitivity 2, and a ρ of 0.125 at L2 sensitivity 2, both call for a scale of 4.
CASES = {
    Currency.EPSILON: (UNITS // 2, np.exp(-np.abs(SUPPORT) / 4)),
    Currency.RHO: (UNITS // 8, np.exp(-(SUPPORT**2) / 32)),
}


def fit_of_noise(currency, factor):
    units, weights = CASES[currency]
    noise = Noise.bought(Budget(currency, units), Sensitivity(l1=2, l2=2))
    draws = ExactNoise().add(np.full(10_000, 7), replace(noise, scale=noise.scale * factor)) - 7
    expected = np.bincount(SUPPORT.clip(-9, 9) + 9, weights / weights.sum()) * len(draws)
    return chisquare(np.bincount(draws.clip(-9, 9) + 9, minlength=19), expected).pvalue


@pytest.mark.parametrize("currency", Currency)
def test_noise_has_the_distribution_that_was_paid_for(currency):
    assert fit_of_noise(currency, 1) > LEVEL


@pytest.mark.parametrize("factor", [0.7, 1.3])
@pytest.mark.parametrize("currency", Currency)
def test_a_scale_that_is_30_percent_off_is_rejected(currency, factor):
    assert fit_of_noise(currency, factor) < LEVEL


@pytest.mark.parametrize(("currency", "chance"), [(Currency.EPSILON, np.exp(-1) / 2), (Currency.RHO, 1 / (1 + np.e))])
def test_selection_picks_the_worse_of_two_as_often_as_paid_for(currency, chance):
    selection = Selection.bought(
        Budget(currency, CASES[currency][0] * (2 if currency is Currency.EPSILON else 1)), 1, False
    )

    def fit(used):
        worse = sum(ExactNoise().select(np.array([2, 0]), used) for _ in range(1500))
        return binomtest(worse, 1500, chance).pvalue

    assert fit(selection) > LEVEL > fit(replace(selection, scale=selection.scale / 2))


@pytest.mark.parametrize("epsilon", ["0.5", "4", "50"])
def test_one_person_gets_a_category_named_with_chance_at_most_delta(epsilon):
    search = KeySearch.bought(Terms().cost(Decimal(epsilon)), 1e-11)
    weights = np.exp(-(SUPPORT**2) / (2 * search.noise.scale**2))
    assert weights[search.threshold <= search.FLOOR + SUPPORT].sum() / weights.sum() <= 1e-11


@pytest.mark.parametrize(("currency", "sampler"), [(Currency.EPSILON, "make_laplace"), (Currency.RHO, "make_gaussian")])
def test_noise_is_opendps_on_integers_and_never_repeats(currency, sampler, monkeypatch):
    import opendp.measurements

    monkeypatch.setattr(opendp.measurements, sampler, made := Mock(wraps=getattr(opendp.measurements, sampler)))
    noise = Noise.bought(Budget(currency, CASES[currency][0]), Sensitivity(l1=2, l2=2))
    beyond_floats = np.full(200, 2**60 + 1)
    first, second = (ExactNoise().add(beyond_floats, noise) - beyond_floats for _ in range(2))
    assert made.call_count == 2
    assert first.tolist() != second.tolist()
    assert set(first % 2) == {0, 1}
