"""Spending the budget on a question. Measures that rest on the same sums share them, and all share each pass."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounded_sums import BoundedSum, Estimate, Wanted, look_at_tails, measure_bounded, order_for
from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.tails import Tail
from mechanisms.products.shared.columns import is_found, reach
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.products.shared.outlines import Outline
from mechanisms.products.statistics.options import Measure, Question
from mechanisms.products.statistics.quantiles import ROUNDS, Search
from mechanisms.schema.model import Schema

_OUTLINE_SHARE = 0.06  # of a mean's or a quantile's budget; more centres it better, and leaves less for the answer
_COUNT_SHARE = 0.3  # of a mean's budget; the count's noise matters only as far as a group's mean is from the centre
_HARM = 0.08  # more takes a higher bound, for less bias and more noise
_ALIKE = 2.5  # deviations within which two counts are taken to be of the same rows
Key = tuple[str, str]
"""What people add, and of which column."""


@dataclass(frozen=True)
class Measured:
    sums: dict[Key, Estimate]
    centres: dict[str, float]
    """What was taken from each value of a column before it was summed."""
    outlines: dict[str, Outline]
    quantiles: dict[Measure, np.ndarray]
    shares_cut_off: dict[Key, float]


def key_of(measure: Measure, schema: Schema) -> Key:
    """The sums that a measure chiefly rests on."""
    if measure.kind in ("sum", "mean"):
        return "values", measure.column
    return ("people" if measure.kind == "people" and schema.max_rows > 1 else "rows"), measure.column


def measure(curator: Measurer, question: Question, budget: Budget, rng: np.random.Generator) -> Measured:
    schema, order = curator.schema, order_for(budget)
    for_sums, for_outlines, for_quantiles = _plan(question, schema, budget)
    asked = [Outline.query(schema, column, question.where, order) for column in for_outlines]
    seen = curator.measure_each(asked, list(for_outlines.values())) if asked else []
    outlines = {name: Outline.read(schema, *pair) for name, *pair in zip(for_outlines, asked, seen, strict=True)}  # type: ignore[arg-type]
    centres = {
        each.column: float(f"{outlines[each.column].mean:.9g}") for each in question.measures if each.kind == "mean"
    }

    spenders: defaultdict[Key, list[Budget]] = defaultdict(list, {key: [share] for key, share in for_sums.items()})
    for each, share in for_quantiles.items():
        spenders[key_of(each, schema)].append(share)
    wanted = {key: _wanted(question, schema, key, centres.get(key[1], 0.0), budget) for key in spenders}
    looked = look_at_tails(curator, list(wanted.values()), [total(shares) for shares in spenders.values()], rng)
    tails: dict[Key, tuple[Tail, float]] = dict(zip(wanted, looked, strict=True))

    def after_looking(key: Key, share: Budget) -> Budget:
        return share.share(tails[key][1] * (1 - 1e-9))

    sums: dict[Key, BoundedSum] = {}
    if for_sums:
        groups = question.named_groups
        harm = _HARM * (min(groups**0.5, schema.max_rows) if order == 2 else 1) / groups**0.75
        budgets = [after_looking(key, share) for key, share in for_sums.items()]
        found = measure_bounded(
            curator,
            [wanted[key] for key in for_sums],
            [tails[key][0] for key in for_sums],
            budgets,
            [harm] * len(budgets),
            [groups] * len(budgets),
        )
        sums = dict(zip(for_sums, found, strict=True))
    searches = {}
    for each, share in for_quantiles.items():
        key = key_of(each, schema)
        query, outline = wanted[key].query, outlines[each.column]
        assert isinstance(query, GroupSums)
        searches[each] = Search(
            query, each.rank, outline, tails[key][0], after_looking(key, share), question.named_groups
        )
    _search(curator, list(searches.values()))
    quantiles = {each: search.found() for each, search in searches.items()}
    return Measured(
        _corrected(sums, outlines),
        centres,
        outlines,
        quantiles,
        {key: each.share_cut_off for key, each in sums.items()},
    )


def _plan(
    question: Question, schema: Schema, budget: Budget
) -> tuple[dict[Key, Budget], dict[str, Budget], dict[Measure, Budget]]:
    """Each measure has an equal share, which it gives to the sums, the outline and the search that it needs."""
    sums: defaultdict[Key, list[Budget]] = defaultdict(list)
    outlines: defaultdict[str, list[Budget]] = defaultdict(list)
    quantiles, means = {}, {each.column for each in question.measures if each.kind == "mean"}
    for each, share in zip(question.measures, budget.split(*[1] * len(question.measures)), strict=True):
        if each.kind in ("mean", "quantile"):
            outlines[each.column].append(share.share(_OUTLINE_SHARE))
            share -= outlines[each.column][-1]
        if each.kind == "quantile":
            quantiles[each] = share
            continue
        if each.column in means:
            sums["rows", each.column].append(share.share(_COUNT_SHARE))
            share -= sums["rows", each.column][-1]
        sums[key_of(each, schema)].append(share)
    return (
        {key: total(each) for key, each in sums.items()},
        {key: total(each) for key, each in outlines.items()},
        quantiles,
    )


def _wanted(question: Question, schema: Schema, key: Key, centre: float, budget: Budget) -> Wanted:
    adds, column = key
    query = question.query(column=column or None, adds=adds, order=order_for(budget))
    most = float(min(schema.max_rows, query.groups) ** (1 / query.order) if adds == "people" else schema.max_rows)
    if adds == "values":
        farthest = max(abs(end - centre) for end in reach(schema, column, question.where)) or abs(centre) or 1.0
        query = replace(query, centre=centre, bound=max(farthest, 1e-50))
        most = math.inf if is_found(schema, column) else most * query.bound
    return Wanted(query, most, adds != "values", replace(query, where=()) if question.where else None)


def _search(curator: Measurer, searches: list[Search]) -> None:
    for number in range(len(ROUNDS) if searches else 0):
        budgets = [search.budgets[number] for search in searches]
        answers = curator.measure_each([search.next_query() for search in searches], budgets)
        for search, seen in zip(searches, answers, strict=True):
            search.learn(seen)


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
    """Where a column seems never to be missing, its count is the count of rows. A mean is then the sum over the rows."""
    counts = {key: each for key, each in found.items() if key[0] == "rows"}
    if not (rows := counts.get(("rows", ""))):
        return found

    def is_alike(other: Estimate) -> bool:
        gaps, variance = rows.values - other.values, rows.variance + other.variance
        is_even = (gaps**2 / variance).mean() < 1 + _ALIKE * math.sqrt(2 / len(gaps)) + _ALIKE / len(gaps)
        return bool(is_even and abs(gaps.sum()) < _ALIKE * math.sqrt(variance.sum()))

    alike = {key: each for key, each in counts.items() if is_alike(each)}
    values = np.average([each.values for each in alike.values()], 0, [1 / each.variance for each in alike.values()])
    return found | {key: replace(each, values=values) for key, each in alike.items()}
