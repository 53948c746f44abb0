"""The last look at a number: how far people's own lowest and highest values reach beyond those of the crowd."""

import math

import numpy as np

from mechanisms.listing.domains.queries import PeopleByEnds
from mechanisms.listing.domains.wide import Crowd, bar, goes_on
from mechanisms.listing.domains.zoom import Bulk
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import MAX_MAGNITUDE

_REACHES = (0.15, 0.4, 0.8, 1.5, 3, 6, 12, 25)  # in spans of the crowd
_BOX_REACH = 6  # people's journeys beyond that would leave the map too coarse at home
_HIDDEN_SHARES = (0.0005, 0.006)  # of the people
_FADED = 0.4  # a bell curve is under this, and an even spread with some empty cells above
_GLOBE = 360
# In deviations. A box grows on weaker evidence than a bound, since what lies outside it is lost. Far out it takes
# more, since a false hint there would multiply the box.
_NEAR_CELLS, _NEAR_HINT, _FAR_HINT = 5, 2.7, 3.3


def tails(
    curator: Curator, field: Field, crowd: Crowd, bulk: Bulk, apart: tuple[float, ...], budget: Budget
) -> tuple[float, float]:
    """Bounds that take in a tail for as long as it can be seen."""
    is_box = curator.schema.mobility is not None
    low, high = bulk.roomy
    span = high - low
    if span < _REACHES[0] * 1e-9 * abs(low) or not span:
        return low, high
    digits = -math.floor(math.log10(span * _REACHES[0]))
    furthest = min(_BOX_REACH * span, (_GLOBE - span) / 2.5) if is_box else math.inf  # even rounded, ends never meet
    steps = [span * reach for reach in _REACHES if span * reach <= furthest]
    if not steps:
        return low, high
    above, below = (
        _outward(end, [sign * step for step in steps], digits, field) for end, sign in ((high, 1), (low, -1))
    )
    middle = (low + high) / 2
    seen = curator.measure(PeopleByEnds(field.name, (*below[::-1], middle), (middle, *above), apart), budget)
    lower, upper = np.split(seen.values, [len(below)])
    first, last = (_reach(*side, seen.noise, is_box) for side in ((lower[::-1], below), (upper, above)))
    # The more people noise can hide, the further a fading tail is taken to run unseen.
    unseen = 0 if is_box else sum(seen.noise.deviation > share * crowd.people for share in _HIDDEN_SHARES)
    ends = zip((below, above), (first, last), bulk.fades(_FADED), strict=True)
    low, high = (_further(edges, at, unseen * fades) for edges, at, fades in ends)
    return low, high


def _further(edges: list[float], at: int, cells: int) -> float:
    """It stops at zero."""
    ahead = edges[at : at + cells + 1]
    return 0.0 if 0 in ahead else ahead[-1]


def _outward(end: float, steps: list[float], digits: int, field: Field) -> list[float]:
    """Round edges from `end` on, with one at zero, which most tails stop at."""
    edges = {float(round(end + step, min(digits, 0) if field.is_whole else digits)) for step in steps}
    edges |= {0.0} if min(end, end + steps[-1]) < 0 < max(end, end + steps[-1]) else set()
    beyond = (edge + 0.0 for edge in edges if (edge - end) * steps[0] > 0 and abs(edge) <= MAX_MAGNITUDE)
    return [end, *sorted(beyond, key=lambda edge: abs(edge - end))]


def _reach(counts: np.ndarray, edges: list[float], noise: Noise, is_box: bool) -> int:
    """The last cell that is kept, counted from the one inside the crowd. Weak evidence gives no new sign."""
    clear = counts >= bar(noise)
    if is_box:
        outer = counts[1:] / noise.deviation
        hints = np.where(np.arange(len(outer)) < _NEAR_CELLS, _NEAR_HINT, _FAR_HINT)
        clear[1:] |= (outer > hints) | ((outer + np.r_[0, outer[:-1]] > hints * math.sqrt(2)) & (outer > 1))
    last = int(np.flatnonzero(clear).max(initial=0))
    while last + 1 < len(counts) and edges[last] and goes_on(counts[last] * bool(last), counts[last + 1], noise):
        if not last and counts[1] < 2.5 * noise.deviation:
            break
        last += 1
    return last
