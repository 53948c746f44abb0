"""The last look at a number: how far people's own lowest and highest values reach beyond those of the crowd."""

import math

import numpy as np

from mechanisms.data.schema import MAX_MAGNITUDE, Field
from mechanisms.domains.queries import PeopleByEnds
from mechanisms.domains.wide import bar, goes_on
from mechanisms.domains.zoom import Bulk
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise

_REACHES = (0.15, 0.4, 0.8, 1.5, 3, 6, 12, 25)  # in spans of the crowd


def tails(
    curator: Curator, field: Field, bulk: Bulk, apart: tuple[float, ...], budget: Budget, furthest: float = math.inf
) -> tuple[float, float]:
    """Bounds that take in a tail for as long as it can be seen, and for at most `furthest` spans."""
    low, high = bulk.roomy
    span = high - low
    if span < _REACHES[0] * 1e-9 * abs(low) or not span:
        return low, high
    digits = -math.floor(math.log10(span * _REACHES[0]))
    steps = [span * reach for reach in _REACHES if reach <= furthest]
    above, below = (
        _outward(end, [sign * step for step in steps], digits, field) for end, sign in ((high, 1), (low, -1))
    )
    middle = (low + high) / 2
    seen = curator.measure(PeopleByEnds(field.name, (*below[::-1], middle), (middle, *above), apart), budget)
    lower, upper = np.split(seen.values, [len(below)])
    return below[_reach(lower[::-1], below, seen.noise)], above[_reach(upper, above, seen.noise)]


def _outward(end: float, steps: list[float], digits: int, field: Field) -> list[float]:
    """Round edges from `end` on, with one at zero, which most tails stop at."""
    edges = {float(round(end + step, min(digits, 0) if field.is_whole else digits)) for step in steps}
    edges |= {0.0} if min(end, end + steps[-1]) < 0 < max(end, end + steps[-1]) else set()
    beyond = (edge + 0.0 for edge in edges if (edge - end) * steps[0] > 0 and abs(edge) <= MAX_MAGNITUDE)
    return [end, *sorted(beyond, key=lambda edge: abs(edge - end))]


def _reach(counts: np.ndarray, edges: list[float], noise: Noise) -> int:
    """The last cell that is kept, counted from the one inside the crowd. Weak evidence gives no new sign."""
    last = int(np.flatnonzero(counts >= bar(noise)).max(initial=0))
    while last + 1 < len(counts) and edges[last] and goes_on(counts[last] * bool(last), counts[last + 1], noise):
        if not last and counts[1] < 2.5 * noise.deviation:
            break
        last += 1
    return last
