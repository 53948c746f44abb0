"""The last look at a time: the days of people's own first and last values."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mechanisms.listing.domains.queries import PeopleByEnds
from mechanisms.listing.domains.wide import Crowd, bar
from mechanisms.listing.domains.zoom import Bulk
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import SECONDS_A_DAY

_PEOPLE_A_CELL = 2.5  # in deviations: narrower cells place a period's end more finely, until noise hides it
_HIGHEST_FLOOR = 2.0  # in deviations a cell: a higher one would cut off a thin tail
_CELLS_BEFORE = (2, 6)  # a short run shows a sudden end, and a long one a faint level
_MONTH_ODDS, _YEAR_ODDS = 3.0, 1.0  # in log-likelihood: most periods end with a month, and many with a year
_STRAYING = 0.08  # in spans: how far from the crowd's own end a period's is expected to be
_KEEPING_ODDS = 1.5  # a closer look is noisier for each day, so it must have cause to move an end
_SURE = 0.7  # of keeping everyone. Days that are cut off pile up at the end, while empty days do little harm.
_FADED = 0.7  # an even spread is at 1, and a bell curve that noise has cut short at 0.6
_LEVEL = 0.9  # of the density further in: lower takes more fading tails for sudden ends
_CLIFF = 8  # in deviations: a last cell this full is no fading tail
_TAIL_ROOM = 0.2  # in spans, for a tail that fades as birth dates do
_FIRST_LOOK_SHARE = 0.7  # more finds the ends' cells more surely, and leaves less to find their days
_MOST_CELLS, _FEWEST_CELLS, _CLOSER_CELLS = 300, 8, 12  # more place an end more finely, with fewer people in each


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
    densities, zones = [density * day for density in bulk.densities], []
    for end, sign, limit, density in zip((low, high), (-1, 1), (crowd.low, crowd.high), densities, strict=True):
        width = math.ceil(np.clip(needed / max(density, 1e-9), 1.5 * span / _MOST_CELLS, span / _FEWEST_CELLS))
        outer = end + sign * np.clip(sign * (limit / day - end) + 2 * width, 2 * _TAIL_ROOM * span, span)
        zones.append(_days(middle, outer, width))
    if min(map(len, zones)) < 2 or zones[0][0] > zones[1][0]:  # at the calendar's very ends
        return bulk.roomy
    counted = _counted(curator, field, zones, apart, first_look)
    looks = zip(counted, (low, high), densities, bulk.fades(_FADED), strict=True)
    stops = [_Stop.likeliest(*seen, end, span, density, fades) for seen, end, density, fades in looks]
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
    """Half the people a day just before it. A day with fewer counts against taking it in. 0 in a tail."""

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
    def likeliest(
        cls, days: np.ndarray, counts: np.ndarray, noise: Noise, end: float, span: float, density: float, fades: bool
    ) -> "_Stop":
        """The crowd ends at `end` with so many people a day, and people's own ends are at least as dense there."""
        widths, prior = np.abs(np.diff(days)), _calendar_odds(days) - np.abs(days - end) / (_STRAYING * span)
        edge = _past_the_certain(counts, noise)
        for _ in range(2):  # each edge tells how many people a day there are before it
            for inner in (slice(max(0, edge - cells), max(edge, 1)) for cells in _CELLS_BEFORE):
                surely = counts[inner].sum() - 2 * noise.deviation * math.sqrt(len(counts[inner]))
                density = max(density, surely / widths[inner].sum())
            floor = min(density / 2, _HIGHEST_FLOOR * noise.deviation / np.quantile(widths, 0.75))
            likelihood = _likelihood(days, counts, floor, noise)
            # People's ends may all lie near the period's, so empty cells further in are no evidence.
            edge = _chosen(likelihood - np.minimum.accumulate(likelihood) + prior, counts, noise)
        if fades and not _is_a_cliff(counts[:edge], widths[:edge], noise):
            edge = max(edge, int(np.abs(days - end).argmin()))
            further = np.abs(days[edge:] - days[edge]) < _TAIL_ROOM * span
            return cls(days, min(edge + int(further.sum()), len(days) - 1), 0)
        return cls(days, edge, floor)

    def refined(self, days: np.ndarray, counts: np.ndarray, noise: Noise) -> "_Stop":
        if not self.floor:
            return self
        widths = np.abs(np.diff(days))
        floor = max(self.floor, (counts.sum() - 2 * noise.deviation * math.sqrt(len(counts))) / widths.sum() / 2)
        floor = min(floor, _HIGHEST_FLOOR * noise.deviation / widths.max())
        prior = _calendar_odds(days) + (_KEEPING_ODDS + math.log(len(days))) * (days == self.day)
        return _Stop(days, _chosen(_likelihood(days, counts, floor, noise) + prior, counts, noise), floor)


def _is_a_cliff(counts: np.ndarray, widths: np.ndarray, noise: Noise) -> bool:
    """Whether the last of these cells are very full, or clearly as dense as those further in."""
    last, further_in = slice(-_CELLS_BEFORE[1], None), slice(-_CELLS_BEFORE[1])
    if counts[-_CELLS_BEFORE[0] :].max(initial=0) >= _CLIFF * noise.deviation:
        return True
    if len(counts) < 2 * _CELLS_BEFORE[1] or counts[last].sum() < 4 * noise.deviation * math.sqrt(_CELLS_BEFORE[1]):
        return False
    return bool(counts[last].sum() / widths[last].sum() > _LEVEL * counts[further_in].sum() / widths[further_in].sum())


def _counted(
    curator: Curator, field: Field, zones: list[np.ndarray], apart: tuple[float, ...], budget: Budget
) -> list[tuple[np.ndarray, np.ndarray, Noise]]:
    """For the days at the start and those at the end: the days, the people between them, and the noise."""
    below, above = _midnights(curator, field, zones[0][::-1]), _midnights(curator, field, zones[1])
    seen = curator.measure(PeopleByEnds(field.name, below, above, apart), budget)
    lower, upper = np.split(seen.values, [len(below) - 1])
    return [(zones[0], lower[::-1], seen.noise), (zones[1], upper, seen.noise)]


def _days(inner: float, outer: float, width: int) -> np.ndarray:
    """Edges about `width` days apart, at the starts of months, or of years where they are wide."""
    first, last = sorted((inner, outer))
    first, last = max(math.floor(first), -719_160), min(math.ceil(last), 2_932_895)  # within the years 1 to 9999
    unit, step = ("M8[M]", max(1, width // 30)) if width < 120 else ("M8[Y]", max(1, width // 365))
    ends = np.array([first, last], "M8[D]").astype(unit)
    starts = np.arange(ends[0], ends[1] + 1, step).astype("M8[D]").astype(np.int64)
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


def _chosen(log_odds: np.ndarray, counts: np.ndarray, noise: Noise) -> int:
    """The first edge that is likely enough to keep everyone."""
    certain = _past_the_certain(counts, noise)
    odds = np.exp(log_odds[certain:] - log_odds[certain:].max())
    return certain + int(np.searchsorted((np.cumsum(odds) / odds.sum()).round(9), _SURE))


def _past_the_certain(counts: np.ndarray, noise: Noise) -> int:
    """The edge after the last cell that stands out."""
    return int(np.flatnonzero(counts >= bar(noise)).max(initial=-1)) + 1
