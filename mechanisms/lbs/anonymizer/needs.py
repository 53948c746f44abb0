"""A query, rounded up to a public scale, since an unusual one would mark its owner from one call to the next."""

from typing import NamedTuple, Self

from mechanisms.lbs.anonymizer.messages import Ask
from mechanisms.lbs.anonymizer.tiles import TILE_METRES

# Larger makes more queries look alike, and fetches more places.
_LEAST_PADDING, _LEAST_NEAREST = 500, 8


class Need(NamedTuple):
    k: int
    padding: int
    """Metres around a tile. For the nearest places, it is where the search starts."""
    nearest: int = 0
    category: str | None = None
    """Of the nearest. A call brings every category."""

    @classmethod
    def of(cls, ask: Ask, least_k: int) -> Self:
        k, query = rounded_up(ask.k or 0, least_k), ask.query
        if query.nearest:
            return cls(k, TILE_METRES, rounded_up(query.nearest, _LEAST_NEAREST), query.category)
        return cls(k, rounded_up(query.radius or 0, _LEAST_PADDING))


def rounded_up(value: float, least: int) -> int:
    """The first of `least`, twice that, four times that and so on that reaches `value`."""
    while least < value:
        least *= 2
    return least
