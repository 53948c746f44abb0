"""Finding the range of a number or time column with DP: a wide fixed grid, then finer ones inside what it found."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import MAX_MAGNITUDE, Field, Schema
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurement
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query, Sensitivity

_WIDE_SHARE, _FINE_SHARES = 0.55, (0.3, 0.15)
_FINE_CELLS = 50
_FALSE_ALARM = 1e-6  # for one cell; a column has a few hundred
_ONE_PERSON = Sensitivity(l1=1, l2=1)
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
        return _ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.histogram(partition.one_number_each(self.column), self.edges)[0]


def find_bounds(curator: Curator, field: Field, budget: Budget) -> tuple[float, float] | None:
    """Bounds that hold nearly everyone, or None if no range stands out from the noise."""
    for_wide, *for_zooms = budget.split(_WIDE_SHARE, *_FINE_SHARES)
    edges = _wide_edges(field)
    wide = curator.measure(PeopleByRange(field.name, tuple(edges)), for_wide)
    span = _occupied(wide, edges)
    if span is None:
        return None
    low, high = (0.0 if abs(edge) == _ZERO_WIDTH else edge for edge in (edges[span.start], edges[span.stop]))
    people = wide.values[span].sum()
    for for_fine in for_zooms if low < high else ():
        edges = _fine_edges(low, high, field)
        fine = curator.measure(PeopleByRange(field.name, tuple(edges)), for_fine)
        span = _crowded(fine, people)
        low, high = edges[span.start], edges[span.stop]
        if span.stop - span.start > len(edges) / 4 or len(edges) <= _FINE_CELLS:
            break  # another zoom would gain little
    if field.is_whole:
        low, high = math.ceil(low), max(math.ceil(low), math.floor(high))
    declared_low, declared_high = curator.schema.limits(field.name)
    low = declared_low if math.isfinite(declared_low) else min(low, declared_high)
    return low, declared_high if math.isfinite(declared_high) else max(low, high)


def people_needed(budget: Budget) -> int:
    """About how many people must have a value for `find_bounds` to succeed, if they spread over a few cells."""
    return math.ceil(3 * Noise.bought(budget.share(_WIDE_SHARE), _ONE_PERSON).exceeded(_FALSE_ALARM))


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
    if field.is_whole:
        low, high = math.ceil(low), math.floor(high)
        return [float(edge) for edge in np.unique(np.r_[np.linspace(low, high, _FINE_CELLS + 1).round(), high + 0.5])]
    return [float(f"{edge:.14g}") for edge in np.linspace(low, high, _FINE_CELLS + 1)]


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


def _crowded(fine: Measurement, people: int) -> slice:
    """The run of cells that best stands above a low floor, with any cell that stands out alone."""
    counts = fine.values
    typical = np.sum(np.square(counts.astype(float)) - fine.variance) / max(people, 1)  # a typical person's cell
    floor = min(0.75 * fine.noise.deviation, max(typical, people / len(counts)) / 4)
    running = np.r_[0, np.cumsum(counts - floor)]
    stop = max(1, int(np.argmax(running - np.minimum.accumulate(running))))
    start = int(np.argmin(running[:stop]))
    found = np.flatnonzero(counts >= max(fine.noise.exceeded(_FALSE_ALARM), 2))
    return slice(int(found.min(initial=start)), int(found.max(initial=stop - 1)) + 1)
