from decimal import Decimal

import opendp.prelude as dp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mechanisms.errors import InputError
from mechanisms.privacy.budget import DELTA_SET_ASIDE, EPSILON_STEP, Budget, Currency, Terms, parse_epsilon

epsilons = st.decimals("0.001", "1000", places=6)
all_terms = st.sampled_from([Terms(0), Terms(1e-9), Terms(1e-6), Terms(1e-30), Terms(1e-2)])


def test_ten_orders_of_a_tenth_fit_a_pure_budget_of_one():
    assert 10 * Terms(0).cost(parse_epsilon(0.1)).units == Terms(0).cost(Decimal(1)).units


def test_two_orders_of_one_compose_to_less_than_two():
    terms = Terms(1e-9)
    assert round(terms.epsilon_spent(2 * terms.cost(Decimal(1)).units), 2) == Decimal("1.44")


@given(all_terms, epsilons)
def test_one_charge_shows_as_its_own_epsilon(terms, epsilon):
    units = terms.cost(epsilon).units
    assert terms.epsilon_spent(units) == terms.largest_epsilon(units) == epsilon


@given(all_terms, st.integers(10**13, 10**17))
def test_the_largest_order_on_offer_fits_and_the_next_does_not(terms, units):
    largest = terms.largest_epsilon(units)
    assert terms.cost(largest).units <= units < terms.cost(largest + EPSILON_STEP).units


@given(st.integers(0, 10**18), st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=30))
def test_shares_never_sum_to_more_than_the_whole(units, weights):
    assert units - len(weights) <= sum(part.units for part in Budget(Currency.RHO, units).split(*weights)) <= units


@pytest.mark.parametrize("epsilon", ["0.01", "1", "10"])
def test_the_conversion_agrees_with_opendp(epsilon):
    dp.enable_features("contrib")
    rho = float(Terms(1e-9).cost(Decimal(epsilon)).amount)
    gaussian = dp.m.make_gaussian(dp.atom_domain(T="i64"), dp.absolute_distance(T="i64"), (2 * rho) ** -0.5)
    theirs = dp.c.make_zCDP_to_approxDP(gaussian).map(1).epsilon(1e-9 * (1 - DELTA_SET_ASIDE))
    assert float(epsilon) * (1 - 1e-5) < theirs <= float(epsilon) * (1 + 1e-9)


@pytest.mark.parametrize("given", [0, -1, "NaN", "sNaN", float("inf"), "1e999999999", 1001, "one", None, True, ""])
def test_bad_epsilon_is_refused_by_name(given):
    with pytest.raises(InputError, match="epsilon_cap must be"):
        parse_epsilon(given, "epsilon_cap")


@pytest.mark.parametrize("delta", [-1e-9, 1, float("nan")])
def test_bad_delta_is_refused(delta):
    with pytest.raises(InputError, match="δ"):
        Terms(delta)


@given(all_terms, st.lists(st.decimals("0.001", "50", places=6), min_size=2, max_size=6))
def test_orders_compose_to_at_least_the_largest_and_at_delta_zero_to_their_sum(terms, orders):
    spent = terms.epsilon_spent(sum(terms.cost(epsilon).units for epsilon in orders))
    assert spent > max(orders) if terms.delta else spent == sum(orders)
