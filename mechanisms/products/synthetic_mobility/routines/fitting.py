"""Turns the noisy answers into routines."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import METRES_A_MILE, Box
from mechanisms.geo.ground import Ground
from mechanisms.privacy.curator import Measurement
from mechanisms.products.shared.layouts import Answers
from mechanisms.products.synthetic_mobility.routines import rhythms
from mechanisms.products.synthetic_mobility.routines.areas import mix_by_site
from mechanisms.products.synthetic_mobility.routines.clock import SLOTS
from mechanisms.products.synthetic_mobility.routines.coupling import coupled, likely_flows, metres_apart, pairs_of
from mechanisms.products.synthetic_mobility.routines.density import Density
from mechanisms.products.synthetic_mobility.routines.diary import LONG_GAP, MOST_A_DAY, SLOT_SECONDS, records_a_row
from mechanisms.products.synthetic_mobility.routines.histograms import (
    inhabited,
    lengths_of,
    refined,
    shares_of,
)
from mechanisms.products.synthetic_mobility.routines.layout import Census, Questions, move_edges
from mechanisms.products.synthetic_mobility.routines.model import RoutineModel
from mechanisms.products.synthetic_mobility.routines.queries import (
    FIRST_RECORDS,
    HOME,
    ROLES,
    WORK,
    Flows,
    HomeToWork,
    bins_of,
)
from mechanisms.products.synthetic_mobility.routines.siting import on_the_ground
from mechanisms.schema.model import Schema

_BANDS = 16  # of a step's length: more follow the measured lengths closer, and each is met less surely
_OCTAVES = 2 ** np.arange(1, 7)
_SETTLING = 0.3  # the chance of a new place falls with this power of the records so far
_HIDDEN_DAYS = 14  # more keep trips where noise hides the days with two records, and add trips where there are none
_TILTS = np.linspace(-1, 1, 81)
_BRISK = 12.0  # metres a second; where noise hides which moves are quick, few are taken to be quicker


@dataclass(frozen=True)
class Findings:
    schema: Schema
    people: float
    census: Census
    density: Density
    questions: Questions
    answers: Answers


def fitted(found: Findings, ground: Ground, rng: np.random.Generator) -> RoutineModel:
    box, asked, answers, sites = Box.of(found.schema), found.questions, found.answers, found.density.sites
    spots, density = on_the_ground(found.density, ground, box, rng)
    mass = _mix(found) * density
    places = mass / mass.sum(axis=1, keepdims=True)
    rhythm = rhythms.rhythm(answers[asked.rhythm], rhythms.hours(asked.hours, answers[asked.hours]), mass.sum(axis=1))
    # The tiers were measured over the whole box, of which an outline may leave out a part.
    everywhere = rhythm.sum(axis=0) / mass.sum(axis=1) @ (_mix(found) * found.density.shares)
    tiers, tilt = rhythms.tilted(asked.hours, answers[asked.hours], sites, everywhere)
    commutes, edges = answers[asked.commutes], move_edges(box, _BANDS)
    steps = _steps(found, edges)
    busiest = float((rhythm[..., WORK] / rhythm.sum(axis=2)).max())
    commute_shares = shares_of(commutes.values[:-1], commutes.noise.deviation, np.ones(len(commutes.values) - 1))
    commute_cuts, is_short = np.array(asked.commutes.cuts) * METRES_A_MILE, np.r_[0, asked.pauses.gap_cuts] < LONG_GAP
    trips = steps[:, is_short, 1:].sum(axis=1).T @ [2, 1]  # a day has more steps of the first turn
    trip_areas, trip_flows = _flows(found, asked.flows, density, density, edges[1:-1], trips / trips.sum())
    commute_areas, commute_flows = _flows(
        found, asked.home_to_work, places[HOME], places[WORK], commute_cuts, commute_shares
    )
    return RoutineModel(
        schema=found.schema,
        people=round(found.people),
        spots=spots,
        sites=sites,
        places=places,
        rhythm=rhythm,
        tiers=tiers,
        tilt=tilt,
        days_seen=found.census.days_seen(answers),
        days_cuts=np.array(asked.daily_counts.days_cuts),
        daily_counts=_daily_counts(found),
        gap_cuts=np.array(asked.pauses.gap_cuts),
        step_edges=edges,
        steps=steps,
        roaming=steps[0, :, 1:].sum(axis=0) / steps[0, :, 1:].sum(),
        novelty_cuts=_OCTAVES,
        novelty=_novelty(found),
        trip_areas=trip_areas,
        trip_cuts=np.array(asked.tides.hour_cuts if asked.tides else ()),
        trip_flows=_by_part_of_day(found, trip_areas, trip_flows),
        working=float(np.clip(1 - commutes.values[-1] / found.people, busiest, 1)),
        commute_cuts=np.array(asked.commutes.cuts),
        commute_shares=commute_shares,
        commute_areas=commute_areas,
        commute_flows=commute_flows,
    )


def _mix(found: Findings) -> np.ndarray:
    """For each role, its share of each site's records."""
    asked, sites, measured = found.questions, found.density.sites, found.answers[found.questions.roles]
    # The map may have been redrawn since the areas were laid out, so both are cut into the pieces that they share.
    pieces = np.union1d(sites, asked.roles.zones)
    site, asked_site = (zones.containing(np.array(each), pieces) for each in (sites, asked.roles.zones))
    part = zones.lengths(pieces) / zones.lengths(sites)[site]
    levels, weights = [areas[asked_site] for areas in asked.levels], found.density.shares[site] * part
    mix = mix_by_site(measured.values.reshape(-1, ROLES), measured.variance, levels, weights)
    return np.array([np.bincount(site, role * part) for role in mix.T])


def _daily_counts(found: Findings) -> np.ndarray:
    """Noise hides the rare long days, so the shares are tilted until people make as many records as were counted."""
    query, row = found.questions.daily_counts, records_a_row(found.schema)
    measured, sizes = found.answers[query], np.arange(1, MOST_A_DAY + 1)
    counts = measured.values.reshape(len(query.days_cuts) + 1, -1)
    bins, within = bins_of(sizes, query.cuts), (sizes % row == 0) / sizes**2
    in_all = inhabited(counts.sum(axis=0), measured.noise.deviation * len(counts) ** 0.5)
    # A bin that noise hides may still hold a few days, the fewer the longer they are.
    hidden = np.minimum(np.bincount(bins, within / sizes) * _HIDDEN_DAYS * row**3, 1.5) * measured.noise.deviation
    shares = shares_of(np.where(in_all > 0, counts, hidden), measured.noise.deviation, in_all)
    shares = shares[:, bins] * within / np.bincount(bins, within)[bins]
    days, records = found.census.days_seen(found.answers), found.census.records_made(found.answers)
    tilted = shares * sizes ** _TILTS[:, None, None]
    tilted /= tilted.sum(axis=2, keepdims=True)
    made = tilted @ sizes @ np.bincount(bins_of(days, query.days_cuts), days, len(counts))
    return np.asarray(tilted[np.abs(made - np.minimum(records, days * MOST_A_DAY).sum()).argmin()])


def _steps(found: Findings, edges: np.ndarray) -> np.ndarray:
    asked = found.questions
    pauses, moves, gap_cuts = found.answers[asked.pauses], found.answers[asked.moves], asked.pauses.gap_cuts
    counts = np.broadcast_to(pauses.values.reshape(asked.pauses.turns, -1, 2), (2, len(gap_cuts) + 1, 2))
    ways = _pooled_shares(counts.reshape(2, -1), pauses, np.ones(counts[0].size)).reshape(counts.shape)
    if records_a_row(found.schema) == 2:  # noise in the long gaps would give rides that last all day
        ways[0] *= np.where(inhabited(counts[0].sum(axis=1), 3 * pauses.noise.deviation) > 0, 1, 0.01)[:, None]
        ways[0] /= ways[0].sum()

    by_length = moves.values.reshape(len(asked.moves.gap_cuts) + 1, -1)
    measured_edges = np.r_[edges[0], asked.moves.cuts, edges[-1]]
    lengths = refined(lengths_of(by_length, moves.noise.deviation, measured_edges), measured_edges, edges)
    # The lengths of several gaps were measured together. Among those, the short moves go to the short gaps.
    group = bins_of(np.r_[0, gap_cuts], asked.moves.gap_cuts)
    speeds = np.sqrt(edges[:-1] * edges[1:]) / (np.r_[gap_cuts, SLOTS][:, None] * SLOT_SECONDS)
    weight, joint = ways[..., 1].sum(axis=0)[:, None], 1 / (1 + (speeds / _BRISK) ** 4)
    in_group = group == np.arange(len(lengths))[:, None]
    for _ in range(20):
        joint *= (lengths / (in_group @ (joint * weight)))[group]
        joint /= joint.sum(axis=1, keepdims=True)
    return np.concatenate([ways[..., :1], ways[..., 1:] * joint], axis=2)


def _novelty(found: Findings) -> np.ndarray:
    """By octave of the records before. Within a measured bin, new places are taken to grow rarer at the usual pace."""
    query, before = found.questions.new_places, np.arange(1, FIRST_RECORDS)
    measured, bins, octave = found.answers[query], bins_of(before, query.cuts), bins_of(before, _OCTAVES)
    chances = _pooled_shares(measured.values.reshape(-1, 2), measured, np.array([2, 1]))[:, 1]
    records = found.census.records_made(found.answers)
    weights = (records > before[:, None]) @ (1 / np.maximum(records.clip(max=FIRST_RECORDS), query.full)) + 1e-9
    pace = before**-_SETTLING
    likely = pace * (chances * np.bincount(bins, weights) / np.bincount(bins, weights * pace))[bins]
    return np.asarray(np.minimum(np.bincount(octave, likely) / np.bincount(octave), 0.98))


def _pooled_shares(counts: np.ndarray, measured: Measurement, prior: np.ndarray) -> np.ndarray:
    """Each row's shares. A faint row leans on all the rows together, and those on the `prior`."""
    deviation = measured.noise.deviation
    return shares_of(counts, deviation, shares_of(counts.sum(axis=0), deviation / 2, prior))


def _by_part_of_day(found: Findings, areas: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """Each flow is shared out as are the trips between the larger areas that hold its ends."""
    if not (query := found.questions.tides):
        return flows[None]
    measured, larger = found.answers[query], np.array(query.zones)
    pair, seen = pairs_of(larger, areas), measured.values.reshape(len(query.hour_cuts) + 1, -1)
    all_day = np.bincount(pair.ravel(), flows.ravel(), seen.shape[1]).reshape(len(larger), -1) + 1e-12
    parts = shares_of(seen.sum(axis=1), measured.noise.deviation * len(larger), np.ones(len(seen)))
    likely = np.array([likely_flows(row, measured.variance, larger, all_day).ravel() for row in seen])
    likely *= parts[:, None]
    return np.asarray(flows * (likely / likely.sum(axis=0))[:, pair])


def _flows(
    found: Findings,
    query: Flows | HomeToWork | None,
    leaving: np.ndarray,
    reaching: np.ndarray,
    cuts: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Areas, and the likely flows between them. Unmeasured, the box is one area."""
    if query is None:
        return np.zeros(1, np.int64), np.ones((1, 1))
    areas, sites = np.array(query.zones), found.density.sites
    members = (zones.containing(areas, sites) == np.arange(len(areas))[:, None]).astype(float)
    bands = bins_of(metres_apart(Box.of(found.schema), sites), cuts)
    expected = members @ coupled(leaving, reaching, (bands, lengths)) @ members.T
    measured = found.answers[query]
    flows = likely_flows(measured.values, measured.variance, areas, expected + 1e-12) * (
        expected > 0
    )  # an area may have no spot
    return areas, flows / flows.sum()
