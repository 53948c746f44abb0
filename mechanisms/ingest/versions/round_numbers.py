"""Round numbers to suggest as bounds. They lie strictly beyond a value, since that value is someone's own."""

import math
from decimal import Decimal

_FINEST_DEGREES = Decimal("0.1")  # about seven miles


def number_step(span: float, is_whole: bool = False) -> Decimal:
    power = math.floor(math.log10(span))
    return Decimal(10) ** (max(power, 0) if is_whole else power)


def degree_step(span: float) -> Decimal:
    """Finer than for other numbers, since a wide box spreads a release over empty places."""
    return max(_FINEST_DEGREES, number_step(span / 3)) if span else _FINEST_DEGREES


def above(value: float, step: Decimal) -> float:
    return float((math.floor(Decimal(str(value)) / step) + 1) * step)


def below(value: float, step: Decimal) -> float:
    return float((math.ceil(Decimal(str(value)) / step) - 1) * step)
