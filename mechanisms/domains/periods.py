"""The last look at a time: the days of people's own first and last values."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mechanisms.data.schema import SECONDS_A_DAY, Field
from mechanisms.domains.queries import PeopleByEnds
from mechanisms.domains.wide import Crowd, bar
from mechanisms.domains.zoom import Bulk
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON

_PEOPLE_A_CELL = 2.5  # in deviations: narrower cells place a period's end more finely, until noise hides it
_FLOORS = (0.6, 1.3, 2.0)  # least, first and most, in deviations a cell: higher ones cut off a thin tail
_CELLS_BEFORE = (3, 8)
_MONTH_ODDS, _YEAR_ODDS = 2.0, 1.0  # in log-likelihood: most periods end with a month, and many with a year
_KEEPING_ODDS = 1.5  # a closer look is noisier for each day, so it must have cause to move an end
_ENDS_CROWDING = 1.5  # people of several rows have their first and last ones nearer the ends
_FIRST_LOOK_SHARE = 0.7
_MOST_CELLS, _CLOSER_CELLS = 300, 12


def period(
    curator: Curator, field: Field, crowd: Crowd, bulk: Bulk, apart: tuple[float, ...], budget: Budget
) -> tuple[float, float]:
    """From the first day with people to the end of the last. A margin would invent days on which nothing happened."""
    day = 1 if field.type == "date" else SECONDS_A_DAY
    low, high = (end / day for end in bulk.tight)
    if high - low < 4:
        return bulk.roomy
    first_look, second_look = budget.split(_FIRST_LOOK_SHARE, 1 - _FIRST_LOOK_SHARE)
    span, middle = high - low, round((low + high) / 2)
    needed = _PEOPLE_A_CELL * Noise.bought(first_look, ONE_PERSON).deviation
    zones = []
    for end, sign, limit, density in zip((low, high), (-1, 1), (crowd.low, crowd.high), bulk.densities, strict=True):
        a_day = max(density * day, 1e-9) * (_ENDS_CROWDING if curator.schema.person else 1)
        width = math.ceil(np.clip(needed / a_day, 1.5 * span / _MOST_CELLS, span / 12))
        outer = end + sign * np.clip(sign * (limit / day - end) + 2 * width, 1, span)
        zones.append(_days(middle, outer, width))
    if min(map(len, zones)) < 2 or zones[0][0] > zones[1][0]:  # at the calendar's very ends
        return bulk.roomy
    stops = [_Stop.likeliest(*each) for each in _counted(curator, field, zones, apart, first_look)]
    closer = [stop.closer_days for stop in stops]
    if closer[0][0] <= closer[1][0] and min(map(len, closer)) > 1:
        counted = _counted(curator, field, closer, apart, second_look)
        stops = [stop.refined(*each) for stop, each in zip(stops, counted, strict=True)]
    first, last = _midnights(curator, field, np.array([stop.day for stop in stops]))
    return (first, last) if first < last else bulk.roomy


@dataclass(frozen=True)
class _Stop:
    """Where people stop, among the edges `days`, which run outward."""

    days: np.ndarray
    edge: int
    floor: float
    """Half the people a day just before it. A day with fewer counts against a period that takes it in."""

    @property
    def day(self) -> int:
        return int(self.days[self.edge])

    @property
    def closer_days(self) -> np.ndarray:
        """Finer edges over the cell on each side."""
        inner, outer = self.days[max(self.edge - 1, 0)], self.days[min(self.edge + 1, len(self.days) - 1)]
        days = _days(inner, outer, math.ceil(abs(outer - inner) / _CLOSER_CELLS))
        return np.union1d(days, [self.day])[:: 1 if outer > inner else -1]

    @classmethod
    def likeliest(cls, days: np.ndarray, counts: np.ndarray, noise: Noise) -> "_Stop":
        widths = np.abs(np.diff(days))
        a_deviation = noise.deviation / np.quantile(widths, 0.75)
        floor = _FLOORS[1] * a_deviation
        for _ in range(2):  # the first edge tells how many people a day there are before it
            likelihood = _likelihood(days, counts, floor, noise)
            # People's ends may all lie near the period's, so empty cells further in are no evidence.
            edge = _best(likelihood - np.minimum.accumulate(likelihood) + _calendar_odds(days), counts, noise)
            inner = (slice(max(0, edge - cells), max(edge, 1)) for cells in _CELLS_BEFORE)
            density = max(counts[cells].sum() / widths[cells].sum() for cells in inner)
            floor = float(np.clip(density / 2, _FLOORS[0] * a_deviation, _FLOORS[2] * a_deviation))
        return cls(days, edge, floor)

    def refined(self, days: np.ndarray, counts: np.ndarray, noise: Noise) -> "_Stop":
        widths = np.abs(np.diff(days))
        floor = min(max(self.floor, counts.sum() / widths.sum() / 2), _FLOORS[2] * noise.deviation / widths.max())
        odds = _calendar_odds(days) + _KEEPING_ODDS * (days == self.day)
        return _Stop(days, _best(_likelihood(days, counts, floor, noise) + odds, counts, noise), floor)


def _counted(
    curator: Curator, field: Field, zones: list[np.ndarray], apart: tuple[float, ...], budget: Budget
) -> list[tuple[np.ndarray, np.ndarray, Noise]]:
    """For the days at the start and those at the end: the days, the people between them, and the noise."""
    below, above = _midnights(curator, field, zones[0][::-1]), _midnights(curator, field, zones[1])
    seen = curator.measure(PeopleByEnds(field.name, below, above, apart), budget)
    lower, upper = np.split(seen.values, [len(below) - 1])
    return [(zones[0], lower[::-1], seen.noise), (zones[1], upper, seen.noise)]


def _days(inner: float, outer: float, width: int) -> np.ndarray:
    """Edges about `width` days apart, with the start of each month, or of each year where they are wide."""
    first, last = sorted((inner, outer))
    first, last = max(math.floor(first), -719_160), min(math.ceil(last), 2_932_895)  # within the years 1 to 9999
    unit = "M8[M]" if width <= 31 else "M8[Y]"
    ends = np.array([first, last], "M8[D]").astype(unit)
    starts = np.arange(ends[0], ends[1] + 1).astype("M8[D]").astype(np.int64)
    marks = np.unique(np.r_[first, starts[starts > first], last])
    parts = np.maximum(np.rint(np.diff(marks) / width), 1).astype(int)
    between = (np.linspace(start, stop, count + 1) for start, stop, count in zip(marks, marks[1:], parts, strict=False))
    return np.unique(np.concatenate([marks, *between]).round().astype(np.int64))[:: 1 if outer > inner else -1]


def _midnights(curator: Curator, field: Field, days: np.ndarray) -> tuple[float, ...]:
    if field.type == "date":
        return tuple(map(float, days))
    starts = (datetime.fromisoformat(str(day)) for day in days.astype("M8[D]"))
    return tuple(start.replace(tzinfo=curator.schema.zone).timestamp() for start in starts)


def _likelihood(days: np.ndarray, counts: np.ndarray, floor: float, noise: Noise) -> np.ndarray:
    """Its log for each edge, were there twice `floor` people a day before it, and none after."""
    floors = floor * np.abs(np.diff(days))
    return np.r_[0, np.cumsum(2 * floors * (counts - floors) / noise.variance)]


def _calendar_odds(days: np.ndarray) -> np.ndarray:
    dates = days.astype("M8[D]")
    return _MONTH_ODDS * (dates.astype("M8[M]") == dates) + _YEAR_ODDS * (dates.astype("M8[Y]") == dates)


def _best(scores: np.ndarray, counts: np.ndarray, noise: Noise) -> int:
    """Past every cell that stands out."""
    certain = int(np.flatnonzero(counts >= bar(noise)).max(initial=-1)) + 1
    return certain + int(scores[certain:].round(9).argmax())
