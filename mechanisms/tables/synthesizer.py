"""Fits a table's model: first each column alone, then the relations between columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import Schema
from mechanisms.privacy.budget import Budget, Currency, total
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal, cell_noise
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.tables.cells import Coarsening, coarsen, denoise, fine_axis
from mechanisms.tables.model import ColumnModel, TableModel
from mechanisms.tables.relations import Plan, Relations, Wishes
from mechanisms.tables.spikes import Search, find_spikes
from mechanisms.tables.steps import Ruler, find_steps

_PEOPLE_SHARE = 0.02
_ONLY_COLUMN_SHARE = 0.9  # the rest is for its step, its spikes and the head count


@dataclass(frozen=True)
class PeopleByRows(Query):
    """People with one row, with two, and so on. A person is in one cell."""

    label = "rows a person"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (schema.max_rows,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.bincount(partition.rows_of_person, minlength=partition.schema.max_rows + 1)[1:]


@dataclass(frozen=True)
class Fitted:
    """The model, and the noisy measurements that it was fitted to."""

    model: TableModel
    one_ways: list[tuple[Marginal, Measurement]]
    """Each column on its fine grid, in the schema's order."""
    joints: list[tuple[Marginal, Measurement]]


def plan_one_ways(
    schema: Schema, budget: Budget, people: int, steps: Mapping[str, float] | None = None
) -> tuple[list[Axis], tuple[Budget, ...]]:
    """Each column's fine grid and its budget. Few people get coarser grids, and a larger share for them."""
    noise = cell_noise(schema, budget.share(1 / len(schema.columns)))
    clarity = max(people, 1) / noise.deviation
    cells = int(np.clip(clarity / 4, 8, 128))
    axes = [fine_axis(schema, field, cells, (steps or {}).get(field.name)) for field in schema.columns]
    share = float(np.clip(5 / math.sqrt(clarity), 0.15, 0.5)) if len(axes) > 1 else _ONLY_COLUMN_SHARE
    # Larger grids get more, in the proportion that makes the summed error least.
    power = 2 / 3 if budget.currency is Currency.RHO else 1 / 2
    return axes, budget.share(share).split(*(axis.size(schema) ** power for axis in axes))


def synthesize(
    curator: Measurer,
    schema: Schema,
    budget: Budget,
    target: str | None,
    rng: np.random.Generator,
    marginals: Sequence[Sequence[str]] = (),
) -> Fitted:
    names = [field.name for field in schema.columns]
    for_people = budget.share(_PEOPLE_SHARE if schema.max_rows > 1 else _PEOPLE_SHARE / 4)
    people = curator.measure(PeopleByRows(), for_people)
    steps, for_steps = find_steps(curator, budget)
    fine, budgets = plan_one_ways(schema, budget, int(people.values.sum()), steps)
    queries = [Marginal((axis,)) for axis in fine]
    one_ways = curator.measure_each(queries, budgets)
    rows = _row_count(one_ways)
    shares = [denoise(field, measured, rows) for field, measured in zip(schema.columns, one_ways, strict=True)]
    searches = {
        field.name: Search.within(Ruler.of(schema, field, steps.get(field.name)), axis, each * rows)
        for field, axis, each in zip(schema.columns, fine, shares, strict=True)
        if not field.is_category
    }
    left = budget - for_people - for_steps - total(budgets) - find_spikes(curator, searches, budget)

    sets = dict.fromkeys(frozenset(map(names.index, each)) for each in marginals)
    wishes = Wishes(names.index(target) if target else None, list(sets))
    plan = Plan.afforded(schema, left.share(1 - wishes.share), rows)
    coarse = [
        coarsen(field, axis, measured, each, plan.least_rows / rows, plan.most_cells)
        for field, axis, measured, each in zip(schema.columns, fine, one_ways, shares, strict=True)
    ]
    relations = Relations(curator, coarse, rows, wishes, rng)
    columns = [
        _column(each, factor, searches.get(name), rows)
        for name, each, factor in zip(names, coarse, relations.fit(left, plan.marginals), strict=True)
    ]
    named = [[axis.column for axis in query.axes] for query, _ in relations.joints]
    model = TableModel(schema, round(rows), columns, _group_shares(people), named)
    return Fitted(model, list(zip(queries, one_ways, strict=True)), relations.joints)


def _column(coarse: Coarsening, factor: np.ndarray, search: Search | None, rows: float) -> ColumnModel:
    cells = np.array(coarse.axis.cuts), np.array(coarse.axis.merged), coarse.fine_shares, factor
    if search is None:
        return ColumnModel(*cells)
    spikes = search.ruler.values(np.array(list(search.found)))
    return ColumnModel(*cells, search.ruler.step, spikes, np.array(list(search.found.values())) / rows)


def _row_count(one_ways: list[Measurement]) -> float:
    totals = [each.values.sum() for each in one_ways]
    return max(1.0, float(np.average(totals, weights=[1 / (each.variance * each.values.size) for each in one_ways])))


def _group_shares(people: Measurement) -> np.ndarray:
    counts = np.where(people.values > 2 * people.noise.deviation, people.values, 0.0)
    counts[0] += not counts.any()
    shares: np.ndarray = counts / counts.sum()
    return shares
