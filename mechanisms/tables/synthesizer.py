"""Select, measure and fit: each round buys the marginals that the model so far gets most wrong."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mechanisms.data.partition import Partition
from mechanisms.data.schema import Schema
from mechanisms.privacy.budget import Budget, Currency, total
from mechanisms.privacy.curator import Curator, Measurement
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.privacy.scores import Misfit
from mechanisms.tables.cells import Coarsening, coarsen, fine_axis
from mechanisms.tables.mixture import Fitter, Observation, marginal
from mechanisms.tables.model import ColumnModel, TableModel

_PEOPLE_SHARE = 0.02
_SELECTION_SHARE = 0.1
_MAX_ROUNDS = 10
_STEPS_A_ROUND, _FINAL_STEPS = 80, 300
_MAX_CANDIDATES = 1_500
_MAX_CELLS = 10_000
_TARGET_WEIGHT = 2

Columns = tuple[int, ...]


@dataclass(frozen=True)
class PeopleByRows(Query):
    """People with one row, with two, and so on. A person is in one cell."""

    @property
    def label(self) -> str:
        return "rows a person"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (schema.max_rows,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=1, l2=1)

    def answer(self, partition: Partition) -> np.ndarray:
        return np.bincount(partition.rows_of_person, minlength=partition.schema.max_rows + 1)[1:]


@dataclass(frozen=True)
class Fitted:
    """The model, and the noisy measurements that it was fitted to."""

    model: TableModel
    one_ways: list[tuple[Marginal, Measurement]]
    """Each column on its fine grid, in the schema's order."""
    joints: list[tuple[Marginal, Measurement]]


def plan_one_ways(schema: Schema, budget: Budget, people: int) -> tuple[list[Axis], tuple[Budget, ...]]:
    """Each column's fine grid and its budget. Few people get coarser grids, and a larger share for them."""
    noise = Noise.bought(budget.share(1 / len(schema.columns)), Marginal(()).sensitivity(schema))
    clarity = max(people, 1) / noise.deviation
    axes = [fine_axis(schema, field, int(np.clip(clarity / 4, 8, 128))) for field in schema.columns]
    share = float(np.clip(3 / math.sqrt(clarity), 0.15, 0.5)) if len(axes) > 1 else 1 - 2 * _PEOPLE_SHARE
    # Larger grids get more, in the proportion that makes the summed error least.
    power = 2 / 3 if budget.currency is Currency.RHO else 1 / 2
    return axes, budget.share(share).split(*(axis.size(schema) ** power for axis in axes))


def synthesize(
    curator: Curator, schema: Schema, budget: Budget, target: str | None, rng: np.random.Generator
) -> Fitted:
    for_people = budget.share(_PEOPLE_SHARE if schema.max_rows > 1 else _PEOPLE_SHARE / 4)
    people = curator.measure(PeopleByRows(), for_people)
    fine, budgets = plan_one_ways(schema, budget, int(people.values.sum()))
    queries = [Marginal((axis,)) for axis in fine]
    one_ways = curator.measure_each(queries, budgets)
    left = budget - for_people - total(budgets)
    rows = _row_count(one_ways)
    plan = _Plan.afforded(schema, left, rows)
    coarse = [
        coarsen(field, axis, measured, rows, plan.least_rows, plan.most_cells)
        for field, axis, measured in zip(schema.columns, fine, one_ways, strict=True)
    ]
    names = [field.name for field in schema.columns]
    factors, joints = _fit_joint(curator, coarse, rows, left, plan, names.index(target) if target else None, rng)
    columns = [
        ColumnModel(np.array(each.axis.cuts), np.array(each.axis.merged), each.fine_shares, factor)
        for each, factor in zip(coarse, factors, strict=True)
    ]
    named = [[axis.column for axis in query.axes] for query, _ in joints]
    model = TableModel(schema, round(rows), columns, _group_shares(people), named)
    return Fitted(model, list(zip(queries, one_ways, strict=True)), joints)


@dataclass(frozen=True)
class _Plan:
    """How many marginals to buy and how fine, from the budget and the noisy row count."""

    marginals: int
    least_rows: float
    most_cells: int

    @classmethod
    def afforded(cls, schema: Schema, budget: Budget, rows: float) -> "_Plan":
        width = len(schema.columns)
        if width == 1:
            return cls(0, 0, 1)
        sensitivity = Marginal(()).sensitivity(schema)
        marginals = min(8 * width, math.comb(width, 2) + math.comb(width, 3), 300)
        while True:
            clarity = rows / Noise.bought(budget.share(1 / marginals), sensitivity).deviation
            if marginals == 1 or clarity >= 250 * marginals / width:
                break
            marginals -= 1
        return cls(marginals, 3 * rows / clarity, int(np.clip(0.5 * math.sqrt(clarity), 3, 32)))


def _fit_joint(
    curator: Curator,
    coarse: list[Coarsening],
    rows: float,
    budget: Budget,
    plan: _Plan,
    target: int | None,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], list[tuple[Marginal, Measurement]]]:
    axes = [each.axis for each in coarse]
    sizes = [axis.size(curator.schema) for axis in axes]
    fitter = Fitter([each.shares for each in coarse], rng)
    seen = [Observation((c,), each.counts / rows, each.variances / rows**2) for c, each in enumerate(coarse)]
    measured: list[Columns] = []
    joints = []
    rounds = min(_MAX_ROUNDS, plan.marginals)
    counts = [len(part) for part in np.array_split(range(plan.marginals), rounds)][::-1] if rounds else []
    for count, for_round in zip(counts, budget.split(*counts), strict=True):
        candidates = _candidates(sizes, measured, target, rng)
        if not candidates:
            break
        count = min(count, len(candidates))
        for_choice, for_counts = for_round.split(_SELECTION_SHARE, 1 - _SELECTION_SHARE)
        budgets = for_counts.split(*[1] * count)
        queries = [_marginal(axes, columns) for columns in candidates]
        error = Noise.bought(budgets[0], queries[0].sensitivity(curator.schema)).mean_error
        factors = fitter.factors
        estimates = [np.rint(marginal(factors, columns) * rows).astype(np.int64) for columns in candidates]
        # A marginal is worth buying where the model's error passes what the noise would bring.
        penalties = [round(0.7 * error * estimate.size) for estimate in estimates]
        weights = [_TARGET_WEIGHT if target in columns else 1 for columns in candidates]
        chosen = curator.choose(Misfit(queries, estimates, penalties, weights), for_choice, count)
        for index, answer in zip(chosen, curator.measure_each([queries[i] for i in chosen], budgets), strict=True):
            measured.append(candidates[index])
            joints.append((queries[index], answer))
            seen.append(Observation(candidates[index], answer.values / rows, answer.variance / rows**2))
        fitter.fit(seen, _STEPS_A_ROUND)
    fitter.fit(seen, _FINAL_STEPS)
    return fitter.factors, joints


def _marginal(axes: list[Axis], columns: Columns) -> Marginal:
    return Marginal(tuple(axes[column] for column in columns))


def _candidates(
    sizes: list[int], measured: list[Columns], target: int | None, rng: np.random.Generator
) -> list[Columns]:
    """Pairs, and triples that extend a measured pair; a random part of them if there are too many."""
    varying = [column for column, size in enumerate(sizes) if size > 1]
    measured_pairs = {pair for columns in measured for pair in combinations(columns, 2)}
    triples = {tuple(sorted({*pair, third})) for pair in measured_pairs for third in varying if third not in pair}
    candidates: list[Columns] = []
    for group in (list(combinations(varying, 2)), sorted(triples)):
        small = [columns for columns in group if math.prod(sizes[column] for column in columns) <= _MAX_CELLS]
        shuffled = sorted((small[i] for i in rng.permutation(len(small))), key=lambda columns: target not in columns)
        candidates += shuffled[:_MAX_CANDIDATES]
    # The widest column goes last, where the mixture handles it with one matrix product.
    return [tuple(sorted(columns, key=lambda column: (sizes[column], column))) for columns in candidates]


def _row_count(one_ways: list[Measurement]) -> float:
    totals = [each.values.sum() for each in one_ways]
    return max(1.0, float(np.average(totals, weights=[1 / (each.variance * each.values.size) for each in one_ways])))


def _group_shares(people: Measurement) -> np.ndarray:
    counts = np.where(people.values > 2 * people.noise.deviation, people.values, 0.0)
    counts[0] += not counts.any()
    shares: np.ndarray = counts / counts.sum()
    return shares
