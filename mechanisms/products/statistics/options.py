"""A buyer's question, and its checks against the public schema."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.products.shared.columns import is_quantity, is_yes_or_no
from mechanisms.products.shared.group_sums import MAX_GROUPINGS, MAX_GROUPS, GroupSums
from mechanisms.products.shared.questions import Names, Where, blaming, clauses_of, spelt_alike
from mechanisms.products.statistics.hints import by_hint, grouping_in_words, measure_in_words, measures_hint
from mechanisms.products.statistics.levels import Levels, entry_of, levels_of
from mechanisms.releases.contract import CONDITION, Hint, Options
from mechanisms.schema.conditions import Clause, find_column, some_of
from mechanisms.schema.model import Schema

MAX_MEASURES = 12
_PERCENTILE = re.compile(r"p(0?[1-9]|[1-9]\d)(\.\d)?", re.ASCII)


@dataclass(frozen=True)
class Measure:
    name: str
    """As the buyer wrote it, less any spaces around its parts."""
    kind: str
    """rows, people, sum, mean or quantile."""
    column: str = ""
    rank: float = 0
    """Of a quantile, the share of values that lie below it."""

    def spelt_alike(self, schema: Schema) -> str:
        """The one name of all measures that are this one."""
        if not self.column:
            return self.kind if schema.max_rows > 1 else "rows"
        return f"p{100 * self.rank:.3g}:{self.column}" if self.kind == "quantile" else f"{self.kind}:{self.column}"


@dataclass(frozen=True)
class Question:
    by: tuple[Levels, ...]
    measures: tuple[Measure, ...]
    where: tuple[Clause, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(levels.grouping.size for levels in self.by)

    @property
    def named_groups(self) -> int:
        """Those without other and missing, which are mostly empty."""
        return math.prod(max(len(levels.named), 1) for levels in self.by)

    def cells_in(self, other: "Question") -> np.ndarray:
        """Where each of its groups lies among those of `other`, which groups by the same columns in any order."""
        theirs = [levels.grouping.column for levels in other.by]
        cells = np.arange(math.prod(other.shape)).reshape(other.shape)
        return cells.transpose([theirs.index(levels.grouping.column) for levels in self.by]).ravel()

    def query(self, **more: Any) -> GroupSums:
        return GroupSums(tuple(levels.grouping for levels in self.by), self.where, **more)


class StatisticsOptions(Options):
    measures: Names = pydantic.Field(
        ["rows"],
        min_length=1,
        max_length=MAX_MEASURES,
        title="Measures",
        description="rows, people, or sum:C, mean:C, median:C, p90:C and so on for a number column C. "
        "They share the budget, so fewer are sharper.",
    )
    by: Names = pydantic.Field(
        [],
        max_length=MAX_GROUPINGS,
        title="Group by",
        description="Up to four columns. A number takes a width, as in age:10, and a time a unit, as in date:month.",
    )
    where: Where = {}

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        return {"measures": measures_hint(schema), "by": by_hint(schema), "where": CONDITION}

    @classmethod
    def entry_in_words(cls, option: str, entry: str) -> str:
        return measure_in_words(entry) if option == "measures" else grouping_in_words(entry)

    @classmethod
    def example(cls, schema: Schema) -> dict[str, Any]:
        """Every kind of measure, by the first column."""
        numbers = [field.name for field in schema.columns if is_quantity(field) and not is_yes_or_no(field)][-1:]
        measures = [f"{kind}:{name}" for name in numbers for kind in ("sum", "mean", "median")]
        return {"by": [schema.columns[0].name], "measures": ["rows", "people", *measures]}

    def check(self, schema: Schema) -> None:
        self.question(schema)

    def topic(self, schema: Schema) -> Self:
        question = self.question(schema)
        alike = {
            "measures": sorted({each.spelt_alike(schema) for each in question.measures}),
            "by": sorted(entry_of(levels, schema) for levels in question.by),
            "where": spelt_alike(self.where, schema),
        }
        return super().topic(schema).model_copy(update=alike)

    def question(self, schema: Schema) -> Question:
        where = clauses_of(self.where, schema)
        with blaming("measures"):
            measures = tuple(dict.fromkeys(parse_measure(name, schema) for name in self.measures))
        with blaming("by"):
            question = Question(tuple(levels_of(entry, schema, where) for entry in self.by), measures, where)
            if len({levels.grouping.column for levels in question.by}) < len(self.by):
                raise InputError("Name each column once.")
            if (groups := math.prod(question.shape)) > MAX_GROUPS:
                raise InputError(
                    f"These columns make {groups:,} groups, with those for other and missing values, and the limit is "
                    f"{MAX_GROUPS:,}. Choose fewer or coarser columns, or filter them."
                )
        return question


def parse_measure(name: str, schema: Schema) -> Measure:
    kind, colon, column = (part.strip() for part in name.partition(":"))
    name, kind = f"{kind}{colon}{column}", kind.lower()
    if kind in ("rows", "people") and not colon:
        return Measure(name, kind)
    if not column or not (kind in ("sum", "mean", "median") or _PERCENTILE.fullmatch(kind)):
        raise InputError(
            f'"{name[:200]}" is not a measure. Choose rows, people, or sum:C, mean:C, median:C or p1:C to p99:C '
            "for a number column C."
        )
    if not is_quantity(find_column(column, schema)):
        numbers = [field.name for field in schema.columns if is_quantity(field)]
        way_out = f"Choose from {some_of(numbers)}." if numbers else "Count rows or people instead."
        raise InputError(f'"{column}" does not hold numbers, so it has no {kind}. {way_out}')
    if kind != "mean" and is_yes_or_no(schema[column]):
        raise InputError(f'"{column}" does not hold numbers, so it has no {kind}. Its mean is the share that say yes.')
    if kind in ("sum", "mean"):
        return Measure(name, kind, column)
    return Measure(name, "quantile", column, 0.5 if kind == "median" else float(kind[1:]) / 100)
