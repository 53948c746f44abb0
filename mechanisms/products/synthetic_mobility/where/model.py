"""The six released distributions, and the people drawn from them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mechanisms.geo.frame import HOURS, SECONDS_AN_HOUR, Box
from mechanisms.geo.grid import Grid
from mechanisms.products.shared.sampling import spread, spread_within
from mechanisms.products.synthetic_mobility.model import MobilityModel, Records
from mechanisms.products.synthetic_mobility.where.queries import MAX_RECORDS_AN_HOUR
from mechanisms.schema.number_line import SECONDS_A_DAY

COMMUTE_BANDS = 6  # more follow a cell's commutes closer, with fewer people in each
_BEARINGS = 32  # more find the workplaces on a ring better, at one pass each
_TINY = 1e-12


def commute_miles(median: float, quantiles: np.ndarray) -> np.ndarray:
    """The exponential distribution with this median. The bands are its equal parts."""
    return np.asarray(-np.log1p(-quantiles) * median / math.log(2))


@dataclass(frozen=True)
class WhereModel(MobilityModel):
    base: Grid
    homes: np.ndarray
    workplaces: np.ndarray
    commute_grid: Grid
    median_commute: float
    commute_cells: np.ndarray
    """The sorted cells of `commute_grid` that have commutes of their own."""
    commute_bands: np.ndarray
    """A row for each of those cells, and a last one for all others. Band 0 is for no workplace."""
    activity_edges: np.ndarray
    activity: np.ndarray
    """By band of the mean, then of the deviation, of records a day."""
    class_sizes: np.ndarray
    class_hours: np.ndarray
    groups: Grid
    hourly: np.ndarray
    """For each hour, the share in each group of base cells."""

    @property
    def records_a_day(self) -> float:
        return float(self.activity.sum(axis=1) @ self.activity_edges[1:])

    def commutes(self, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        homes = self._homes(people, rng)
        bands = 1 + spread_within(self._commute_rows(homes), self.commute_bands[:, 1:] + _TINY, rng)
        return self._on_spots(homes), self._on_spots(self._workplaces(homes, bands, rng))

    def records(self, people: int, days: range, most_a_day: int, rng: np.random.Generator) -> Records:
        homes = self._homes(people, rng)
        works = self._workplaces(homes, spread_within(self._commute_rows(homes), self.commute_bands, rng), rng)
        counts = np.minimum(self._daily_counts(people, len(days), rng), min(most_a_day, HOURS * MAX_RECORDS_AN_HOUR))
        sizes, hours = counts.sum(axis=1), np.arange(HOURS)
        person, hour = (
            np.repeat(np.arange(people), sizes),
            spread_within(np.repeat(spread(self.class_sizes, people, rng), sizes), self.class_hours, rng),
        )
        seconds = np.repeat(np.arange(counts.size) * SECONDS_A_DAY, counts.ravel())  # with people's days end to end
        seconds += hour * SECONDS_AN_HOUR + rng.integers(SECONDS_AN_HOUR, size=len(person))
        seconds.sort()
        at_home, at_work = (self.hourly[hours, self.groups.cell(*each.T)[:, None]] + _TINY for each in (homes, works))
        hour = seconds // SECONDS_AN_HOUR % HOURS
        is_at_work = rng.random(len(person)) >= (at_home / (at_home + at_work)).take(person * HOURS + hour)
        places = np.stack([self._on_spots(homes), self._on_spots(works)], axis=1).reshape(-1, 2)
        local = seconds + (days.start - person * len(days)) * SECONDS_A_DAY
        return Records(person, local, places.take(2 * person + is_at_work, axis=0))

    def hourly_density(self) -> tuple[np.ndarray, np.ndarray]:
        cells = np.arange(self.groups.size)
        return np.c_[self.groups.point(cells, 0), self.groups.point(cells, 1)], self.hourly

    def _on_spots(self, points: np.ndarray) -> np.ndarray:
        sides = Box.of(self.schema).sides()
        return self.spots[KDTree(self.spots * sides).query(points * sides)[1]] if len(self.spots) else points

    def _homes(self, people: int, rng: np.random.Generator) -> np.ndarray:
        return self.base.point(spread(self.homes, people, rng), rng.random((people, 2)))

    def _commute_rows(self, homes: np.ndarray) -> np.ndarray:
        cells = self.commute_grid.cell(*homes.T)
        return np.where(np.isin(cells, self.commute_cells), np.searchsorted(self.commute_cells, cells), -1)

    def _workplaces(self, homes: np.ndarray, bands: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A point on the circle at each commute's distance, in proportion to the workplaces there.

        Someone whose circle misses the box works at home.
        """
        people = len(homes)
        miles = commute_miles(self.median_commute, (bands - 1 + rng.random(people)) / COMMUTE_BANDS) * (bands > 0)
        radii, first = miles[:, None] / Box.of(self.schema).miles, rng.random(people)
        chosen, seen = homes.copy(), np.zeros(people)
        for bearing in range(_BEARINGS):
            angle = 2 * np.pi * (first + bearing) / _BEARINGS
            points = homes + radii * np.c_[np.cos(angle), np.sin(angle)]
            weights = (self.workplaces[self.base.cell(*points.T)] + _TINY) * ((points >= 0) & (points < 1)).all(axis=1)
            seen += weights
            np.copyto(chosen, points, where=(rng.random(people) * seen < weights)[:, None])
        return chosen

    def _daily_counts(self, people: int, days: int, rng: np.random.Generator) -> np.ndarray:
        """Gamma draws, since a normal one cut off at zero would raise the mean of people with few records."""
        bands = np.array(np.unravel_index(spread(self.activity.ravel(), people, rng), self.activity.shape))
        edges = np.log(self.activity_edges)
        mean, deviation = np.exp(rng.uniform(edges[bands], edges[bands + 1]))[:, :, None]
        counts = rng.gamma((mean / deviation) ** 2, deviation**2 / mean, (people, days))
        return np.asarray(counts + rng.random(counts.shape)).astype(np.int64)
