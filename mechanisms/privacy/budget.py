"""Budget arithmetic: one additive currency, kept in integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal, InvalidOperation
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mechanisms.errors import InputError

UNITS = 10**15
"""Units in one ε or one ρ. The largest cap still fits a 64-bit column."""
EPSILON_STEP = Decimal("0.000001")
MIN_EPSILON = Decimal("0.001")
MAX_EPSILON = Decimal(1000)
DEFAULT_DELTA = 1e-9
MIN_DELTA, MAX_DELTA = 1e-30, 1e-2
DELTA_SET_ASIDE = 0.1  # the share of δ that pays for finding categories; ρ is converted at the rest
CATEGORY_SEARCHES = 20
"""The share set aside is cut into this many equal parts, and a listing that finds categories uses one."""

# Every Rényi order gives a true bound, so a grid of them can only err toward less loss.
_ORDERS = 1 + np.geomspace(1e-2, 1e7, 20_000)
_FLOAT_MARGIN = 1 - 1e-12  # so that a float's rounding can only lower a budget


class Currency(StrEnum):
    EPSILON = "epsilon"
    RHO = "rho"


@dataclass(frozen=True)
class Budget:
    currency: Currency
    units: int
    owners: int = 1
    """In a joint release, each of so many owners spends `units` on noise of its own."""

    def __post_init__(self) -> None:
        if self.units < 0:
            raise ValueError("A budget cannot be negative.")

    @property
    def amount(self) -> Fraction:
        return Fraction(self.units, UNITS)

    def split(self, *weights: float) -> tuple["Budget", ...]:
        """Shares in proportion to `weights`, rounded down so that they never sum to more than the whole."""
        exact = [Fraction(float(weight)) for weight in weights]
        whole = sum(exact)
        return tuple(replace(self, units=math.floor(self.units * weight / whole)) for weight in exact)

    def share(self, fraction: float) -> "Budget":
        return self.split(fraction, 1 - fraction)[0]

    def times(self, factor: float) -> "Budget":
        """To plan with, since it may be more than was paid for."""
        return replace(self, units=math.floor(self.units * Fraction(factor)))

    def at_most(self, other: "Budget") -> "Budget":
        return replace(self, units=min(self.units, self._units_of(other)))

    def __add__(self, other: "Budget") -> "Budget":
        return replace(self, units=self.units + self._units_of(other))

    def __sub__(self, other: "Budget") -> "Budget":
        return replace(self, units=self.units - self._units_of(other))

    def _units_of(self, other: "Budget") -> int:
        if other.currency != self.currency:
            raise ValueError("Budgets in different currencies do not add.")
        return other.units


def total(budgets: Sequence[Budget]) -> Budget:
    return sum(budgets[1:], budgets[0])


@dataclass(frozen=True)
class Terms:
    """The δ of a ledger, which fixes its currency and what each ε costs in it."""

    delta: float = DEFAULT_DELTA

    def __post_init__(self) -> None:
        if self.delta != 0 and not MIN_DELTA <= self.delta <= MAX_DELTA:
            raise InputError(f"δ must be 0, or between {MIN_DELTA:g} and {MAX_DELTA:g}.", "delta")

    @property
    def currency(self) -> Currency:
        return Currency.RHO if self.delta else Currency.EPSILON

    @property
    def search_delta(self) -> float:
        """The δ that one listing may spend on finding categories."""
        return self.delta * DELTA_SET_ASIDE / CATEGORY_SEARCHES * _FLOAT_MARGIN

    def cost(self, epsilon: Decimal) -> Budget:
        """The largest budget that is (ε, δ)-DP."""
        if not self.delta:
            return Budget(Currency.EPSILON, int(epsilon * UNITS))
        return Budget(Currency.RHO, _rho_units(float(epsilon), self.delta))

    def largest_epsilon(self, units: int) -> Decimal:
        """The largest order that `units` can pay for, or 0 if none."""
        epsilon = self._last_step_within(units)
        return epsilon if epsilon >= MIN_EPSILON else Decimal(0)

    def epsilon_spent(self, units: int) -> Decimal:
        """The ε that charges of `units` compose to, rounded up."""
        return self._last_step_within(units - 1) + EPSILON_STEP if units > 0 else Decimal(0)

    def _last_step_within(self, units: int) -> Decimal:
        if units <= 0:
            return Decimal(0)
        amount = units / UNITS
        estimate = float(np.min(amount * _ORDERS + _conversion_gaps(self.delta))) if self.delta else amount
        epsilon = Decimal(max(estimate, 0)).quantize(EPSILON_STEP, ROUND_FLOOR) + 2 * EPSILON_STEP
        while epsilon > 0 and self.cost(epsilon).units > units:
            epsilon -= EPSILON_STEP
        return epsilon


def parse_epsilon(given: object, field: str = "epsilon") -> Decimal:
    """A user's ε, rounded down to six decimals."""
    try:
        epsilon = Decimal(str(given).strip())
        if MIN_EPSILON <= epsilon <= MAX_EPSILON:
            return epsilon.quantize(EPSILON_STEP, ROUND_FLOOR)
    except InvalidOperation:
        pass
    raise InputError(f"{field} must be a number between {MIN_EPSILON} and {MAX_EPSILON}.", field)


@lru_cache(maxsize=4096)
def _rho_units(epsilon: float, delta: float) -> int:
    rho = float(np.max((epsilon - _conversion_gaps(delta)) / _ORDERS))
    return max(0, math.floor(rho * _FLOAT_MARGIN * UNITS))


@lru_cache(maxsize=16)
def _conversion_gaps(delta: float) -> np.ndarray:
    """ρ-zCDP gives ε = αρ + gap(α) at every order α (Canonne, Kamath and Steinke, 2020)."""
    usable = delta * (1 - DELTA_SET_ASIDE)
    return np.log1p(-1 / _ORDERS) - (math.log(usable) + np.log(_ORDERS)) / (_ORDERS - 1)
