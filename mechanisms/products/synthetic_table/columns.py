"""Each column of a table on its own: its step, its outline, its counts on a fine grid, its spikes and its heaps."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget, Currency, total
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.cells import Coarsening, coarsen, denoise, fine_axis
from mechanisms.products.synthetic_table.heaps import RoundValues, find_heaps
from mechanisms.products.synthetic_table.outlines import Outline, find_outlines
from mechanisms.products.synthetic_table.spikes import Search, find_spikes
from mechanisms.products.synthetic_table.steps import Ruler, find_steps
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_LEAST_IN_A_CELL = 8  # over the clarity, a fine cell's least share; more counts surer, and blurs a telling tail
_FREEDOM = 12  # of a smooth curve; more gives fine grids more of the budget, and categories less
_ONLY_COLUMN_SHARE = 0.9  # the rest is for its step, its spikes and the head count
# A plan counts on later stages too, but only this one can pay. These keep each step within what is left of it.
_MOST_FOR_COUNTS, _TIMES_LEFT_FOR_GRIDS, _TIMES_LEFT_FOR_SPIKES = 0.75, 2.5, 5


@dataclass(frozen=True)
class Counted:
    """What the noisy answers say of one column."""

    field: Field
    query: Marginal
    measured: Measurement
    rows: float
    """Those that `measured` counts, with heavy people scaled down."""
    shares: np.ndarray
    """Denoised, on the fine grid."""
    search: Search | None = None

    @property
    def axis(self) -> Axis:
        return self.query.axes[0]

    @property
    def ruler(self) -> Ruler | None:
        return self.search.ruler if self.search else None

    def coarsened(self, least_rows: float, most_cells: int, rows: float) -> Coarsening:
        """For a table of so many rows, which may not be the one in which it was counted."""
        coarse = coarsen(self.field, self.axis, self.measured, self.shares, least_rows / rows, most_cells, self.rows)
        scale = rows / self.rows
        return replace(coarse, counts=coarse.counts * scale, variances=coarse.variances * scale**2, ruler=self.ruler)


def plan_one_ways(
    schema: Schema,
    budget: Budget,
    bound: Bound,
    rows: float,
    steps: Mapping[str, float] | None = None,
    outlines: Mapping[str, Outline] | None = None,
    alone: bool | None = None,
) -> tuple[list[Axis], tuple[Budget, ...]]:
    """Each column's fine grid and its budget. Few rows get coarser grids, and a larger share for them."""
    clarity, steps, outlines = _clarity(schema, budget, bound, rows), steps or {}, outlines or {}
    cells, least = _cells(clarity), _LEAST_IN_A_CELL / clarity / math.sqrt(bound.rows)
    marks = {name: outline.marks(cells, least) for name, outline in outlines.items()}
    axes = [fine_axis(schema, field, cells, steps.get(field.name), marks.get(field.name)) for field in schema.columns]
    alone = len(axes) == 1 if alone is None else alone
    return axes, _shared_out(schema, axes, budget.share(_ONLY_COLUMN_SHARE if alone else _one_way_share(clarity)))


def _one_way_share(clarity: float) -> float:
    return float(np.clip(5 / math.sqrt(clarity), 0.15, 0.5))


def _shared_out(schema: Schema, axes: Iterable[Axis], budget: Budget) -> tuple[Budget, ...]:
    """Larger grids get more, in the proportion that makes the summed error least."""
    power = 2 / 3 if budget.currency is Currency.RHO else 1 / 2
    return budget.split(*(_noisy_cells(axis, schema) ** power for axis in axes))


def _noisy_cells(axis: Axis, schema: Schema) -> float:
    """Smoothing leaves a number's grid with the noise of fewer cells than it has."""
    size = axis.size(schema)
    return math.sqrt(size * min(size, _FREEDOM)) if axis.cuts else size


def count_columns(
    curator: Measurer, people: Contributions, expected: float, budget: Budget, alone: bool = False
) -> dict[str, Counted]:
    """Every column of a table of about `expected` rows.

    It spends a part of `budget`, and leaves the rest for relations. A column that is `alone` has none, and takes all.
    """
    schema = curator.schema
    if not schema.columns:
        return {}
    budget = budget.at_most(curator.left.times(_TIMES_LEFT_FOR_GRIDS))
    steps = find_steps(curator, budget)
    rulers = {f.name: Ruler.of(schema, f, steps.get(f.name)) for f in schema.columns if not f.is_category}
    cells = _cells(_clarity(schema, budget, people.bound, expected))
    wide = {
        name: ruler for name, ruler in rulers.items() if ruler.last - ruler.first >= cells and schema[name].is_number
    }
    outlines = find_outlines(curator, wide, people.by_size.sum() if people.kept else expected, budget)
    for_columns = curator.left if alone else budget
    fine, budgets = plan_one_ways(schema, for_columns, people.bound, expected, steps, outlines, alone)
    people = people.with_overlaps(curator, fine, budget)
    if not alone:
        budgets = _shared_out(schema, fine, total(budgets).at_most(curator.left.share(_MOST_FOR_COUNTS)))
    queries = [people.marginal(axis) for axis in fine]
    one_ways = curator.measure_each(queries, budgets)
    rows, counted = _total(one_ways), {}
    for field, query, measured in zip(schema.columns, queries, one_ways, strict=True):
        shares = denoise(field, query.axes[0], measured, rows, rulers.get(field.name))
        search = None if field.is_category else Search.within(rulers[field.name], query.axes[0], shares * rows)
        counted[field.name] = Counted(field, query, measured, rows, shares, search)
    searches = {name: each.search for name, each in counted.items() if each.search}
    bounds = {name: each.query.bound for name, each in counted.items()}
    budget = budget.at_most(curator.left.times(1 if alone else _TIMES_LEFT_FOR_SPIKES))
    find_spikes(curator, searches, bounds, budget)
    amounts = {
        name: found
        for name, each in counted.items()
        if each.search
        and each.field.is_number
        and (found := RoundValues.of(each.search, each.axis, each.shares * rows))
    }
    find_heaps(curator, amounts, bounds, rows, budget)
    return counted


def budget_to_count_again(curator: Measurer, bound: Bound, rows: float, whole: Budget, rise: Budget) -> Budget:
    """The columns' part of a `rise` in an order's budget to `whole`. A small Laplace answer would add little."""
    share = _one_way_share(_clarity(curator.schema, whole, bound, rows)) * (rise.currency is Currency.RHO)
    return rise.share(share).at_most(curator.left.share(_MOST_FOR_COUNTS))


def count_again(curator: Measurer, counted: Mapping[str, Counted], budget: Budget) -> dict[str, Counted]:
    """On the same grids, with the old and the new answers pooled."""
    columns = list(counted.values())
    budgets = _shared_out(curator.schema, [each.axis for each in columns], budget)
    answers = curator.measure_each([each.query for each in columns], budgets)
    pooled = [each.measured.pooled_with(answer) for each, answer in zip(columns, answers, strict=True)]
    rows = _total(pooled)
    return {
        name: replace(each, measured=seen, rows=rows, shares=denoise(each.field, each.axis, seen, rows, each.ruler))
        for (name, each), seen in zip(counted.items(), pooled, strict=True)
    }


def row_count(counted: Iterable[Counted]) -> float:
    return _total(each.measured for each in counted)


def _total(one_ways: Iterable[Measurement]) -> float:
    totals, weights = zip(*((e.values.sum(), 1 / (e.variance * e.values.size)) for e in one_ways), strict=True)
    return max(1.0, float(np.average(totals, weights=weights)))


def _clarity(schema: Schema, budget: Budget, bound: Bound, rows: float) -> float:
    return max(rows, 1) / bound.noise(schema, budget.share(1 / len(schema.columns))).deviation


def _cells(clarity: float) -> int:
    return int(np.clip(clarity / 4, 8, 128))
