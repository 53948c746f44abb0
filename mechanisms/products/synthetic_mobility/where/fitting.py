"""Spends the budget in three passes over the records, and repairs each noisy answer into a distribution."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.errors import InputError
from mechanisms.geo.frame import HOURS, Box
from mechanisms.geo.grid import Grid
from mechanisms.geo.traces import WEIGHT
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON, Query
from mechanisms.products.shared.layouts import Answers, precision
from mechanisms.products.shared.noisy_counts import lowered_to
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES
from mechanisms.products.synthetic_mobility.model import Survey
from mechanisms.products.synthetic_mobility.spots import spots_on
from mechanisms.products.synthetic_mobility.where import queries
from mechanisms.products.synthetic_mobility.where.model import COMMUTE_BANDS, WhereModel, commute_miles
from mechanisms.schema.model import Schema

MAX_COMMUTE_CELLS = 50_000  # each has its own noisy counts, which take time to draw
_SPLIT = {"count": 2, "median": 6, "homes": 22, "work": 16, "commutes": 10, "activity": 8, "classes": 12, "hourly": 24}
_ROUNDS = (1, 1, 2)  # the last round's classes are the ones released, so it gets most
_COARSENESS = 2  # see `Answers.are_outgrown_by`; at 0.5, a rise of half left 1.3 times the error of a fresh order
_RESTART = 2  # times all that was spent; lower gives up the earlier classes for noisier ones
_FINEST_DEGREES = 0.001
_DEVIATIONS_A_CELL = 4  # with fewer, the noise that repair leaves in empty cells outweighs the finer map
_MAX_BASE_CELLS, _MAX_GROUPS = 256**2, 64**2  # more give a finer map, and more noise to draw
_MEDIAN_BANDS, _LONGEST_COMMUTE_MILES = 12, 100  # more bands place the median finer, with fewer people in each
_FEWEST_A_DAY, _USUAL_A_DAY, _MOST_A_DAY = 1 / 8, 2, 256
_FALSE_ALARM = 0.02  # higher keeps more thin cells, and more that are noise alone
_LEAST_TRUST = 0.05  # a cell with less keeps the pooled shares, which saves room in the model


def check(schema: Schema, commute_grid: float) -> None:
    cells = Grid.of_degrees(Box.of(schema), commute_grid).size
    if cells > MAX_COMMUTE_CELLS:
        raise InputError(
            f"A commute_grid of {commute_grid}° cuts this box into {cells:,} cells, and dp-where takes at most "
            f"{MAX_COMMUTE_CELLS:,}. Choose a coarser commute_grid, or the default method.",
            "options",
        )


@dataclass(frozen=True)
class WhereSurvey(Survey):
    schema: Schema
    answers: Answers
    median: float
    pooled_commutes: np.ndarray
    activity_edges: np.ndarray
    base: Grid
    commute_grid: Grid
    groups: Grid
    classes: queries.ProfileSums
    """The last round's."""

    @property
    def distributions(self) -> list[Query]:
        """The questions that are asked once the grids and the bands are set."""
        return [
            queries.HomeCells(self.base),
            queries.WorkCells(self.base),
            queries.Commutes(self.commute_grid, tuple(_commute_cuts(self.median).tolist())),
            queries.Activity(tuple(self.activity_edges[1:-1].tolist())),
            *(queries.HourlyPlaces(self.groups, hour) for hour in range(HOURS)),
        ]

    def extended(self, curator: Measurer, spent: Budget, budget: Budget, rng: np.random.Generator) -> "WhereSurvey":
        """The grids grow finer sooner than the bands and the classes are set anew."""
        if precision(budget) > _RESTART * precision(spent):
            return survey(curator, budget, spent + budget, self.commute_grid, rng, self)
        if self.answers.are_outgrown_by(budget, _COARSENESS):
            base, groups = _grids(Box.of(self.schema), _people(self.answers[queries.KeptPeople()]), spent + budget)
            more = replace(self, answers=Answers(curator, budget, self.answers), base=base, groups=groups)
        else:
            more = replace(self, answers=self.answers.continued(curator, budget))
        share = _split(budget)
        shares = [*_for_distributions(share), share["count"], share["classes"] + share["median"]]
        more.answers.measure_each([*more.distributions, queries.KeptPeople(), more.classes], shares)
        return more

    def model(self, rng: np.random.Generator) -> WhereModel:
        homes, work, commutes, activity, *hourly = (self.answers[query] for query in self.distributions)
        people, classes = _people(self.answers[queries.KeptPeople()]), self.answers[self.classes]
        base, coarse, home_shares = self.base, self.commute_grid, _repaired(homes.values, people)
        at_centres = home_shares[base.cell(*coarse.point(np.arange(coarse.size), 0.5).T)]
        residents = people * at_centres * base.size / coarse.size
        commute_cells, commute_bands = _local_commutes(commutes, residents, self.pooled_commutes)
        model = WhereModel(
            schema=self.schema,
            people=round(people),
            base=base,
            homes=home_shares,
            workplaces=_repaired(work.values, max(people * (1 - self.pooled_commutes[0]), work.noise.deviation)),
            commute_grid=coarse,
            median_commute=self.median,
            commute_cells=commute_cells,
            commute_bands=commute_bands,
            activity_edges=self.activity_edges,
            activity=_activity(activity, self.activity_edges),
            class_sizes=_repaired(classes.values.sum(axis=1), people * WEIGHT),
            class_hours=_centres(classes),
            groups=self.groups,
            hourly=np.array([_repaired(hour.values, people * queries.HOUR_WEIGHT) for hour in hourly]),
        )
        cells, shares = model.hourly_density()
        return replace(model, spots=spots_on(self.ground, Box.of(self.schema), cells, shares.mean(axis=0), rng)[0])


def survey(
    curator: Measurer,
    budget: Budget,
    in_all: Budget,
    commute_grid: Grid,
    rng: np.random.Generator,
    earlier: WhereSurvey | None = None,
) -> WhereSurvey:
    """The grids suit `in_all`, which is `budget` and what the `earlier` survey cost."""
    box, share = Box.of(curator.schema), _split(budget)
    rounds = share["classes"].split(*_ROUNDS)
    answers = Answers(curator, budget, earlier.answers if earlier else None)

    longest = np.clip(math.hypot(*box.miles), 2 * PLACE_MILES, _LONGEST_COMMUTE_MILES)
    edges = np.geomspace(PLACE_MILES, longest, _MEDIAN_BANDS + 1).round(3)
    first = earlier.classes if earlier else _round(_first_centres(rng))
    count, lengths, classes = answers.measure_each(
        [queries.KeptPeople(), queries.Commutes(Grid(1, 1), tuple(edges[1:-1].tolist())), first],
        [share["count"], share["median"], rounds[0]],
    )
    people = _people(count)
    median, pooled = _pooled_commutes(_repaired(lengths.values[0], people), edges)
    base, groups = _grids(box, people, in_all)
    activity_bands = int(np.clip(math.sqrt(_clarity(people, _split(in_all)["activity"])), 5, 22))
    activity_edges = np.geomspace(_FEWEST_A_DAY, _MOST_A_DAY, activity_bands + 1).round(3)
    second = _round(_centres(classes))
    found = WhereSurvey(curator.schema, answers, median, pooled, activity_edges, base, commute_grid, groups, second)
    shares = [*_for_distributions(share), rounds[1]]
    last = _round(_centres(answers.measure_each([*found.distributions, second], shares)[-1]))
    answers.measure_each([last], [rounds[2]])
    return replace(found, classes=last)


def _people(count: Measurement) -> float:
    return max(float(count.values), count.noise.deviation, 1)


def _split(budget: Budget) -> dict[str, Budget]:
    return dict(zip(_SPLIT, budget.split(*_SPLIT.values()), strict=True))


def _for_distributions(share: dict[str, Budget]) -> list[Budget]:
    return [*(share[name] for name in ("homes", "work", "commutes", "activity")), *share["hourly"].split(*[1] * HOURS)]


def _clarity(people: float, budget: Budget) -> float:
    """How many cells could each hold as many people as their noise."""
    return people / max(Noise.bought(budget, ONE_PERSON).deviation, 1)


def _grids(box: Box, people: float, budget: Budget) -> tuple[Grid, Grid]:
    """The base cells, and square groups of them, that an order's `budget` can fill."""
    for_homes, *_, for_an_hour = _for_distributions(_split(budget))
    cells, groups = (_clarity(people, share) / _DEVIATIONS_A_CELL for share in (for_homes, for_an_hour))
    cells = max(1, min(cells, _MAX_BASE_CELLS, Grid.of_degrees(box, _FINEST_DEGREES).size))
    grouped = Grid.of_about(box, min(max(groups, 4), _MAX_GROUPS, cells))
    side = max(1, round(math.sqrt(cells / grouped.size)))
    return Grid(grouped.columns * side, grouped.rows * side), grouped


def _repaired(counts: np.ndarray, total: float) -> np.ndarray:
    kept = lowered_to(counts, total)
    return np.asarray(kept / kept.sum())


def _commute_cuts(median: float) -> np.ndarray:
    return commute_miles(median, np.arange(1, COMMUTE_BANDS) / COMMUTE_BANDS).round(3)


def _pooled_commutes(shares: np.ndarray, edges: np.ndarray) -> tuple[float, np.ndarray]:
    """The median commute, which lies within `edges`, and everyone's shares in the bands that it sets."""
    below = np.r_[0, np.cumsum(shares[1:] + 1e-9)]
    median = round(float(np.exp(np.interp(below[-1] / 2, below, np.log(edges)))), 3)
    at_cuts = np.interp(np.log(_commute_cuts(median)), np.log(edges), below)
    return median, np.r_[shares[0], np.diff(np.r_[0, at_cuts, below[-1]])]


def _local_commutes(measured: Measurement, residents: np.ndarray, pooled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A cell departs from the `pooled` shares as far as its people stand out from the noise."""
    signal = (residents / len(pooled) / 2) ** 2
    trust = signal / (signal + measured.variance)
    cells = np.flatnonzero(trust > _LEAST_TRUST)
    expected = residents[cells, None] * pooled
    counts = np.maximum(expected + trust[cells, None] * (measured.values[cells] - expected), 0) + 1e-6 * pooled
    return cells, np.vstack([counts / counts.sum(axis=1, keepdims=True), pooled])


def _activity(measured: Measurement, edges: np.ndarray) -> np.ndarray:
    """Only cells that stand out are kept: noise in a cell of hundreds a day would outweigh all real records."""
    kept = np.where(measured.values > measured.noise.exceeded(_FALSE_ALARM / measured.values.size), measured.values, 0)
    if not kept.any():
        usual = np.searchsorted(edges[1:-1], _USUAL_A_DAY)
        kept[usual, usual] = 1
    return np.asarray(kept / kept.sum())


def _first_centres(rng: np.random.Generator) -> np.ndarray:
    """From no one's data: an early and a late wave, three hours either side of a random hour of the afternoon."""
    peaks = rng.uniform(13, 16) + np.array([[-3], [3]])
    return np.asarray((1 + np.cos(2 * np.pi * (np.arange(HOURS) - peaks) / HOURS)) / HOURS)


def _centres(sums: Measurement) -> np.ndarray:
    """A little is added to every hour, so that an empty class is still a profile."""
    kept = np.maximum(sums.values, 0) + sums.noise.deviation / 4
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def _round(centres: np.ndarray) -> queries.ProfileSums:
    return queries.ProfileSums(tuple(map(tuple, np.rint(centres * WEIGHT).astype(int).tolist())))
