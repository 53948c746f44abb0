"""`statistics`, as the registry knows it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import tell_of_row_limit
from mechanisms.privacy.curator import Measurer
from mechanisms.products.shared.group_sums import GROUP_SUMS
from mechanisms.products.shared.questions import write_table
from mechanisms.products.statistics import fidelity
from mechanisms.products.statistics.answers import Answers, Line
from mechanisms.products.statistics.charts import charts
from mechanisms.products.statistics.files import FILE, TOTALS, headings
from mechanisms.products.statistics.forecast import expected_error, half_width
from mechanisms.products.statistics.measuring import Progress, measure
from mechanisms.products.statistics.options import Question, StatisticsOptions
from mechanisms.releases.contract import Loading, Product, number_fields
from mechanisms.schema.fields import Field
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class _Model:
    schema: Schema
    question: Question
    progress: Progress

    def answers(self, options: StatisticsOptions) -> Answers:
        """As this buyer ordered and spelt them."""
        asked = options.question(self.schema)
        return Answers(self.schema, asked, self.progress.measured.rearranged(asked.cells_in(self.question)))


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: StatisticsOptions, rng: np.random.Generator
) -> _Model:
    question = options.question(schema)
    return _Model(schema, question, measure(curator, question, tell_of_row_limit(curator, budget), rng))


def _extend(
    curator: Measurer, earlier: _Model, spent: Budget, budget: Budget, _: StatisticsOptions, rng: np.random.Generator
) -> _Model:
    budget = tell_of_row_limit(curator, budget, spent)
    return replace(earlier, progress=measure(curator, earlier.question, budget, rng, earlier.progress))


def _write(model: _Model, options: StatisticsOptions, rng: np.random.Generator, out: Path) -> None:
    answers = model.answers(options)
    header = headings(options.by, answers.schema)
    write_table(out / FILE, [header, *_cells(answers.lines())])
    write_table(out / TOTALS, [header, *_cells(answers.totals())])


def _facts(model: _Model, options: StatisticsOptions) -> dict[str, Any]:
    answers = model.answers(options)
    reached = half_width(answers.lines()) if options.period else None
    return {"shares_cut_off": answers.shares_cut_off()} | ({"error_reached": reached} if reached else {})


def _cells(lines: Iterable[Line]) -> Iterator[list[str]]:
    safe = cache(inert)
    for labels, name, numbers in lines:
        yield [*map(safe, (*labels, name)), *(f"{number + 0.0:.15g}" for number in numbers)]


def _most_bytes(schema: Schema, people: int, options: StatisticsOptions) -> int:
    question = options.question(schema)
    texts = [*(levels.labels for levels in question.by), [each.name for each in question.measures]]
    line = sum(max(len(text.encode()) for text in each) + 3 for each in texts) + 70
    return 2 * line * math.prod(question.shape) * len(question.measures)


def _tables(schema: Schema, options: Mapping[str, Any]) -> dict[str, Sequence[Field]]:
    names = headings(options.get("by", ()), schema)
    fields = [*(Field.model_construct(name=name) for name in names[:-3]), *number_fields(*names[-3:])]
    return {FILE: fields, TOTALS: fields}


STATISTICS = Product(
    name="statistics",
    title="Statistics",
    summary="Counts, sums, means and quantiles by group, each with a 95% interval that allows for the privacy.",
    question="How many, how much, by group?",
    error_in_brief="An average group's figure is within about ±{percent}%.",
    takes=("table",),
    options=StatisticsOptions,
    fit=_fit,
    extend=_extend,
    write=_write,
    facts=_facts,
    expected_error=expected_error,
    most_bytes=_most_bytes,
    tables=_tables,
    loading=Loading(FILE, f'table = pandas.read_csv("{FILE}", keep_default_na=False, na_values=[""])'),
    charts=charts,
    compare_with_raw=fidelity.compare,
    joint_fit=_fit,
    joint_queries=GROUP_SUMS,
)
