"""The compiled queries beside their definitions, and how often they read a partition."""

import math
from collections import Counter, defaultdict
from datetime import datetime
from decimal import Decimal
from io import FileIO
from itertools import groupby, pairwise

import numpy as np
import pytest

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy import mapping
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.products.synthetic_mobility.routines import queries
from mechanisms.products.synthetic_mobility.routines.queries import ELSEWHERE, HOME, WORK
from mechanisms.releases.running import fit_stages, fresh_stages
from tests.mechanisms.joint.hostile import partition_of
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support.noise_sources import SeededNoise
from tests.support.owners import guarantee

SCHEMA = samples.schema()
BOX, (START, END) = Box.of(SCHEMA), SCHEMA.limits("time")
ZONES, AREAS, CUTS = (0, 2**30, 2**31, 3 * 2**30), (1, 0, 0, 1), (2, 5, 36)
FINER_THAN_A_BLOCK = (0, 1, 2**31 + 12_345)


def person(name, records, seconds, places):
    rng = np.random.default_rng(name)
    x, y = np.r_[[[0, 0], [1, 1]], rng.random((places, 2))][2 * (name % 3 > 0) :][rng.integers(places, size=records)].T
    jitter = rng.normal(0, 0.002, (2, records)) * (name % 2)
    time = np.sort(START + rng.integers(seconds, size=records)).astype(float)
    latitude, longitude = BOX.latitude(y + jitter[0]), BOX.longitude(x + jitter[1])
    return {"id": [str(name)] * records, "time": time, "latitude": latitude, "longitude": longitude}


SHAPES = [(1, 1, 1), (2, 10**6, 2), (4, 10**6, 4), (700, 200_000, 3), (300, END - START, 5), (200, END - START, 90)]
PEOPLE = [person(name, *shape) for name, shape in enumerate(SHAPES * 2 + SHAPES[1:] * 2)]


class Life:
    """One person's items for each query, a record at a time."""

    def __init__(self, rows):
        x, y = (axis.clip(max=np.nextafter(1, 0)) for axis in BOX.position(rows["latitude"], rows["longitude"]))
        self.time, self.at, self.codes = rows["time"], np.c_[x, y], zones.codes(x, y)
        self.clock = [datetime.fromtimestamp(each, SCHEMA.zone) for each in self.time]
        self.all = range(len(x))
        days = [list(day) for _, day in groupby(self.all, lambda at: self.clock[at].date())]
        self.days = [day[:: math.ceil(len(day) / 96)] for day in days]
        self.steps = [(turn % 2, *ends) for day in self.days for turn, ends in enumerate(pairwise(day))]
        self.moves = [(left, reached) for _, left, reached in self.steps if self.metres(left, reached) > 200]
        self.home, self.work = self.anchors()

    def anchors(self):
        places = defaultdict(list)
        for at in self.all:
            places[self.cell(at, np.divide(BOX.miles, 0.4))].append(at)
        places = [places[cell] for cell in sorted(places)]
        nights = [
            sum(not 7 <= self.clock[at].hour < 20 for at in each) + len(each) / len(self.all) / 2 for each in places
        ]
        shifts = [sum(9 <= self.clock[at].hour < 17 and self.clock[at].weekday() < 5 for at in each) for each in places]
        centres = np.array([self.at[each].mean(axis=0) for each in places])
        home = centres[np.argmax(nights)]
        away = shifts * (BOX.distance(*(centres - home).T) > 0.4)
        return home, centres[away.argmax()] if away.max() >= max(2, sum(shifts) / 5) else home

    def cell(self, at, sides):
        return tuple((self.at[at] * sides).astype(int)[::-1])

    def metres(self, left, reached):
        return BOX.metres(*(self.at[reached] - self.at[left]))

    def gap(self, left, reached):
        return self.time[reached] // 300 - self.time[left] // 300

    def zone(self, at, starts=ZONES):
        return passed(self.codes[at], starts) - 1

    def role(self, at):
        at_home, at_work = (BOX.distance(*(self.at[at] - each)) <= 0.4 for each in (self.home, self.work))
        return HOME if at_home else WORK if at_work else ELSEWHERE

    def novelties(self):
        cells = [self.cell(at, np.divide(BOX.sides(), 200)) for day in self.days for at in day][:128]
        return [passed(before, CUTS) * 2 + (cell not in cells[:before]) for before, cell in enumerate(cells) if before]


def passed(value, cuts):
    return sum(cut <= value for cut in cuts)


ITEMS = [
    (queries.Presence, [ZONES], lambda life: [life.zone(at) for at in life.all]),
    (queries.Presence, [FINER_THAN_A_BLOCK], lambda life: [life.zone(at, FINER_THAN_A_BLOCK) for at in life.all]),
    (queries.RolesByArea, [ZONES, AREAS], lambda life: [AREAS[life.zone(at)] * 3 + life.role(at) for at in life.all]),
    (
        queries.HoursByArea,
        [ZONES, AREAS, 3],
        lambda life: [
            AREAS[life.zone(at)] * 24 + now.hour
            for at, now in enumerate(life.clock)
            for _ in range(3 if now.hour < 6 else 1)
        ],
    ),
    (
        queries.Rhythm,
        [],
        lambda life: [((now.weekday() > 4) * 24 + now.hour) * 3 + life.role(at) for at, now in enumerate(life.clock)],
    ),
    (
        queries.DailyCounts,
        [(3,), CUTS],
        lambda life: [(len(life.days) >= 3) * 4 + passed(len(day), CUTS) for day in life.days],
    ),
    (
        queries.Pauses,
        [2, CUTS],
        lambda life: [
            (turn * 4 + passed(life.gap(*ends), CUTS)) * 2 + (life.metres(*ends) > 200) for turn, *ends in life.steps
        ],
    ),
    (
        queries.Moves,
        [CUTS, (9_000,)],
        lambda life: [passed(life.gap(*ends), CUTS) * 2 + (life.metres(*ends) >= 9_000) for ends in life.moves],
    ),
    (
        queries.Flows,
        [ZONES, (11,)],
        lambda life: [
            (life.clock[left].hour >= 11) * 16 + life.zone(left) * 4 + life.zone(reached)
            for left, reached in life.moves
            if life.gap(left, reached) < 36
        ],
    ),
    (queries.NewPlaces, [CUTS], Life.novelties),
]


@pytest.fixture(scope="module")
def lives():
    return [Life(each) for each in PEOPLE]


@pytest.mark.parametrize(("order", "bound"), [(1, 1), (2, 0.4)])
@pytest.mark.parametrize(("kind", "values", "items_of"), ITEMS)
def test_a_query_counts_what_it_says(lives, kind, values, items_of, order, bound):
    query = kind(*values, full=5, order=order, bound=bound)
    wanted = np.zeros(query.shape(SCHEMA))
    for items in map(items_of, lives):
        shares = np.bincount(np.array(items, int), minlength=len(wanted)) / max(len(items), 5)
        wanted += shares / max(np.linalg.norm(shares, order), bound)
    assert wanted.any()
    assert query.answer(partition_of(SCHEMA, PEOPLE)) / query.unit(SCHEMA) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("method", ["routines", "dp-where"])
def test_a_partition_too_large_to_keep_is_read_only_twice_and_answers_the_same(tmp_path, monkeypatch, method):
    (path,) = ingest(tables.saved(samples.commuters(200, 100), tmp_path / "t.csv"), SCHEMA, tmp_path).partitions
    options, reads, answers = SYNTHETIC_MOBILITY.parse_options({"method": method}, SCHEMA), Counter(), []
    monkeypatch.setattr(mapping, "_ALWAYS_KEPT", 0)
    for room in (2**30, path.stat().st_size // 2, 0):
        monkeypatch.setattr(mapping, "_BYTES_KEPT", room)
        data = mapping.ThreadMapper(SCHEMA, [lambda room=room: reads.update([room]) or FileIO(path)])
        stages = fresh_stages(SYNTHETIC_MOBILITY, options, SCHEMA, guarantee(Decimal(1)), journal := MemoryJournal(), 0)
        fit_stages(SYNTHETIC_MOBILITY, options, data, stages, 200, SeededNoise())
        answers.append([journal.read(step) for step in range(9)])
    roomy, digests_alone, nothing = reads.values()
    assert roomy == 1 < digests_alone == 2 < nothing
    assert answers[0] == answers[1] == answers[2]
