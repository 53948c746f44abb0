"""The first look at a column, on a fixed grid over all that it could hold."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.noise import Noise
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import MAX_MAGNITUDE

FALSE_ALARM = 1e-6  # for one cell; a column has a few hundred
ZERO_WIDTH = 1e-12  # narrower tells smaller numbers from zero, and adds cells for noise to stand out in
RUNS = (3, 6, 12, 24)  # a thin spread over so many cells may stand out where no cell does
_DEGREES_A_CELL = 2  # wider cells suit a country, and narrower ones a town
_CLIFF = 12  # in deviations: beside a cell this full, a tail would be plain to see


@dataclass(frozen=True)
class Crowd:
    """The cells of the wide grid that hold people, and the noisy count of those people."""

    low: float
    high: float
    cells: int
    people: int
    variance: float


def widest_degrees(schema: Schema, field: Field) -> int | None:
    """90 or 180 for the axes of location data."""
    roles = schema.mobility
    return {roles.latitude: 90, roles.longitude: 180}.get(field.name) if roles else None


def on_the_line(field: Field, days: list[str]) -> list[float]:
    """The place of each ISO day's start, or of its month."""
    unit = {"date": "M8[D]", "datetime": "M8[s]", "yearmonth": "M8[M]"}[field.type]
    return [float(place) for place in np.array(days, "M8[D]").astype(unit).astype(np.int64)]


def wide_edges(schema: Schema, field: Field) -> list[float]:
    if widest := widest_degrees(schema, field):
        return list(map(float, range(-widest, widest + 1, _DEGREES_A_CELL)))
    if field.has_period:
        years = [1, 1000, 1500, 1800, *range(1900, 2000, 10), *range(2000, 2051, 2), 2100, 2200, 9999]
        return on_the_line(field, [*(f"{year:04}-01-01" for year in years), "10000-01-01"])
    powers = range(0 if field.is_whole else -9, 15)
    steps = [ZERO_WIDTH, *(float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)), MAX_MAGNITUDE]
    if field.is_whole:
        steps[1:] = [step + 0.5 if step < MAX_MAGNITUDE else step for step in steps[1:]]  # 100 joins 51 to 99
    return [-step for step in reversed(steps)] + steps


def cut_where_empty(counts: np.ndarray, edges: list[float], noise: Noise) -> tuple[np.ndarray, list[float]]:
    """Cells round the globe, begun anew in the middle of the longest stretch in which nobody stands out."""
    found = np.flatnonzero(counts >= bar(noise))
    found = found if len(found) else np.array([counts.argmax()])
    gaps = np.diff(found, append=found[0] + len(counts))
    start = int(found[gaps.argmax()] + (gaps.max() + 1) // 2) % len(counts)
    turn = start * _DEGREES_A_CELL
    return np.roll(counts, -start), [edge + turn - 360 * (turn > 180) for edge in edges]


def bar(noise: Noise) -> float:
    return max(noise.exceeded(FALSE_ALARM), 2)


def crowding(counts: np.ndarray) -> int:
    """How many people in three neighbouring cells would stand out as these do. It is at most their number."""
    best = max(np.convolve(counts, np.ones(width)).max() / math.sqrt(width) for width in (1, *RUNS))
    return int(min(best * math.sqrt(RUNS[0]), counts.sum()))


def crowd_in(counts: np.ndarray, edges: list[float], noise: Noise, field: Field) -> Crowd | None:
    """From the first to the last cell that stands out, and on through neighbours that look inhabited."""
    found = np.flatnonzero(counts >= bar(noise))
    for width in RUNS:
        runs = np.convolve(counts, np.ones(width), "valid")
        if not len(found) and runs.max() >= bar(noise) * math.sqrt(width):
            found = runs.argmax() + np.array([0, width - 1])
    if not len(found):
        return None
    first, last = int(found[0]), int(found[-1])
    # Weak evidence never gives a column a new sign.
    while first > 0 and abs(edges[first]) != ZERO_WIDTH and goes_on(counts[first], counts[first - 1], noise):
        first -= 1
    while last < len(counts) - 1 and goes_on(counts[last], counts[last + 1], noise):
        last += 1
    low, high = (0.0 if abs(edge) == ZERO_WIDTH else edge for edge in (edges[first], edges[last + 1]))
    if field.is_whole:
        low, high = math.ceil(edges[first]), math.ceil(edges[last + 1])
    cells = last + 1 - first
    return Crowd(low, high, cells, int(counts[first : last + 1].sum()), cells * noise.variance)


def goes_on(inner: float, outer: float, noise: Noise) -> bool:
    """Whether a tail seems to reach from one cell into the next."""
    return outer > max((3 if inner > _CLIFF * noise.deviation else 1.25) * noise.deviation, 1)
