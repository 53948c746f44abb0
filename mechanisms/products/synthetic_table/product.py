"""`synthetic-table`, as the registry knows it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurer
from mechanisms.products.synthetic_table import fidelity, joint
from mechanisms.products.synthetic_table.charts import charts
from mechanisms.products.synthetic_table.column_sets import MAX_IN_A_SET, MAX_SETS, check_sets, read_sets
from mechanisms.products.synthetic_table.forecast import expected_error
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.quality import write_quality
from mechanisms.products.synthetic_table.sampler import sample
from mechanisms.products.synthetic_table.synthesizer import Draft, first_stage, in_one_stage, next_stage, own_share
from mechanisms.products.synthetic_table.tables import Wanted
from mechanisms.releases.contract import Derivation, Hint, Options, Product
from mechanisms.releases.output import widest_row, write_rows, written_fields
from mechanisms.schema.model import Schema

MAX_ROWS = 10_000_000
MAX_VALUES = 200_000_000
MAX_BYTES = 30 * 10**9


class RowOptions(Options):
    unmeasured = ("rows",)

    rows: int | None = pydantic.Field(
        None, ge=1, le=MAX_ROWS, title="Rows", description="By default, about as many as the data set has."
    )

    def check(self, schema: Schema) -> None:
        if (self.rows or 0) > _most_rows(schema):
            raise InputError(f"rows: A table this wide can have at most {_most_rows(schema):,} rows.", "options")


class TableOptions(RowOptions):
    wishes = ("target", "marginals")

    target: str | None = pydantic.Field(
        None, title="Target column", description="A column that you mean to predict. Its relations get more care."
    )
    marginals: list[list[str]] | None = pydantic.Field(
        None,
        max_length=MAX_SETS,
        title="Sets of columns",
        description=f"Up to {MAX_SETS} sets of 2 to {MAX_IN_A_SET} columns whose joint counts matter most to you. "
        "Put commas between columns, and a semicolon or a new line between sets.",
    )

    @pydantic.field_validator("marginals", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return read_sets(given) if isinstance(given, str) else given

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        names = [field.name for field in schema.columns]
        sets = Hint(note=f"The columns are {', '.join(names)}.", placeholder=", ".join(names[:2]))
        return {"target": Hint(names), "marginals": sets}

    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.target is not None and self.target not in (field.name for field in schema.columns):
            raise InputError(f'target: This data set has no column "{self.target}" to predict.', "options")
        check_sets(self.marginals or (), schema)

    def wished(self) -> dict[str, Any]:
        """The order of sets, and of the columns in one, means nothing."""
        sets = sorted({tuple(sorted(each)) for each in self.marginals or ()})
        return super().wished() | ({"marginals": list(map(list, sets))} if sets else {})

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.target, self.marginals or ())


def _most_rows(schema: Schema) -> int:
    return min(MAX_ROWS, MAX_VALUES // len(schema.fields))


def _rows_that_fit(schema: Schema) -> int:
    return max(1, min(_most_rows(schema), MAX_BYTES // widest_row(schema)))


def _check_size(schema: Schema, options: RowOptions) -> None:
    if (options.rows or 0) > (most := _rows_that_fit(schema)):
        raise InputError(
            f"rows: This data set's values are so long that data.csv could pass the limit of {MAX_BYTES / 1e9:.0f} GB. "
            f"Ask for at most {most:,} rows, and draw more from that release for free.",
            "options",
        )


def _most_bytes(schema: Schema, people: int, options: RowOptions) -> int:
    return (options.rows or min(people, _rows_that_fit(schema))) * (widest_row(schema) + 8 * len(schema.fields))


def _fit(curator: Curator, schema: Schema, budget: Budget, options: TableOptions, rng: np.random.Generator) -> Draft:
    return first_stage(curator, budget, rng)


def _extend(
    curator: Curator, draft: Draft, spent: Budget, budget: Budget, options: TableOptions, rng: np.random.Generator
) -> Draft:
    return next_stage(draft, spent, budget, options.wanted, rng)


def _joint_fit(
    curator: Measurer, schema: Schema, budget: Budget, options: TableOptions, rng: np.random.Generator
) -> Draft:
    return in_one_stage(curator, budget, options.wanted, rng)


def _write(draft: Draft, options: RowOptions, rng: np.random.Generator, out: Path) -> None:
    fitted = draft.tables.finish(rng)
    _write_rows(fitted.model, options, rng, out)
    write_quality(fitted, rng, out)


def _write_rows(model: TableModel, options: RowOptions, rng: np.random.Generator, out: Path) -> None:
    model.save(out)
    write_rows(model.schema, sample(model, options.rows or min(model.rows, _rows_that_fit(model.schema)), rng), out)


def _more_rows(source: Path, options: RowOptions, rng: np.random.Generator, out: Path) -> None:
    _write_rows(TableModel.load(source), options, rng, out)


SYNTHETIC_TABLE = Product(
    name="synthetic-table",
    title="Synthetic table",
    summary="Made-up rows with the same columns, which keep each column's distribution and the strongest relations.",
    question="Can I have rows to run my own analysis on?",
    error_in_brief="About {percent}% of a column's values are misplaced.",
    takes=("table",),
    options=TableOptions,
    fit=_fit,
    extend=_extend,
    own_share=own_share,
    most_bytes=_most_bytes,
    joint_fit=_joint_fit,
    joint_queries=joint.RULES,
    write=_write,
    expected_error=lambda schema, budget, people, options: expected_error(schema, budget, people, options.rows),
    charts=charts,
    compare_with_raw=fidelity.compare,
    tables=lambda schema, options: {"data.parquet": written_fields(schema)},
    makes_up_cut_rows=True,
    check_order=lambda schema, budget, people, options: _check_size(schema, options),
    derivations={"synthetic-table": Derivation(RowOptions, _more_rows, _check_size)},
)
