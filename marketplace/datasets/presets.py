"""Caps that a provider can choose without knowing ε, and how many orders a budget pays for."""

import math
from dataclasses import dataclass
from decimal import Decimal

from mechanisms.listing.measuring import listing_share
from mechanisms.privacy.budget import Terms
from mechanisms.schema.domains import MAX_COLUMNS

DEFAULT_PRESET = "Balanced"
_PRESETS = {
    "Strict": (1, "For sensitive data, such as health, or for a few sales of a very large data set."),
    DEFAULT_PRESET: (4, "For most data about customers or members."),
    "Generous": (8, "For data that would do little harm if it were known."),
}
_ORDER_SIZES = (Decimal(1), Decimal("0.5"), Decimal("0.25"))


@dataclass(frozen=True)
class Room:
    orders: int
    epsilon: Decimal


@dataclass(frozen=True)
class Preset:
    name: str
    cap: int
    suits: str
    room: list[Room]
    """What is left after the dearest listing."""

    @property
    def certainty(self) -> Decimal:
        return certainty(self.cap)


def certainty(cap: Decimal | int) -> Decimal:
    """How sure all releases together can make someone who gave even odds to a person being in the data.

    The odds grow by at most e^ε, but for a chance of about δ. It is in per cent, rounded up.
    """
    percent = 100 / (1 + math.exp(-cap))
    scale = 1 if percent < 99 else 100
    return Decimal(math.ceil(percent * scale)) / scale


def presets(terms: Terms, ceiling: Decimal) -> list[Preset]:
    return [
        Preset(name, cap, suits, room(terms, terms.cost(Decimal(cap)).share(1 - listing_share(MAX_COLUMNS)).units))
        for name, (cap, suits) in _PRESETS.items()
        if cap <= ceiling
    ]


def room(terms: Terms, units: int) -> list[Room]:
    """The orders that `units` pay for, at the two largest usual sizes that fit."""
    rooms = (Room(units // terms.cost(epsilon).units, epsilon) for epsilon in _ORDER_SIZES)
    return [each for each in rooms if each.orders > 0][:2]
