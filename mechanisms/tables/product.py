"""`synthetic-table`, as the registry knows it."""

from pathlib import Path

import numpy as np
import pydantic

from mechanisms.data.output import write_rows
from mechanisms.data.schema import Schema
from mechanisms.errors import InputError
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.noise import Noise
from mechanisms.product import Derivation, ExpectedError, Options, Product
from mechanisms.tables.model import TableModel
from mechanisms.tables.sampler import sample
from mechanisms.tables.synthesizer import plan_one_ways, synthesize

MAX_ROWS = 10_000_000
MAX_VALUES = 200_000_000
_REPORTED_CELLS = 32


class RowOptions(Options):
    rows: int | None = pydantic.Field(
        None, ge=1, le=MAX_ROWS, title="Rows", description="By default, about as many as the data set has."
    )

    def check(self, schema: Schema) -> None:
        if (self.rows or 0) > _most_rows(schema):
            raise InputError(f"rows: A table this wide can have at most {_most_rows(schema):,} rows.", "options")


class TableOptions(RowOptions):
    target: str | None = pydantic.Field(
        None, title="Target column", description="A column that you mean to predict. Its relations get more care."
    )

    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.target is not None and self.target not in (field.name for field in schema.columns):
            raise InputError(f'target: This data set has no column "{self.target}" to predict.', "options")


def _most_rows(schema: Schema) -> int:
    return min(MAX_ROWS, MAX_VALUES // len(schema.fields))


def _fit(
    curator: Curator, schema: Schema, budget: Budget, options: TableOptions, rng: np.random.Generator
) -> TableModel:
    return synthesize(curator, schema, budget, options.target, rng).model


def _write(model: TableModel, options: RowOptions, rng: np.random.Generator, out: Path) -> None:
    model.save(out)
    write_rows(model.schema, sample(model, options.rows or min(model.rows, _most_rows(model.schema)), rng), out)


def _more_rows(source: Path, options: RowOptions, rng: np.random.Generator, out: Path) -> None:
    _write(TableModel.load(source), options, rng, out)


def _expected_error(schema: Schema, budget: Budget, people: int, options: TableOptions) -> ExpectedError:
    errors = []
    for field, axis, share in zip(schema.columns, *plan_one_ways(schema, budget, people), strict=True):
        query = Marginal((axis,))
        cells = query.shape(schema)[0]
        bins = cells if field.is_category else min(cells, _REPORTED_CELLS)
        misplaced = Noise.bought(share, query.sensitivity(schema)).mean_error * (cells * bins) ** 0.5 / 2
        errors.append(min(1.0, misplaced / max(people, 1)))
    error = float(np.mean(errors))
    explanation = f"Noise may put about {error:.1%} of a column's values in the wrong category or range."
    return ExpectedError("1-way error", round(error, 4), explanation)


SYNTHETIC_TABLE = Product(
    name="synthetic-table",
    title="Synthetic table",
    summary="Made-up rows with the same columns, which keep each column's distribution and the strongest relations.",
    takes=("table",),
    options=TableOptions,
    fit=_fit,
    write=_write,
    expected_error=_expected_error,
    derivations={"synthetic-table": Derivation(RowOptions, _more_rows)},
)
