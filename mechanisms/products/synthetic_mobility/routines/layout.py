"""What to ask, how finely, and on which share of the budget. It follows from public facts and noisy counts alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import Box, period_days
from mechanisms.geo.trips import SHORTEST_METRES
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.shared.layouts import Answers
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES
from mechanisms.products.synthetic_mobility.routines import queries
from mechanisms.products.synthetic_mobility.routines.areas import nested_areas, tiers_of
from mechanisms.products.synthetic_mobility.routines.density import Density
from mechanisms.products.synthetic_mobility.routines.diary import LONG_GAP, MOST_A_DAY, records_a_row
from mechanisms.products.synthetic_mobility.routines.histograms import typical_people, whole_cuts
from mechanisms.products.synthetic_mobility.routines.weighing import Weighing
from mechanisms.schema.model import Schema

# Each question's share of the budget with few people, and with many. The map needs most until it can spare some.
_SHARES = {
    "days": (0.02, 0.012),
    "records": (0.02, 0.012),
    "map": (0.7, 0.28),
    "roles": (0.025, 0.26),
    "hours": (0.14, 0.075),
    "rhythm": (0.015, 0.04),
    "daily_counts": (0.015, 0.015),
    "pauses": (0.02, 0.02),
    "moves": (0.06, 0.03),
    "new_places": (0.015, 0.01),
    "commutes": (0.015, 0.02),
    "flows": (0, 0.15),
    "tides": (0, 0.05),
    "home_to_work": (0, 0.08),
}
_FEW, _SOME, _MANY = 50, 150, 500  # clarities
_LEAST_SHARE = 0.01
_MOST_AREAS = 160  # more give finer flows, and the noise to draw grows with their square
_GAP_CUTS = (6, LONG_GAP), (2, 4, 12, LONG_GAP, 96), (1, 2, 3, 4, 6, 9, 12, 18, 24, LONG_GAP, 60, 96, 132)
_MOVE_GAP_CUTS = (LONG_GAP,), (4, LONG_GAP), (2, 4, 12, LONG_GAP)
_DAILY_CUTS = (2, 3, 5, 9, 17, 33, 65), (2, 3, 4, 5, 7, 11, 17, 33, 65), (2, 3, 4, 5, 6, 7, 9, 13, 19, 29, 45, 69)
_TIDE_CUTS = (11, 16)  # hours
_TIDE_FAINTNESS = 25  # of the differences between parts of the day, beside all trips; more gives fewer areas
_NEW_PLACE_CUTS = (), (8,), (2, 4, 8, 16, 32, 64)


def clarity_of(people: float, budget: Budget) -> float:
    """People over the noise of a small question, which means about the same in either currency."""
    return max(people, 1) / Noise.bought(budget.share(0.05), ONE_PERSON).deviation


@dataclass(frozen=True)
class Split:
    shares: Mapping[str, float]

    @classmethod
    def for_clarity(cls, clarity: float) -> Self:
        shares = {name: round(_between(clarity, *ends), 3) for name, ends in _SHARES.items()}
        return cls({name: share for name, share in shares.items() if share >= _LEAST_SHARE})

    def of(self, budget: Budget) -> dict[str, Budget]:
        return dict(zip(self.shares, budget.split(*self.shares.values()), strict=True))


@dataclass(frozen=True)
class Census:
    """How busy people are, which sets how much each counts for in all later questions."""

    days: queries.DaysSeen
    records: queries.RecordsMade
    period: int

    @classmethod
    def laid_out(cls, schema: Schema, clarity: float) -> Self:
        period, ratio = len(period_days(schema)), _between(clarity, 2, 1.2)
        days, records = whole_cuts(period, ratio), whole_cuts(period * MOST_A_DAY, max(ratio, 1.4))
        return cls(queries.DaysSeen(days), queries.RecordsMade(records), period)

    def days_seen(self, answers: Answers) -> np.ndarray:
        return typical_people(answers[self.days], self.days.cuts, self.period)

    def records_made(self, answers: Answers) -> np.ndarray:
        return typical_people(answers[self.records], self.records.cuts, self.period * MOST_A_DAY)

    def weighing(self, answers: Answers, people: float, budget: Budget) -> Weighing:
        records = self.records_made(answers)
        return Weighing.chosen(people, self.days_seen(answers), records, clarity_of(people, budget), budget.currency)


@dataclass(frozen=True)
class Questions:
    """Those that the split gives no budget are not asked."""

    levels: list[np.ndarray]
    """The area of each zone of `roles`, at ever finer levels."""
    roles: queries.RolesByArea
    hours: queries.HoursByArea
    rhythm: queries.Rhythm
    daily_counts: queries.DailyCounts
    pauses: queries.Pauses
    moves: queries.Moves
    new_places: queries.NewPlaces
    commutes: queries.Commutes
    flows: queries.Flows | None
    tides: queries.Flows | None
    """Between fewer areas, by the part of the day."""
    home_to_work: queries.HomeToWork | None

    @classmethod
    def laid_out(
        cls, schema: Schema, density: Density, weighing: Weighing, budgets: Mapping[str, Budget], clarity: float
    ) -> Self:
        box, row, sites = Box.of(schema), records_a_row(schema), tuple(density.sites.tolist())
        deviation = {name: Noise.bought(budget, ONE_PERSON).deviation for name, budget in budgets.items()}
        detail = int(np.searchsorted([_SOME, _MANY], clarity))
        levels = nested_areas(density.sites, density.shares * weighing.total(0.6), deviation["roles"])
        tiers = tiers_of(density.sites, density.shares, int(np.clip(math.sqrt(clarity) / 8, 1, 6)))
        bands = int(np.clip(math.sqrt(clarity), 5, 24))
        busier = np.searchsorted(np.cumsum(weighing.days) / weighing.days.sum(), [0.5] if detail else [])
        flows = tides = home_to_work = None
        if "flows" in budgets:
            flows = queries.Flows(
                _areas(density, weighing.total(0.5) / deviation["flows"]), **weighing.of_records(0.5, 0.3)
            )
        if "tides" in budgets:
            areas = _areas(density, weighing.total(0.5) / deviation["tides"] / _TIDE_FAINTNESS)
            tides = queries.Flows(areas, _TIDE_CUTS, **weighing.of_records(0.5, 0.3))
        if "home_to_work" in budgets:
            home_to_work = queries.HomeToWork(_areas(density, weighing.people / 2 / deviation["home_to_work"]))
        return cls(
            levels,
            queries.RolesByArea(sites, tuple(levels[-1].tolist()), **weighing.of_records(0.6)),
            queries.HoursByArea(sites, tuple(tiers.tolist()), (1, 2, 4)[detail], **weighing.of_records(0.35)),
            queries.Rhythm(**weighing.of_records(0.3)),
            queries.DailyCounts(
                tuple(np.unique(weighing.days[busier]).astype(float).tolist()),
                tuple(row * cut for cut in _DAILY_CUTS[detail] if row * cut < MOST_A_DAY),
                **weighing.of_days(0.8),
            ),
            queries.Pauses(2 if detail or row == 2 else 1, _GAP_CUTS[detail], **weighing.of_records(0.55, 0.5)),
            queries.Moves(
                _MOVE_GAP_CUTS[detail], tuple(move_edges(box, bands)[1:-1].tolist()), **weighing.of_records(0.5, 0.35)
            ),
            queries.NewPlaces(_NEW_PLACE_CUTS[detail], **weighing.of_records(1)),
            queries.Commutes(_commute_cuts(box, bands)),
            flows,
            tides,
            home_to_work,
        )


def move_edges(box: Box, bands: int) -> np.ndarray:
    """Metres, evenly spaced in ratio. The last band also takes all longer moves."""
    return np.geomspace(SHORTEST_METRES, np.clip(math.hypot(*box.sides()) * 0.7, 1_000, 500_000), bands + 1).round()


def _commute_cuts(box: Box, bands: int) -> queries.Cuts:
    longest = float(np.clip(math.hypot(*box.miles) / 2, 2 * PLACE_MILES, 100))
    return tuple(np.geomspace(PLACE_MILES, longest, bands - 1).round(3).tolist())


def _areas(density: Density, clarity: float) -> tuple[int, ...]:
    """Zones between which so many deviations' worth of people can show their flows."""
    most = 1 / np.clip(1.5 * math.sqrt(clarity), 2, _MOST_AREAS)
    while len(areas := zones.grouped(density.sites, density.shares, most)) > _MOST_AREAS:
        most *= 1.25
    return tuple(areas.tolist())


def _between(clarity: float, few: float, many: float) -> float:
    return float(np.interp(math.log(clarity), np.log([_FEW, _MANY]), [few, many]))
