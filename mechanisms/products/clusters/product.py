"""`clusters`, as the registry knows it."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.geo.frame import wrapped
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.products.clusters import kmeans
from mechanisms.products.clusters.space import Space
from mechanisms.products.shared.head_count import check_k
from mechanisms.releases.contract import ExpectedError, Options, Product, percent
from mechanisms.releases.output import inert
from mechanisms.schema.model import Schema

DEFAULT_K, MAX_K = 5, 100
MAX_COLUMNS = 100
DEVIATIONS = 2
_USELESS_ERROR = 0.1  # a centre would move as far as its points lie from it


class ClusterOptions(Options):
    k: int = pydantic.Field(DEFAULT_K, ge=1, le=MAX_K, title="Clusters (k)")
    columns: list[str] | None = pydantic.Field(
        None, min_length=1, title="Columns", description="By default, every number column of a table, or the position."
    )

    @pydantic.field_validator("columns", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return [name.strip() for name in given.split(",")] if isinstance(given, str) else given

    def check(self, schema: Schema) -> None:
        numeric = numeric_columns(schema)
        if not numeric:
            raise InputError("This data set has no number column to cluster.", "product")
        for name in self.columns or ():
            if name not in numeric:
                raise InputError(
                    f'columns: "{name}" is not a number column. Choose from {", ".join(numeric)}.', "options"
                )
        if schema.mobility and set(self.columns or numeric) != set(numeric):
            raise InputError("columns: Positions are clustered by latitude and longitude together.", "options")
        if len(self.chosen(schema)) > MAX_COLUMNS:
            raise InputError(f"columns: Choose at most {MAX_COLUMNS}.", "options")

    def chosen(self, schema: Schema) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns)) if self.columns and not schema.mobility else numeric_columns(schema)


def numeric_columns(schema: Schema) -> tuple[str, ...]:
    if schema.mobility:
        return schema.mobility.latitude, schema.mobility.longitude
    return tuple(field.name for field in schema.columns if field.is_number)


def heading(column: str) -> str:
    """What the release's files call a column, beside their own `size`."""
    return "size (column)" if column == "size" else inert(column)


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: ClusterOptions, rng: np.random.Generator
) -> kmeans.Clustering:
    return kmeans.cluster(curator, schema, budget, options.chosen(schema), options.k, rng)


def _write(found: kmeans.Clustering, options: ClusterOptions, rng: np.random.Generator, out: Path) -> None:
    space = Space.of(found.schema, found.columns)
    header = [*map(heading, found.columns), "size"]
    centres = np.clip(space.low + space.unscaled(found.centres), space.low, space.low + space.span)
    if found.schema.mobility:
        centres[:, 1] = wrapped(centres[:, 1])
    margins = space.unscaled(np.minimum(DEVIATIONS * found.centre_errors[:, None], space.sides))
    sizes = [round(size) for size in found.sizes]
    _write_csv(out / "clusters.csv", header, centres, sizes, digits=12)
    _write_csv(out / "errors.csv", header, margins, [math.ceil(DEVIATIONS * found.size_error)] * len(sizes), digits=3)


def _write_csv(path: Path, header: list[str], values: np.ndarray, sizes: Iterable[int], digits: int) -> None:
    rows = [[*(float(f"{value:.{digits}g}") for value in row), size] for row, size in zip(values, sizes, strict=True)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _check_order(schema: Schema, budget: Budget, people: int, options: ClusterOptions) -> None:
    check_k(options.k, people, DEFAULT_K, "some clusters would hold no one")


def _expected_error(schema: Schema, budget: Budget, people: int, options: ClusterOptions) -> ExpectedError:
    """For clusters of equal size whose points lie a tenth of each range from their centre."""
    width = len(options.chosen(schema))
    last = kmeans.plan(budget, people, options.k, width)[1][-1]
    error = min(1.0, 0.2 / kmeans.clarity(last, people, options.k, width))
    explanation = (
        f"Noise may move a centre by about {percent(error)}% of each column's range, and a small cluster's by more."
    )
    return ExpectedError("centre error", float(f"{error:.2g}"), explanation, error >= _USELESS_ERROR)


CLUSTERS = Product(
    name="clusters",
    title="Clusters",
    summary="The centres and sizes of k groups, with error bars. It never says which group a row is in.",
    takes=("table", "mobility"),
    options=ClusterOptions,
    fit=_fit,
    joint_fit=_fit,
    write=_write,
    expected_error=_expected_error,
    check_order=_check_order,
)
