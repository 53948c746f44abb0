"""Queries that another node might craft, and neighbouring data to ask them of."""

import math
from datetime import date

import numpy as np
import pyarrow as pa
import shapely
from hypothesis import strategies as st

from mechanisms.geo.grid import Grid
from mechanisms.privacy import made_columns as made
from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.contributions import Overlap, PeopleByRows, Surplus
from mechanisms.privacy.during import During
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.clusters.offsets import Offsets
from mechanisms.products.regression.queries import Column, Derivatives, Design
from mechanisms.products.shared.group_sums import Grouping, GroupSums
from mechanisms.products.synthetic_mobility.routines import queries as routines
from mechanisms.products.synthetic_mobility.where import queries as where
from mechanisms.products.synthetic_table.certainties.query import RowsInBlocks
from mechanisms.products.synthetic_table.steps import RowsByStep, possible_steps
from mechanisms.products.zone_counts.packing import pack, pack_polygons
from mechanisms.products.zone_counts.queries import ZoneSums
from mechanisms.schema.conditions import Clause
from mechanisms.schema.periods import Period
from mechanisms.storage.partition import Partition
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples

TABLE, TRACES = samples.schema(), traces.schema()
CUTS, ZONES, GRID = (0.5, 2.0, 9.0), (0, 2**12, 2**30, 2**31), Grid(3, 2)
AXES = Axis("plan", (), (0, 1, 1, 2, 0)), Axis("spend", (1.0, 250.0), (0, 1, 2, 0)), Axis("age", (30.0, 40.0, 60.0))
CENTRES = (0.2, 0.3), (0.9, 0.6)
VISITS = samples.schema(privacy={"person": "id", "maxRowsPerPerson": 40})
BY_PLAN, BY_WEEKDAY = Grouping("plan", kept=(0, 2)), Grouping("day", (0.0, 5.0, 7.0), cycle=(4.0, 7.0))
WHERE = (Clause("age", ((18.0, 40.0), (45.0, 90.0)), missing=True),)
LINEAR = Design(Column("spend", 250.0, 100.0), (Column("age", 50.0, 20.0),), ())
LOGISTIC = Design(Column("plan", levels=(0.0, 1.0)), (Column("spend", 250.0, 100.0),), WHERE)
BY_LEVELS = Design(Column("age"), (Column("plan", levels=(0.0, 2.0)),), ())
AT = (0.1, -0.4), ((1.0, 0.0), (-0.3, 2.0))
SHORT = Axis("spend", (1.0, 250.0), (0, 1, 2, 0))
OF_PEOPLE = (
    made.Size(),
    made.Course("age"),
    made.End("day", True),
    made.Level(SHORT, (-3, 0, None)),
    made.Level(AXES[0]),
    made.Rarest(AXES[0], "day", "followed"),
)
OF_ROWS = (
    made.Position("day"),
    made.Phase("day", "weekday"),
    made.Gap("age", "day"),
    made.Previous(AXES[0], "day"),
    made.Change(SHORT, None),
    made.Distance("age", "spend"),
)


def counts_of(column, of_people=False):
    axes = Axis(column.name, (0.5, 1.5, 20.0)), AXES[0]
    return Viewed(View((column,), of_people=of_people), Marginal(axes, bound=Bound(3, 5)))


BLOCKS = AXES[:2], ((0, (0, 1)), (1, (0, 2)), (1, (1, 2))), ((0, 1, 3), (0, 2, 32), (1, 2, 1))
DISTRICTS = pack_polygons([shapely.box(-74.1, 40.6, -73.9, 40.8), shapely.Point(-74, 40.7).buffer(0.25)])
HONEST = [
    *((counts_of(column, of_people=True), VISITS, "synthetic-table") for column in OF_PEOPLE),
    *((counts_of(column), VISITS, "synthetic-table") for column in (OF_PEOPLE[3], *OF_ROWS)),
    (
        Viewed(View(OF_PEOPLE[:1], of_people=True), counts_of(made.Distance("age", made.Size().name))),
        VISITS,
        "synthetic-table",
    ),
    (HeadCount(), TABLE, "clusters"),
    (Offsets(("age", "spend"), CENTRES, (0.1, 0.5), True, 1024, 384), TABLE, "clusters"),
    (Offsets(("latitude", "longitude"), CENTRES, (0.1, 0.5), False, 1024, 384), TRACES, "clusters"),
    (PeopleByRows(), TABLE, "synthetic-table"),
    (RowsByStep("spend", possible_steps(TABLE, TABLE["spend"])), TABLE, "synthetic-table"),
    (Marginal(AXES), TABLE, "synthetic-table"),
    (Marginal(AXES[:1], bound=Bound(2, 3)), TABLE, "synthetic-table"),
    *((RowsInBlocks(*BLOCKS, order), VISITS, "synthetic-table") for order in (1, 2)),
    (Surplus(1, 1), TABLE, "synthetic-table"),
    (Overlap(AXES[0], 2), TABLE, "synthetic-table"),
    (Marginal((Axis("day", (19_800.0,)),)), TABLE, "synthetic-table"),
    (GroupSums((BY_WEEKDAY,), WHERE, "spend", "values", 20.0, bound=300.0), VISITS, "statistics"),
    (GroupSums((BY_PLAN,), column="age", cuts=((5, 40),) * 4, order=1, bound=2.0), VISITS, "statistics"),
    (GroupSums((BY_PLAN,), adds="people", is_fine=False), VISITS, "statistics"),
    (ZoneSums(DISTRICTS, (420, 960), "trips", True, pack(np.array([0, 4, 5])), bound=2.0), TRACES, "zone-counts"),
    (ZoneSums(3, (0,), "people", order=1, is_fine=False), TRACES, "zone-counts"),
    (Derivatives(LINEAR, *AT, "gradient"), VISITS, "regression"),
    (Derivatives(LOGISTIC, *AT, "curvature", order=1), VISITS, "regression"),
    (Derivatives(BY_LEVELS, *AT, "spread"), VISITS, "regression"),
    *(
        (query, TRACES, "synthetic-mobility")
        for query in (
            routines.DaysSeen(CUTS),
            routines.RecordsMade(CUTS),
            routines.HomeToWork(ZONES),
            routines.Presence(ZONES, full=20.0),
            routines.RolesByArea(ZONES, (0, 1, 1, 2), order=1),
            routines.HoursByArea(ZONES, (0, 1, 1, 2), 4, bound=0.4),
            routines.Rhythm(),
            routines.DailyCounts(CUTS, CUTS, order=1),
            routines.Pauses(2, CUTS, order=1),
            routines.Moves(CUTS, (300.0, 9_000.0)),
            routines.Flows(ZONES, bound=0.5),
            routines.Flows(ZONES, (11, 16)),
            routines.NewPlaces(CUTS),
            routines.Commutes(CUTS),
            where.KeptPeople(),
            where.HomeCells(GRID),
            where.WorkCells(GRID),
            where.Commutes(GRID, CUTS),
            where.Activity(CUTS),
            where.ProfileSums(((40,) * 24, (0, 80) * 12)),
            where.HourlyPlaces(GRID, 10),
        )
    ),
]
SUMMER, MIDWEEK = Period("day", date(2024, 3, 1), date(2024, 8, 31)), Period("time", date(2024, 3, 5), date(2024, 3, 7))
HONEST += [
    (During(SUMMER, counts_of(made.Position("day"))), VISITS, "synthetic-table"),
    (During(SUMMER, GroupSums((BY_PLAN,), adds="people", is_fine=False)), VISITS, "statistics"),
    (During(MIDWEEK, routines.Rhythm()), TRACES, "synthetic-mobility"),
]
HOSTILE = {
    bool: [True, False, None],
    int: [0, 1, -1, 23, 24, 63, -64, -4096, 256, 4096, 2**32 - 1, 2**32, 2**62, 2**63, 0.5],
    float: [0.0, -1.0, 1e-6, 1e6, 2e15, -2e15, 5e-324, 1e-300, 1e39, 1e308, math.inf, -math.inf, math.nan],
    str: ["id", "plan", "age", "spend", "day", "time", "latitude", "longitude", "nothing"],
    type(None): ["spend", "plan", "id", [1.0, 1.0], [1.0, 0.0]],
}
CHOICES = {
    "first": ["0001-01-01", "2024-03-07", "2024-08-31", "9999-12-31"],
    "last": ["0001-01-01", "2024-03-05", "2024-03-01", "9999-12-31"],
    "part": ["norms", "sums", "directions"],
    "order": [1, 2],
    "that_is": ["repeated"],
    "adds": ["rows", "people", "values"],
    "counted": ["people", "trips"],
    "zones": [DISTRICTS, DISTRICTS[:-8], pack(np.array([1, 1, 1, 4, *[0] * 8])), pack(np.array([1, 2**62, -1]))],
    "kept": [pack(np.array(places)) for places in ([], [3, 3], [2, 1], [-1], [2**40], [1])],
    "asks": ["gradient", "curvature", "spread"],
    "bound": [1e-100, 1e100],
    "scale": [1e-250],
    "coefficients": [[1e20, -1e20]],
    "basis": [[[1e20, 1e20], [5e-324, -1e20]]],
}
"""The values that a part of this name may have, or the ends of its range."""


def altered(value):
    """`value` with one part changed, in every hostile way."""
    if isinstance(value, dict):
        return [value | {key: other} for key in value for other in [*altered(value[key]), *CHOICES.get(key, ())]]
    if isinstance(value, list):
        reshaped = [[], value[1:], value[:-1], value[::-1], value + value[-1:], value * 3, [1]]
        ends = sorted({0, len(value) // 2, len(value) - 1}) if value else []
        return reshaped + [[*value[:at], other, *value[at + 1 :]] for at in ends for other in altered(value[at])]
    return HOSTILE[type(value)]


@st.composite
def neighbours(draw, schema):
    """Pairs of partitions that differ by one person, who is alone or among others."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    sizes = [1, 2, 40, 1500] if schema.mobility else [1, 2, schema.max_rows]
    others = [_person(schema, f"p{n}", rng.choice(sizes[:3]), n % 2, rng) for n in range(12)]
    rows, alike = draw(st.sampled_from(sizes[::-1])), draw(st.booleans())
    alone, among = (_person(schema, "x", rows, each, rng) for each in (not alike, alike))
    groups = [([], [alone]), (others, [*others[:6], among, *others[6:]])]
    return [[partition_of(schema, people) for people in pair] for pair in groups]


def _person(schema, name, rows, alike, rng):
    """Their values are all alike, or else spread out with some at a bound, past it or missing."""
    columns, kinds = {schema.person: [name] * rows}, 1 if alike else rows
    for field in schema.columns:
        if field.is_category:
            columns[field.name] = rng.choice(np.array([*field.categories, "unknown", None]), rows).tolist()
            continue
        low, high = schema.limits(field.name)
        count = rows if field.is_time else kinds
        odd = rng.choice([low, high, high + 1e9, math.nan], count)
        values = rng.choice(np.where(rng.random(count) < 0.2 * (count > 1), odd, rng.uniform(low, high, count)), rows)
        columns[field.name] = (np.sort(values.round()) if field.is_time else values).tolist()
    return columns


def partition_of(schema, people):
    def read_column(name):
        values = [value for person in people for value in person[name]]
        is_text = schema[name].is_category
        return pa.array(values, pa.string()).dictionary_encode() if is_text else pa.array(values, pa.float64())

    return Partition(schema, sum(len(person[schema.person]) for person in people), read_column)
