"""Single values that lie far from the rest, such as 9999-12-31 or -9999."""

import math

import numpy as np

from mechanisms.listing.domains.queries import PeopleByRange
from mechanisms.listing.domains.wide import bar, on_the_line
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import SECONDS_A_DAY

MOST_LOOKS = 4  # more can single out a value in a wider cell, and each look is noisier
_CELLS_A_LOOK = 1_024  # more need fewer looks, and give noise more cells to stand out in
_FAR = 2  # a code lies so many times the others' range away from them
_FAR_FOR_ZERO = 10  # zero is more often an amount than a code
_USUAL_DAYS = "0001-01-01 1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1970-01-01 2099-12-31 9999-12-31"


def usual_codes(field: Field) -> tuple[float, ...]:
    """Values that get a cell of their own in the first look, which costs nothing more."""
    if field.has_period:
        days = on_the_line(field, _USUAL_DAYS.split())
        return tuple(sorted({*days, days[-1] + (SECONDS_A_DAY - 1) * (field.type == "datetime")}))
    sizes = [10**digits - below for digits in range(2, 11) for below in (1, 2, 3)]
    sizes += [digit * (10**digits // 9) for digits in range(3, 7) for digit in (7, 8)]
    return tuple(sorted({0.0, *map(float, sizes), *(-float(size) for size in sizes)}))


def is_far(value: float, low: float, high: float) -> bool:
    """A negative number below amounts that start at zero is far too, however widely those range."""
    gap = max(low - value, value - high)
    return high > low and (gap > (_FAR if value else _FAR_FOR_ZERO) * (high - low) or value < -90 < 0 <= low)


def islands(counts: np.ndarray, edges: list[float], noise: Noise) -> list[int]:
    """The first and the last cell that stand out, if they lie far from all the others that do."""
    found = np.flatnonzero(counts >= bar(noise)).tolist()
    if len(found) < 2:
        return []
    first = is_far(edges[found[0] + 1], edges[found[1]], edges[found[-1] + 1])
    last = is_far(edges[found[-1]], edges[found[0]], edges[found[-2] + 1])
    return found[:1] * first + found[-1:] * last


def pinpoint(curator: Curator, field: Field, low: float, high: float, people: float, each: Budget) -> float | None:
    """The one value in a range that most of its `people` have, found by ever closer looks."""
    per_mark = 1 if field.is_whole else 100
    start, stop = math.ceil(low * per_mark), math.ceil(high * per_mark)
    for _ in range(MOST_LOOKS):
        if stop - start <= 1:
            break
        marks = [*range(start, stop, math.ceil((stop - start) / _CELLS_A_LOOK)), stop]
        seen = curator.measure(PeopleByRange(field.name, tuple((mark - 0.5) / per_mark for mark in marks)), each)
        top = int(seen.values.argmax())
        if seen.values[top] < max(0.7 * people - 2 * seen.noise.deviation, seen.noise.exceeded(1e-5)):
            return None
        start, stop = marks[top], marks[top + 1]
    return start / per_mark if stop - start == 1 else None
