"""Measures a table in stages: each column alone, then the relations between columns, and last a buyer's wishes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Chooser, Measurer
from mechanisms.products.synthetic_table.columns import budget_to_count_again, count_columns, row_count
from mechanisms.products.synthetic_table.draft import TableDraft
from mechanisms.products.synthetic_table.histories.fitting import HistoryDraft, draft_histories
from mechanisms.products.synthetic_table.recalling import Recalling
from mechanisms.products.synthetic_table.relations import Given
from mechanisms.products.synthetic_table.tables import Table, Wanted
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import declared_rules

_HEAD_COUNT_SHARE = 0.005  # small, since the count only plans the rest
_EXPOSURE_A_COLUMN = 30  # see `measure_contributions`; flat from 20 to 50 on four tables
_OWN_SHARE = 0.2  # more serves a buyer's wishes better, and each such buyer costs the ledger more
_RISE_TO_COUNT_AGAIN = 1.1  # times the budget that the columns were counted for
_RISE_TO_PLAN_AGAIN = 1  # a stage over all before it; less finds finer grids sooner, and counts them with less
_EARLIER_WORTH = 0.5  # of earlier stages to a new plan; more counts the columns better, and leaves less for relations


@dataclass(frozen=True)
class Draft:
    """All that the stages so far have measured."""

    curator: Measurer
    tables: TableDraft | HistoryDraft
    whole: Budget
    """Of the order that the columns were counted for."""


def own_share(schema: Schema) -> float:
    return _OWN_SHARE if len(schema.columns) > 1 else 0


def in_one_stage(curator: Measurer, budget: Budget, wanted: Wanted, rng: np.random.Generator) -> Draft:
    return Draft(curator, _planned(curator, budget, budget.share(0), wanted, rng), budget)


def first_stage(curator: Chooser, budget: Budget, rng: np.random.Generator) -> Draft:
    recalling, coming = Recalling(curator), _coming(curator.schema, budget)
    return Draft(recalling, _planned(recalling, budget + coming, coming, Wanted(), rng), budget + coming)


def next_stage(draft: Draft, spent: Budget, budget: Budget, wanted: Wanted, rng: np.random.Generator) -> Draft:
    """The larger it is beside what was `spent`, the more it does afresh."""
    curator, tables, paid = draft.curator, draft.tables, spent + budget
    assert isinstance(curator, Recalling)
    coming = _coming(curator.schema, paid)
    is_large = budget.units >= _RISE_TO_PLAN_AGAIN * spent.units
    if is_large:
        with curator.recalling():
            tables = _planned(curator, budget + coming + spent.share(_EARLIER_WORTH), coming, wanted, rng, tables)
    is_rise = not is_large and paid.units > _RISE_TO_COUNT_AGAIN * draft.whole.units and wanted == Wanted()
    if isinstance(tables, TableDraft) and (is_rise or _is_alone(curator.schema)):
        tables = _sharpened(tables, paid + coming, draft.whole, coming, rng)
    elif not is_large:
        tables.buy(budget, wanted)
        return draft
    return Draft(curator, tables, paid + coming)


def _coming(schema: Schema, before: Budget) -> Budget:
    """The last stage of an order whose other stages cost so much."""
    return before.times(own_share(schema) / (1 - own_share(schema)))


def _is_alone(schema: Schema) -> bool:
    return len(schema.columns) == 1 and not schema.columns[0].is_time


def _planned(
    curator: Measurer,
    budget: Budget,
    coming: Budget,
    wanted: Wanted,
    rng: np.random.Generator,
    earlier: TableDraft | HistoryDraft | None = None,
) -> TableDraft | HistoryDraft:
    """It shares out `budget`, but spends only what the curator has left."""
    names = [field.name for field in curator.schema.columns]
    people = measure_contributions(curator, budget, _EXPOSURE_A_COLUMN * math.sqrt(len(names)))
    if len(people.by_size) > 1:
        before = earlier if isinstance(earlier, HistoryDraft) else None
        return draft_histories(curator, people, budget, coming, wanted, rng, before)
    expected = people.kept or curator.people_to_plan_with(budget.share(_HEAD_COUNT_SHARE))
    counted = count_columns(curator, people, expected, budget, _is_alone(curator.schema))
    table = Table(curator, people, row_count(counted.values()), counted, declared_rules(curator.schema), coming)
    table = table.with_pairs(budget).with_cycles(budget, names)
    table = table.planned(table.left.share(1 - wanted.among(names).share), len(table.counted))
    draft = TableDraft(table, table.left, Given(), rng, earlier if isinstance(earlier, TableDraft) else None)
    draft.begin(curator.left, wanted)
    return draft


def _sharpened(
    earlier: TableDraft, whole: Budget, before: Budget, coming: Budget, rng: np.random.Generator
) -> TableDraft:
    """The same grids, counted again for an order that has risen from `before` to `whole`, and then more relations."""
    table, curator = replace(earlier.table, coming=coming, coarse={}), earlier.table.curator
    for_counts = curator.left
    if not _is_alone(curator.schema):
        for_counts = budget_to_count_again(curator, table.people.bound, table.rows, whole, whole - before)
    table = table.counted_again(for_counts) if for_counts.units else table
    for_relations = earlier.whole + table.left
    draft = TableDraft(table.planned(for_relations, len(table.counted)), for_relations, Given(), rng, earlier)
    draft.buy(curator.left, Wanted())
    return draft
