"""What an owner checks, from the public schema alone, before answering a query for another node.

A query's sensitivity is proved for the parameters that a product gives it. Another node may give any, so each check
admits only those for which the proof holds, and for which no data can make the query fail or change shape.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

from mechanisms.errors import InputError
from mechanisms.privacy.bounding import RowCounts
from mechanisms.privacy.contributions import Overlap, PeopleByRows, Surplus
from mechanisms.privacy.during import During
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount, Query
from mechanisms.schema.fields import MAX_ROWS_PER_PERSON, Field
from mechanisms.schema.model import Kind, Schema
from mechanisms.schema.number_line import MAX_MAGNITUDE
from mechanisms.schema.periods import Period

MAX_CELLS = 1_000_000
MAX_AXES = 4
_MAX_CUTS = 32_768
PASSES_OF_A_SORT = 4


@dataclass(frozen=True)
class Rule:
    takes: tuple[Kind, ...]
    check: Callable[[Any, Schema], None] = lambda query, schema: None
    passes: Callable[[Any], int] = lambda query: 1
    """About how many passes over one column the answer takes, in time and in memory."""


Rules = Mapping[type[Query], Rule]


def need(holds: bool, cause: str) -> None:
    if not holds:
        raise InputError(cause)


def within(name: str, values: Sequence[float], low: float, high: float) -> None:
    """NaN is within nothing."""
    need(all(low <= value <= high for value in values), f"Its {name} must lie between {low:g} and {high:g}.")


def check_cuts(cuts: Sequence[float]) -> None:
    """A search among unsorted cuts starts from where the last row fell, so one person could move all the others."""
    need(len(cuts) <= _MAX_CUTS, f"It may have at most {_MAX_CUTS:,} cuts.")
    within("cuts", cuts, -2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE)
    need(all(low <= high for low, high in pairwise(cuts)), "Its cuts must be in rising order.")


def check_columns(names: Sequence[str], schema: Schema, most: int) -> list[Field]:
    need(1 <= len(names) <= most, f"It needs 1 to {most} columns.")
    need(len(set(names)) == len(names), "It names a column twice.")
    known = {field.name: field for field in schema.columns}
    for name in names:
        need(name in known, f"{name[:200]!r} is not a column that can be measured.")
    return [known[name] for name in names]


def check_axes(axes: Sequence[Axis], schema: Schema) -> None:
    fields = check_columns([axis.column for axis in axes], schema, MAX_AXES)
    for axis, field in zip(axes, fields, strict=True):
        need(not (field.is_category and axis.cuts), "A category column takes no cuts.")
        check_cuts(axis.cuts)
        need(not axis.codes or list(axis.codes) == schema.codes(field.name), "Its codes are not the column's.")
        cells = replace(axis, merged=()).size(schema)
        need(len(axis.merged) in (0, cells), f'It must merge all {cells} cells of "{field.name}", or none.')
        within("merged cells", axis.merged, 0, cells - 1)


def check_bound(query: RowCounts) -> None:
    within("bound on rows", [query.bound.rows], 1, MAX_ROWS_PER_PERSON)
    within("bound on squares", [query.bound.squares], 1, MAX_ROWS_PER_PERSON**2)


def with_periods(rules: Rules) -> Rules:
    """Each of these queries may also be asked of one period, whose schema it must then fit."""

    def check(query: During, schema: Schema) -> None:
        need(Period.read(asdict(query.period), schema) == query.period, "Its period must lie within the data's.")
        rule = rules.get(type(query.query))
        need(rule is not None and schema.kind in rule.takes, "Its own query is not one that this product asks.")
        rules[type(query.query)].check(query.query, query.period.narrowed(schema))

    def passes(query: During) -> int:
        return rules[type(query.query)].passes(query.query) + 1

    return {**rules, During: Rule(("table", "mobility"), check, passes)}


def _marginal(query: Marginal, schema: Schema) -> None:
    check_bound(query)
    check_axes(query.axes, schema)


def _passes_for_marginal(query: Marginal) -> int:
    return len(query.axes) + PASSES_OF_A_SORT * (query.bound.squares < query.bound.rows**2)


def _surplus(query: Surplus, schema: Schema) -> None:
    within("numbers of rows", [query.after, query.most], 1, MAX_ROWS_PER_PERSON)


def _overlap(query: Overlap, schema: Schema) -> None:
    within("fewest rows", [query.fewest], 2, MAX_ROWS_PER_PERSON)
    check_axes([query.axis], schema)


HEAD_COUNT: Rules = {HeadCount: Rule(("table", "mobility"))}
BOUNDING: Rules = {
    PeopleByRows: Rule(("table",)),
    Surplus: Rule(("table",), _surplus),
    Overlap: Rule(("table",), _overlap, lambda query: PASSES_OF_A_SORT),
}
"""What a product asks in order to bound a person's rows."""
MARGINALS: Rules = {Marginal: Rule(("table",), _marginal, _passes_for_marginal)}
