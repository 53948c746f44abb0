"""Spends the budget, and turns the noisy answers into routines."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import HOURS, Box, period_days
from mechanisms.geo.traces import WEIGHT, run_starts
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON, Query
from mechanisms.products.shared.layouts import Answers, PlanningCount
from mechanisms.products.synthetic_mobility.anchors import PLACE_MILES, is_night, is_office_hour
from mechanisms.products.synthetic_mobility.model import Survey
from mechanisms.products.synthetic_mobility.routines import queries
from mechanisms.products.synthetic_mobility.routines.areas import mix_by_site, nested_areas
from mechanisms.products.synthetic_mobility.routines.density import Density, measure_density
from mechanisms.products.synthetic_mobility.routines.model import RoutineModel
from mechanisms.schema.model import Schema
from mechanisms.schema.number_line import SECONDS_A_DAY

_HEAD_COUNT_SHARE = 0.02  # more splits the rest better, and leaves less to split
# Shares of the rest: the map, roles by area, hours, rhythm, daily range, commutes and records a day.
_FEW_PEOPLE = np.array([0.55, 0.07, 0.14, 0.03, 0.15, 0.03, 0.03])
_MANY_PEOPLE = np.array([0.35, 0.38, 0.03, 0.10, 0.04, 0.08, 0.02])
_TRIAL_PEOPLE, _TRIAL_DAYS = 1_000, range(14)  # more match the daily range more steadily, and cost only time


@dataclass(frozen=True)
class _Questions:
    sites: np.ndarray
    levels: list[np.ndarray]
    """Each site's area, at ever finer levels."""
    range_cuts: tuple[float, ...]
    commute_cuts: tuple[float, ...]

    def asked(self, schema: Schema) -> list[Query]:
        full_days = int(np.clip(len(period_days(schema)) // 5, 1, 64))
        return [
            queries.RolesByArea(tuple(self.sites.tolist()), tuple(self.levels[-1].tolist())),
            queries.Hours(),
            queries.Rhythm(),
            queries.DailyRanges(self.range_cuts, full_days),
            queries.Commutes(self.commute_cuts),
            queries.DailyCounts(),
        ]


@dataclass(frozen=True)
class RoutineSurvey(Survey):
    schema: Schema
    count: PlanningCount
    density: Density
    questions: _Questions
    answers: Answers

    def extended(self, curator: Measurer, spent: Budget, budget: Budget, rng: np.random.Generator) -> "RoutineSurvey":
        return survey(curator, budget, spent + budget, self)

    def model(self, rng: np.random.Generator) -> RoutineModel:
        return _fitted(self, rng)


def split_budget(budget: Budget, people: float, in_all: Budget) -> tuple[Budget, ...]:
    """With few people the map needs most. With many, it can spare some for telling homes from workplaces."""
    clarity = max(people, 1) / Noise.bought(in_all, ONE_PERSON).deviation
    plenty = float(np.interp(math.log10(clarity), [3, 4], [0, 1]))
    return budget.split(*(_FEW_PEOPLE + plenty * (_MANY_PEOPLE - _FEW_PEOPLE)).round(3))


def survey(curator: Measurer, budget: Budget, in_all: Budget, earlier: RoutineSurvey | None = None) -> RoutineSurvey:
    """`in_all` is `budget` and what the `earlier` survey cost."""
    schema = curator.schema
    count = (earlier.count if earlier else PlanningCount()).recounted(curator, budget.share(_HEAD_COUNT_SHARE))
    people = count.people
    for_map, *shares = split_budget(curator.left, people, in_all)
    density = measure_density(curator, for_map, people, earlier.density if earlier else None)
    if earlier and not earlier.answers.are_outgrown_by(budget):
        questions, answers = earlier.questions, earlier.answers.continued(curator, budget)
    else:
        questions = _laid_out(Box.of(schema), density, people, shares)
        answers = Answers(curator, budget, earlier.answers if earlier else None)
    answers.measure_each(questions.asked(schema), shares)
    return RoutineSurvey(schema, count, density, questions, answers)


def _laid_out(box: Box, density: Density, people: float, shares: list[Budget]) -> _Questions:
    role_noise, _, _, range_noise, commute_noise, _ = (Noise.bought(share, ONE_PERSON).deviation for share in shares)
    levels = nested_areas(density.sites, density.shares * people, role_noise)
    range_cuts, commute_cuts = (_distance_cuts(box, people / each) for each in (range_noise, commute_noise))
    return _Questions(density.sites, levels, range_cuts, commute_cuts)


def _fitted(found: RoutineSurvey, rng: np.random.Generator) -> RoutineModel:
    schema, people, asked, sites = found.schema, found.count.people, found.questions, found.density.sites
    by_area, hours, rhythm, ranges, commutes, daily = (found.answers[query] for query in asked.asked(schema))
    # The map may have been redrawn since the areas were laid out, so both are cut into the pieces that they share.
    pieces = np.union1d(sites, asked.sites)
    site, asked_site = (zones.containing(each, pieces) for each in (sites, asked.sites))
    density = found.density.shares[site] * (zones.lengths(pieces) / zones.lengths(sites)[site])
    mix = mix_by_site(by_area, [areas[asked_site] for areas in asked.levels], density * people * WEIGHT)
    mass = np.array([np.bincount(site, kind * density) for kind in mix.T])
    places, late = mass[: queries.ROLES].copy(), mass[queries.ROLES]
    places[queries.HOME] += late
    roles = places.sum(axis=1)
    pattern = _rhythm(rhythm, _smooth_hours(hours), roles)
    busiest = float((pattern[..., queries.WORK] / pattern.sum(axis=2)).max())
    jobless = commutes.values[-1] / people
    model = RoutineModel(
        schema=schema,
        people=round(people),
        sites=sites,
        places=places / roles[:, None],
        late_homes=late / late.sum(),
        rhythm=pattern,
        daily_counts=_daily_counts(daily),
        commute_cuts=np.array(asked.commute_cuts),
        commute_shares=_shares(commutes.values[:-1], commutes.noise.deviation, np.ones(len(asked.commute_cuts) + 1)),
        working=float(np.clip(1 - jobless, busiest, 1)),
        reach=1.0,
        restlessness=0.0,
    )
    return _calibrated(model, _median(ranges, asked.range_cuts), rng)


def _distance_cuts(box: Box, clarity: float) -> tuple[float, ...]:
    """Evenly spaced in ratio, and the more of them the less noise there is."""
    longest = float(np.clip(math.hypot(*box.miles) / 2, 2 * PLACE_MILES, 100))
    return tuple(np.geomspace(PLACE_MILES, longest, int(np.clip(math.sqrt(clarity) / 1.8, 4, 40))).round(3).tolist())


def _shares(counts: np.ndarray, deviation: float, prior: np.ndarray) -> np.ndarray:
    """A distribution from noisy counts. The prior weighs as much as `deviation`."""
    kept = np.maximum(counts, 0) + deviation * prior / prior.sum()
    return np.asarray(kept / kept.sum())


def _daily_counts(daily: Measurement) -> np.ndarray:
    """Only the run of clear bins around the fullest: a stray one far above it would multiply the records made."""
    clear = daily.values > 2 * daily.noise.deviation
    run = np.cumsum(~clear)
    kept = np.where(clear & (run == run[daily.values.argmax()]), daily.values, 0)
    return _shares(kept, daily.noise.deviation, 0.3 ** np.arange(len(kept)))


def _smooth_hours(hours: Measurement) -> np.ndarray:
    """Each harmonic of the day shrinks by the share of its power that noise explains."""
    harmonics = np.fft.rfft(hours.values)
    power = np.abs(harmonics) ** 2
    power[2:-1] = (power[2:-1] + power[3:]) / 2
    kept = np.maximum(1 - HOURS * hours.variance / np.maximum(power, 1), 0)
    kept[0] = 1
    smooth = np.fft.irfft(harmonics * kept, HOURS)
    floored = np.maximum(smooth, hours.noise.deviation / 2)  # noise cannot show that an hour is emptier than this
    return np.asarray(floored / floored.sum())


def _rhythm(measured: Measurement, hours: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Fitted to the better-known shares of hours and roles. Under heavy noise, the roles' own definitions stand in."""
    clock = np.arange(HOURS)
    prior = np.ones((2, HOURS, queries.ROLES)) * np.array([5, 2])[:, None, None]
    prior[:, is_night(clock), queries.HOME] *= 3
    prior[0, is_office_hour(clock), queries.WORK] *= 6
    deviation = measured.noise.deviation
    rhythm = np.where(measured.values > 2 * deviation, measured.values, 0) + deviation * prior / prior.mean() / 2
    for _ in range(20):
        rhythm *= roles / rhythm.sum(axis=(0, 1))
        rhythm *= (hours / rhythm.sum(axis=(0, 2)))[:, None]
    return np.asarray(rhythm)


def _median(ranges: Measurement, cuts: tuple[float, ...]) -> float:
    below = np.maximum.accumulate(np.cumsum(ranges.values / WEIGHT))
    return float(np.exp(np.interp(ranges.values.sum() / WEIGHT / 2, below[:-1], np.log(cuts))))


def _calibrated(model: RoutineModel, wanted: float, rng: np.random.Generator) -> RoutineModel:
    """Search for how far people must roam to have the measured median daily range."""
    low, high = -1.0, 1.0
    for _ in range(7):
        middle = (low + high) / 2
        model = model.roaming(reach=wanted * 30**middle, restlessness=max(0.0, middle))
        low, high = (middle, high) if _median_range(model, rng) < wanted else (low, middle)
    return model


def _median_range(model: RoutineModel, rng: np.random.Generator) -> float:
    made = model.records(_TRIAL_PEOPLE, _TRIAL_DAYS, 24, rng)
    east, north = (made.position * Box.of(model.schema).miles).T
    ranges = queries.daily_ranges(east, north, run_starts(made.person, made.local // SECONDS_A_DAY))[1]
    return float(np.median(ranges)) if len(ranges) else 0.0
