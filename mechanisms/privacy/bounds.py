"""Finding the range of a number or time column with DP: a wide fixed grid, then finer ones inside what it found."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import MAX_MAGNITUDE, Field, Schema
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurement
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity

_WIDE_SHARE = 0.55
_MOST_FINE_CELLS = 80
_MOST_ZOOMS = 10
_FEW_CELLS = 4
_GLANCE_SHARES = (1 / 6, 1 / 4, 1 / 3, 1 / 2)
_GLANCE_NOISE = 0.1  # of the people: little enough to tell which cell holds them all
_USELESS_NOISE = 0.15  # of the people: a zoom could then land on the wrong cell
_CLAMPED_SHARE = 0.01
_RULED_OUT = 4  # in log-likelihood, below the likeliest run of cells
_FINEST_SPAN = 1e-11  # of a number's size, so that neighbouring edges differ as floats
_FALSE_ALARM = 1e-6  # for one cell; a column has a few hundred
_ZERO_WIDTH = 1e-12


@dataclass(frozen=True)
class PeopleByRange(Query):
    """People between each pair of neighbouring `edges`. A person counts once, at one of their own values."""

    column: str
    edges: tuple[float, ...]

    @property
    def label(self) -> str:
        return f"range of {self.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.edges) - 1,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.histogram(partition.one_number_each(self.column), self.edges)[0]


@dataclass(frozen=True)
class _Crowd:
    """The cells of the wide grid that hold people, and the noisy count of those people."""

    low: float
    high: float
    cells: int
    people: int
    variance: float


def find_bounds(curator: Curator, field: Field, budget: Budget) -> tuple[float, float] | None:
    """Bounds that hold nearly everyone, or None if no range stands out from the noise."""
    for_wide, for_zooms = budget.split(_WIDE_SHARE, 1 - _WIDE_SHARE)
    edges = _wide_edges(field)
    wide = curator.measure(PeopleByRange(field.name, tuple(edges)), for_wide)
    span = _occupied(wide, edges)
    if span is None:
        return None
    low, high = edges[span.start], edges[span.stop]
    if field.is_whole:
        low, high = math.ceil(low), math.ceil(high)
    else:
        low, high = (0.0 if abs(edge) == _ZERO_WIDTH else edge for edge in (low, high))
    cells = span.stop - span.start
    crowd = _Crowd(low, high, cells, int(wide.values[span].sum()), cells * wide.variance)
    low, high = _zoom(curator, field, crowd, for_zooms)
    if field.is_whole:
        high -= 1  # a cell stops short of its upper edge
    declared_low, declared_high = curator.schema.limits(field.name)
    low = declared_low if math.isfinite(declared_low) else min(low, declared_high)
    return low, declared_high if math.isfinite(declared_high) else max(low, high)


def people_needed(budget: Budget) -> int:
    """About how many people must have a value for `find_bounds` to succeed, if they spread over a few cells."""
    return math.ceil(3 * Noise.bought(budget.share(_WIDE_SHARE), ONE_PERSON).exceeded(_FALSE_ALARM))


def _zoom(curator: Curator, field: Field, crowd: _Crowd, left: Budget) -> tuple[float, float]:
    """Narrow the range, grid by grid.

    Values far from zero, such as 10⁹ plus a little, take many grids. While a few cells hold everyone, a cheap glance
    tells which, and most of the budget is kept for the grid on which people spread out.
    """
    low, high, cells, margin = crowd.low, crowd.high, crowd.cells, 0.0
    may_be_constant = False
    for _ in range(_MOST_ZOOMS):
        if not left.units or high - low <= (1 if field.is_whole else _FINEST_SPAN * abs(low)):
            break
        edges = _fine_edges(max(low - margin, crowd.low), min(high + margin, crowd.high), field)
        query = PeopleByRange(field.name, tuple(edges))
        is_finest = field.is_whole and len(edges) > edges[-1] - edges[0]
        is_glance = cells <= _FEW_CELLS and not is_finest
        spend = left if is_finest else _for_a_glance(left, crowd) if is_glance else left.share(3 / 4)
        fine, left = curator.measure(query, spend), left - spend
        start, stop = _inhabited(fine, crowd)
        low, high, cells = edges[start], edges[stop], stop - start
        may_be_constant = not field.is_whole and cells <= _FEW_CELLS and fine.values.max() > 0.75 * crowd.people
        if cells > len(edges) / 4 and not is_glance:
            break  # another zoom would gain little
        if left.units and Noise.bought(left, ONE_PERSON).deviation > _USELESS_NOISE * crowd.people:
            break
        margin = (high - low) / cells / 2  # a few people may lie just over an edge
    return _roundest(low, high) if may_be_constant else low, high


def _for_a_glance(left: Budget, crowd: _Crowd) -> Budget:
    for spend in map(left.share, _GLANCE_SHARES):
        if Noise.bought(spend, ONE_PERSON).deviation <= _GLANCE_NOISE * crowd.people:
            return spend
    return left


def _roundest(low: float, high: float) -> float:
    """A number in the range that is far rounder than chance would put there, or else `low`."""
    rounded = round(high, -math.floor(math.log10(high - low)) - 3) + 0.0
    return rounded if low <= rounded <= high else low


def _wide_edges(field: Field) -> list[float]:
    if field.is_time:
        years = [1, 1000, 1500, 1800, *range(1900, 2000, 10), *range(2000, 2051, 2), 2100, 2200, 9999]
        starts = np.array([f"{year:04}" for year in years], dtype="datetime64[Y]")
        return [float(edge) for edge in starts.astype("M8[D]" if field.type == "date" else "M8[s]").astype(np.int64)]
    powers = range(0 if field.is_whole else -9, 15)
    steps = [_ZERO_WIDTH, *(float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)), MAX_MAGNITUDE]
    if field.is_whole:
        steps[1:] = [step + 0.5 if step < MAX_MAGNITUDE else step for step in steps[1:]]  # 100 joins 51 to 99
    return [-step for step in reversed(steps)] + steps


def _fine_edges(low: float, high: float, field: Field) -> list[float]:
    """Round numbers, so that bounds read well."""
    least = max((high - low) / _MOST_FINE_CELLS, 1 if field.is_whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
    if field.is_whole:
        low, high = math.floor(low), math.ceil(high)
    else:
        low, high = float(f"{low:.15g}"), float(f"{high:.15g}")
    inner = (float(f"{at * step:.15g}") for at in range(math.floor(low / step), math.ceil(high / step)))
    return [float(low), *(edge for edge in inner if low < edge < high), float(high)]


def _occupied(wide: Measurement, edges: list[float]) -> slice | None:
    """From the first to the last cell that stands out, and on through neighbours that look inhabited."""
    counts, bar = wide.values, wide.noise.exceeded(_FALSE_ALARM)
    found = np.flatnonzero(counts >= max(bar, 2))
    if not len(found):
        runs = np.convolve(counts, np.ones(3), "same")
        if runs.max() < max(bar * math.sqrt(3), 2):
            return None
        found = np.array([runs.argmax()])
    first, last = int(found[0]), int(found[-1])
    likely = counts > max(1.5 * wide.noise.deviation, 1)
    # Weak evidence never gives a column a new sign.
    while first > 0 and likely[first - 1] and edges[first] != -_ZERO_WIDTH:
        first -= 1
    while last < len(counts) - 1 and likely[last + 1]:
        last += 1
    return slice(first, last + 1)


def _inhabited(fine: Measurement, crowd: _Crowd) -> tuple[int, int]:
    """The cells to keep, with room on both sides for the tails that this much noise could hide."""
    spans = _crowded(fine, crowd), _plausible(fine, crowd.people)
    start, stop = min(span.start for span in spans), max(span.stop for span in spans)
    room = int((stop - start) * min(0.25, 0.05 + 10 * fine.noise.deviation / max(crowd.people, 1)))
    return max(start - room, 0), min(stop + room, len(fine.values))


def _crowded(fine: Measurement, crowd: _Crowd) -> slice:
    """The run of cells that best stands above a low floor, with any cell that stands out alone.

    A thin tail beside a spike shows in no cell, but its people are missed in the sum. The floor then sinks.
    """
    counts, people = fine.values, max(crowd.people, 1)
    typical = np.sum(np.square(counts.astype(float)) - fine.variance) / people  # a typical person's cell
    floor = min(0.75 * fine.noise.deviation, max(typical, people / len(counts)) / 4)
    found = np.flatnonzero(counts >= max(fine.noise.exceeded(_FALSE_ALARM), 2))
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
