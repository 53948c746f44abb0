"""Spending the budget on a question. Measures that rest on the same sums share them, and all share each pass."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mechanisms.privacy.bounded_sums import BoundedSum, Estimate, Wanted, look_at_tails, measure_bounded, order_for
from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.vectors import Order
from mechanisms.products.shared.columns import is_found, reach
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.products.shared.outlines import Outline
from mechanisms.products.statistics.options import Measure, Question
from mechanisms.products.statistics.quantiles import Search, search_together
from mechanisms.schema.model import Schema

_OUTLINE_SHARE = 0.06  # of a mean's or a quantile's budget; more centres it better, and leaves less for the answer
_COUNT_SHARE = 0.3  # of a mean's budget; the count's noise matters only as far as a group's mean is from the centre
_HARM = 0.08  # more takes a higher bound, for less bias and more noise
_ALIKE = 2.5  # deviations within which two counts are taken to be of the same rows
_OFF_CENTRE = 3  # how much a centre one deviation off adds to the variance; more gives up earlier sums sooner
T = TypeVar("T")
Key = tuple[str, str]
"""What people add, and of which column."""
Quantile = tuple[str, float]
"""A column and a rank."""


@dataclass(frozen=True)
class Measured:
    sums: dict[Key, Estimate]
    centres: dict[str, float]
    """What was taken from each value of a column before it was summed."""
    outlines: dict[str, Outline]
    quantiles: dict[Quantile, np.ndarray]
    shares_cut_off: dict[Key, float]

    def rearranged(self, cells: np.ndarray) -> "Measured":
        """With its groups in the order of `cells`."""
        sums = {key: each.summed(lambda values: values[cells]) for key, each in self.sums.items()}
        return replace(self, sums=sums, quantiles={key: each[:, cells] for key, each in self.quantiles.items()})


@dataclass(frozen=True)
class Progress:
    """What a later stage goes on from."""

    measured: Measured
    paid: Budget
    pool: Pool
    sums: dict[GroupSums, BoundedSum]
    searches: dict[Quantile, Search]


def key_of(measure: Measure, schema: Schema) -> Key:
    """The sums that a measure chiefly rests on."""
    if measure.kind in ("sum", "mean"):
        return "values", measure.column
    return ("people" if measure.kind == "people" and schema.max_rows > 1 else "rows"), measure.column


def measure(
    curator: Measurer, question: Question, budget: Budget, rng: np.random.Generator, earlier: Progress | None = None
) -> Progress:
    schema, order, groups = curator.schema, order_for(budget), question.named_groups
    pool = Pool(curator, earlier.pool if earlier else None)
    sums_before, searches_before = (earlier.sums, earlier.searches) if earlier else ({}, {})
    for_sums, for_outlines, for_quantiles = _plan(question, schema, budget)
    outlines = _outlines(pool, question, for_outlines)
    means = [each.column for each in question.measures if each.kind == "mean"]
    centres = {column: _centre(column, outlines[column], budget, earlier) for column in means}

    spending = _added([*for_sums.items(), *((("rows", column), share) for (column, _), share in for_quantiles.items())])
    queries = {key: _query(question, schema, key, centres.get(key[1], 0.0), order) for key in spending}
    wanted = [_wanted(queries[key], schema, share) for key, share in spending.items()]
    looked = dict(zip(spending, look_at_tails(pool, wanted, rng), strict=True))

    # A person in many groups loses more in all than their L2 norm does, and more groups each lose less of it.
    harm = _HARM * (min(groups**0.5, schema.max_rows) if order == 2 else 1) / groups**0.75
    plans = [looked[key].plan(share, harm, groups, sums_before.get(queries[key])) for key, share in for_sums.items()]
    sums = dict(zip(for_sums, measure_bounded(curator, plans), strict=True))
    searches = {}
    for (column, rank), share in for_quantiles.items():
        looks, before = looked["rows", column], searches_before.get((column, rank))
        searches[column, rank] = Search(
            queries["rows", column], rank, outlines[column], looks.tail, looks.left_of(share), groups, before
        )
    search_together(pool, list(searches.values()))
    quantiles = {each: search.found() for each, search in searches.items()}
    cut_off = {key: each.share_cut_off for key, each in sums.items()}
    return Progress(
        Measured(_corrected(sums, outlines), centres, outlines, quantiles, cut_off),
        earlier.paid + budget if earlier else budget,
        pool,
        {queries[key]: each for key, each in sums.items()},
        searches,
    )


def _centre(column: str, outline: Outline, budget: Budget, earlier: Progress | None) -> float:
    """Sums around another centre cannot be pooled, so the earlier one stays unless it adds too much noise."""
    if earlier:
        centre = earlier.measured.centres[column]
        if _OFF_CENTRE * ((centre - outline.mean) / outline.deviation) ** 2 < earlier.paid.units / budget.units:
            return centre
    return float(f"{outline.mean:.9g}")


def _plan(
    question: Question, schema: Schema, budget: Budget
) -> tuple[dict[Key, Budget], dict[str, Budget], dict[Quantile, Budget]]:
    """Each measure has an equal share, which it gives to the sums, the outline and the search that it needs."""
    sums, outlines, quantiles = [], [], []
    means = {each.column for each in question.measures if each.kind == "mean"}
    for each, share in zip(question.measures, budget.split(*[1] * len(question.measures)), strict=True):
        if each.kind in ("mean", "quantile"):
            for_outline, share = share.split(_OUTLINE_SHARE, 1 - _OUTLINE_SHARE)
            outlines.append((each.column, for_outline))
        if each.kind == "quantile":
            quantiles.append(((each.column, each.rank), share))
            continue
        if each.column in means:
            for_count, share = share.split(_COUNT_SHARE, 1 - _COUNT_SHARE)
            sums.append((("rows", each.column), for_count))
        sums.append((key_of(each, schema), share))
    return _added(sums), _added(outlines), _added(quantiles)


def _added(shares: list[tuple[T, Budget]]) -> dict[T, Budget]:
    return {key: total([share for other, share in shares if other == key]) for key, _ in shares}


def _outlines(pool: Pool, question: Question, budgets: dict[str, Budget]) -> dict[str, Outline]:
    schema = pool.curator.schema
    asked = [Outline.query(schema, name, question.where, order_for(budget)) for name, budget in budgets.items()]
    seen = pool.measure_each(asked, list(budgets.values()))
    return {name: Outline.read(schema, query, answer) for name, query, answer in zip(budgets, asked, seen, strict=True)}


def _query(question: Question, schema: Schema, key: Key, centre: float, order: Order) -> GroupSums:
    adds, column = key
    query = question.query(column=column or None, adds=adds, order=order)
    if adds != "values":
        return query
    farthest = max(abs(end - centre) for end in reach(schema, column, question.where)) or abs(centre) or 1.0
    return replace(query, centre=centre, bound=max(farthest, 1e-50))


def _wanted(query: GroupSums, schema: Schema, budget: Budget) -> Wanted:
    most = schema.max_rows * query.bound
    if query.adds == "people":
        most = min(most, query.groups) ** (1 / query.order)
    elif query.adds == "values" and is_found(schema, str(query.column)):
        most = math.inf
    is_count, stand_in = query.adds != "values", replace(query, where=()) if query.where else None
    is_positive = is_count or (not query.centre and reach(schema, str(query.column), query.where)[0] >= 0)
    return Wanted(query, budget, most, is_count, stand_in, is_positive=is_positive)


def _corrected(sums: dict[Key, BoundedSum], outlines: dict[str, Outline]) -> dict[Key, Estimate]:
    def sizes_of(each: BoundedSum) -> np.ndarray:
        return np.asarray(np.maximum(np.abs(each.sums) - each.noise.deviation, 0.1 * each.noise.deviation))

    found = {}
    for (adds, column), each in sums.items():
        weights = sizes_of(each)
        if adds == "values" and (rows := sums.get(("rows", column))):
            # Centred values may cancel out in a group. The heaviest people are where rows are many and values far out.
            far_out = weights / np.maximum(sizes_of(rows), 3 * rows.noise.deviation) / outlines[column].deviation
            weights = sizes_of(rows) * np.hypot(1, far_out) ** 3
        found[adds, column] = each.corrected(weights / weights.sum(), weights / weights.sum())
    return _with_counts_pooled(found)


def _with_counts_pooled(found: dict[Key, Estimate]) -> dict[Key, Estimate]:
    """Where a column seems never to be missing, its count is that of the rows, so a mean is the sum over the rows."""
    counts = {key: each for key, each in found.items() if key[0] == "rows"}
    if not (rows := counts.get(("rows", ""))):
        return found

    def is_alike(other: Estimate) -> bool:
        gaps, variance = rows.values - other.values, rows.variance + other.variance
        is_even = (gaps**2 / variance).mean() < 1 + _ALIKE * math.sqrt(2 / len(gaps)) + _ALIKE / len(gaps)
        return bool(is_even and abs(gaps.sum()) < _ALIKE * math.sqrt(variance.sum()))

    alike = {key: each for key, each in counts.items() if is_alike(each)}
    values = np.average([each.values for each in alike.values()], 0, [1 / each.variance for each in alike.values()])
    return found | {key: each.moved_to(values) for key, each in alike.items()}
