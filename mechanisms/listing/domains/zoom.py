"""Ever closer looks at the cells in which the wide grid found people."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.listing.domains.queries import PeopleByRange
from mechanisms.listing.domains.wide import Crowd, bar
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurement
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.schema.fields import Field

_FINE_CELLS = (32, 80)  # the fewest and the most
_PEOPLE_A_CELL = 3  # in deviations, were people spread evenly
_MOST_ZOOMS = 10  # more reach a narrower crowd, and each takes budget from the last look
_FEW_CELLS = 4  # a crowd within so few is looked at closer before its ends are judged
_GLANCE_SHARES = (1 / 6, 1 / 4, 1 / 3, 1 / 2)  # the first that is clear enough is spent
_GLANCE_NOISE = 0.1  # of the people: little enough to tell which cell holds them all
_USELESS_NOISE = 0.15  # of the people: a zoom could then land on the wrong cell
_CLAMPED_SHARE = 0.01  # of the people: more gives tighter bounds, and cuts off more of a tail
_RULED_OUT = 4  # in log-likelihood, below the likeliest run of cells
_FINEST_SPAN = 1e-11  # of a number's size, so that neighbouring edges differ as floats


@dataclass(frozen=True)
class Bulk:
    """Where most people are."""

    tight: tuple[float, float]
    roomy: tuple[float, float]
    """With room on both sides for the tails that this much noise could hide."""
    densities: tuple[float, float]
    """People for each unit of the number line, near each end."""
    mean_density: float

    def fades(self, share: float) -> list[bool]:
        """Whether people thin out toward each end, to under this share of their mean density."""
        return [density < share * self.mean_density for density in self.densities]


def zoom(curator: Curator, field: Field, crowd: Crowd, apart: tuple[float, ...], left: Budget) -> Bulk:
    """Narrow the range, grid by grid.

    Values far from zero, such as 10⁹ plus a little, take many grids. While a few cells hold everyone, a cheap glance
    tells which, and most of the budget is kept for the grid on which people spread out.
    """
    low, high, cells, margin = crowd.low, crowd.high, crowd.cells, 0.0
    tight, densities = (low, high), (crowd.people / (high - low or 1),) * 2
    may_be_constant = False
    for _ in range(_MOST_ZOOMS):
        if not left.units or high - low <= (1 if field.is_whole else _FINEST_SPAN * abs(low)):
            break
        legible = crowd.people / (_PEOPLE_A_CELL * Noise.bought(left, ONE_PERSON).deviation)
        most = float(np.clip(legible, *_FINE_CELLS))
        edges = _fine_edges(max(low - margin, crowd.low), min(high + margin, crowd.high), most, field)
        is_finest = field.is_whole and len(edges) > edges[-1] - edges[0]
        is_glance = cells <= _FEW_CELLS and not is_finest
        spend = left if is_finest else _for_a_glance(left, crowd) if is_glance else left.share(3 / 4)
        seen, left = curator.measure(PeopleByRange(field.name, tuple(edges), apart), spend), left - spend
        fine = Measurement(seen.sums[: len(edges) - 1], seen.drawn)
        spans = _crowded(fine, crowd), _plausible(fine, crowd.people)
        start, stop = min(span.start for span in spans), max(span.stop for span in spans)
        tight, densities = (edges[start], edges[stop]), _densities(fine, edges, start, stop)
        room = int((stop - start) * min(0.25, 0.05 + 10 * fine.noise.deviation / max(crowd.people, 1)))
        start, stop = max(start - room, 0), min(stop + room, len(fine.values))
        low, high, cells = edges[start], edges[stop], stop - start
        may_be_constant = not field.is_whole and cells <= _FEW_CELLS and fine.values.max() > 0.75 * crowd.people
        if cells > len(edges) / 4 and not is_glance:
            break  # another zoom would gain little
        if left.units and Noise.bought(left, ONE_PERSON).deviation > _USELESS_NOISE * crowd.people:
            break
        margin = (high - low) / cells / 2  # a few people may lie just over an edge
    roomy = _roundest(low, high) if may_be_constant else low, high
    return Bulk(tight, roomy, densities, crowd.people / (tight[1] - tight[0] or 1))


def _densities(fine: Measurement, edges: list[float], start: int, stop: int) -> tuple[float, float]:
    """In the outer fifth at each end."""
    cells = math.ceil((stop - start) / 5)
    first, last = (
        max(float(fine.values[at : at + cells].sum()), fine.noise.deviation) / (edges[at + cells] - edges[at])
        for at in (start, stop - cells)
    )
    return first, last


def _for_a_glance(left: Budget, crowd: Crowd) -> Budget:
    for spend in map(left.share, _GLANCE_SHARES):
        if Noise.bought(spend, ONE_PERSON).deviation <= _GLANCE_NOISE * crowd.people:
            return spend
    return left


def _roundest(low: float, high: float) -> float:
    """A number in the range that is far rounder than chance would put there, or else `low`."""
    rounded = round(high, -math.floor(math.log10(high - low)) - 3) + 0.0
    return rounded if low <= rounded <= high else low


def _fine_edges(low: float, high: float, most: float, field: Field) -> list[float]:
    """Round numbers, so that bounds read well."""
    least = max((high - low) / most, 1 if field.is_whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
    if field.is_whole:
        low, high = math.floor(low), math.ceil(high)
    else:
        low, high = float(f"{low:.15g}"), float(f"{high:.15g}")
    inner = (float(f"{at * step:.15g}") for at in range(math.floor(low / step), math.ceil(high / step)))
    return [float(low), *(edge for edge in inner if low < edge < high), float(high)]


def _crowded(fine: Measurement, crowd: Crowd) -> slice:
    """The run of cells that best stands above a low floor, with any cell that stands out alone.

    A thin tail beside a spike shows in no cell, but its people are missed in the sum. The floor then sinks.
    """
    counts, people = fine.values, max(crowd.people, 1)
    typical = np.sum(np.square(counts.astype(float)) - fine.variance) / people  # a typical person's cell
    floor = min(0.75 * fine.noise.deviation, max(typical, people / len(counts)) / 4)
    found = np.flatnonzero(counts >= bar(fine.noise))
    for lowered in (floor, floor / 2, floor / 4):
        running = np.r_[0, np.cumsum(counts - lowered)]
        stop = max(1, int(np.argmax(running - np.minimum.accumulate(running))))
        start = int(np.argmin(running[:stop]))
        start, stop = int(found.min(initial=start)), int(found.max(initial=stop - 1)) + 1
        doubt = 3 * math.sqrt(crowd.variance + (stop - start) * fine.variance)
        if people - counts[start:stop].sum() <= _CLAMPED_SHARE * people + doubt:
            return slice(start, stop)
    return slice(0, len(counts))


def _plausible(fine: Measurement, people: int) -> slice:
    """All runs of cells over which the people could be evenly spread, so that a faint signal trims little."""
    running = np.r_[0, np.cumsum(fine.values)]
    starts, stops = np.triu_indices(len(running), 1)
    fit = people / (stops - starts) * (running[stops] - running[starts] - people / 2) / fine.variance
    close = fit >= fit.max() - _RULED_OUT
    return slice(int(starts[close].min()), int(stops[close].max()))
