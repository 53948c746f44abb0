"""Fits a table's model: first each column alone, then the relations between columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount
from mechanisms.products.synthetic_table.cells import Coarsening, coarsen, denoise, fine_axis
from mechanisms.products.synthetic_table.model import ColumnModel, TableModel
from mechanisms.products.synthetic_table.outlines import Outline, find_outlines
from mechanisms.products.synthetic_table.relations import Given, Plan, Relations, Wishes
from mechanisms.products.synthetic_table.spikes import Search, find_spikes
from mechanisms.products.synthetic_table.steps import Ruler, find_steps
from mechanisms.schema.model import Schema

_HEAD_COUNT_SHARE = 0.005  # small, since the count only plans the rest
_EXPOSURE_A_COLUMN = 30  # see `measure_contributions`; flat from 20 to 50 on four tables
_LEAST_IN_A_CELL = 10  # over the clarity, the share of rows that is about four deviations of a fine cell
_ONLY_COLUMN_SHARE = 0.9  # the rest is for its step, its spikes and the head count


@dataclass(frozen=True)
class Fitted:
    """The model, and the noisy measurements that it was fitted to."""

    model: TableModel
    rows: float
    """The rows that the measurements count, with heavy people scaled down."""
    one_ways: list[tuple[Marginal, Measurement]]
    """Each column on its fine grid, in the schema's order."""
    joints: list[tuple[Marginal, Measurement]]


def plan_one_ways(
    schema: Schema,
    budget: Budget,
    bound: Bound,
    rows: float,
    steps: Mapping[str, float] | None = None,
    outlines: Mapping[str, Outline] | None = None,
) -> tuple[list[Axis], tuple[Budget, ...]]:
    """Each column's fine grid and its budget. Few rows get coarser grids, and a larger share for them."""
    clarity, steps, outlines = _clarity(schema, budget, bound, rows), steps or {}, outlines or {}
    cells, least = _cells(clarity), _LEAST_IN_A_CELL / clarity / math.sqrt(bound.rows)
    marks = {name: outline.marks(cells, least) for name, outline in outlines.items()}
    axes = [fine_axis(schema, field, cells, steps.get(field.name), marks.get(field.name)) for field in schema.columns]
    share = float(np.clip(5 / math.sqrt(clarity), 0.15, 0.5)) if len(axes) > 1 else _ONLY_COLUMN_SHARE
    # Larger grids get more, in the proportion that makes the summed error least.
    power = 2 / 3 if budget.currency is Currency.RHO else 1 / 2
    return axes, budget.share(share).split(*(axis.size(schema) ** power for axis in axes))


def _clarity(schema: Schema, budget: Budget, bound: Bound, rows: float) -> float:
    return max(rows, 1) / bound.noise(schema, budget.share(1 / len(schema.columns))).deviation


def _cells(clarity: float) -> int:
    return int(np.clip(clarity / 4, 8, 128))


def synthesize(
    curator: Measurer,
    schema: Schema,
    budget: Budget,
    target: str | None,
    rng: np.random.Generator,
    marginals: Sequence[Sequence[str]] = (),
) -> Fitted:
    names = [field.name for field in schema.columns]
    people = measure_contributions(curator, budget, _EXPOSURE_A_COLUMN * math.sqrt(len(names)))
    expected = people.kept or float(curator.measure(HeadCount(), budget.share(_HEAD_COUNT_SHARE)).values)
    steps = find_steps(curator, budget)
    rulers = {f.name: Ruler.of(schema, f, steps.get(f.name)) for f in schema.columns if not f.is_category}
    cells = _cells(_clarity(schema, budget, people.bound, expected))
    wide = {
        name: ruler for name, ruler in rulers.items() if ruler.last - ruler.first >= cells and schema[name].is_number
    }
    outlines = find_outlines(curator, wide, people.by_size.sum() if people.kept else expected, budget)
    for_columns = curator.left if len(names) == 1 else budget
    fine, budgets = plan_one_ways(schema, for_columns, people.bound, expected, steps, outlines)
    people = people.with_overlaps(curator, fine, budget)
    queries = [people.marginal(axis) for axis in fine]
    one_ways = curator.measure_each(queries, budgets)
    rows = _row_count(one_ways)
    shares = [
        denoise(field, axis, measured, rows, field.name in outlines)
        for field, axis, measured in zip(schema.columns, fine, one_ways, strict=True)
    ]
    searches = {
        field.name: Search.within(rulers[field.name], axis, each * rows)
        for field, axis, each in zip(schema.columns, fine, shares, strict=True)
        if not field.is_category
    }
    bounds = {name: query.bound for name, query in zip(names, queries, strict=True)}
    find_spikes(curator, searches, bounds, curator.left if len(names) == 1 else budget)

    sets = dict.fromkeys(frozenset(map(names.index, each)) for each in marginals)
    wishes = Wishes(names.index(target) if target else None, list(sets))
    plan = Plan.afforded(schema, curator.left.share(1 - wishes.share), people.typical_pair, rows, len(names))
    coarse = [
        coarsen(field, axis, measured, each, plan.least_rows / rows, plan.most_cells)
        for field, axis, measured, each in zip(schema.columns, fine, one_ways, shares, strict=True)
    ]
    if plan.marginals:
        people = people.with_overlaps(curator, [each.axis for each in coarse], budget)
    relations = Relations(curator, people, coarse, rows, wishes, Given(), rng)
    columns = [
        _column(each, factor, searches.get(name), rows)
        for name, each, factor in zip(names, coarse, relations.fit(curator.left, plan.marginals), strict=True)
    ]
    named = [[axis.column for axis in query.axes] for query, _ in relations.joints]
    model = TableModel(schema, round(rows + people.surplus), columns, people.shares_by_size(), named)
    return Fitted(model, rows, list(zip(queries, one_ways, strict=True)), relations.joints)


def _column(coarse: Coarsening, factor: np.ndarray, search: Search | None, rows: float) -> ColumnModel:
    cells = np.array(coarse.axis.cuts), np.array(coarse.axis.merged), coarse.fine_shares, factor
    if search is None:
        return ColumnModel(*cells)
    spikes = search.ruler.values(np.array(list(search.found)))
    return ColumnModel(*cells, search.ruler.step, spikes, np.array(list(search.found.values())) / rows)


def _row_count(one_ways: list[Measurement]) -> float:
    totals = [each.values.sum() for each in one_ways]
    return max(1.0, float(np.average(totals, weights=[1 / (each.variance * each.values.size) for each in one_ways])))
