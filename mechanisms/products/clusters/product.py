"""`clusters`, as the registry knows it."""

import csv
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.geo.frame import wrapped
from mechanisms.privacy.budget import Budget
from mechanisms.products.clusters import fidelity, joint, kmeans
from mechanisms.products.clusters.options import DEFAULT_K, ClusterOptions
from mechanisms.products.clusters.space import Space
from mechanisms.products.shared.noisy_counts import check_k
from mechanisms.releases.contract import ExpectedError, Product, number_fields, percent
from mechanisms.releases.output import inert
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

DEVIATIONS = 2
_USELESS_ERROR = 0.1  # a centre would move as far as its points lie from it


def heading(column: str) -> str:
    """What the release's files call a column, beside their own `size`."""
    return "size (column)" if column == "size" else inert(column)


def _write(found: kmeans.Clustering, options: ClusterOptions, rng: np.random.Generator, out: Path) -> None:
    space = Space.of(found.schema, found.columns)
    chosen = options.chosen(found.schema)
    header, order = [*map(heading, chosen), "size"], [found.columns.index(name) for name in chosen]
    centres = np.clip(space.low + space.unscaled(found.centres), space.low, space.low + space.span)
    if found.schema.mobility:
        centres[:, 1] = wrapped(centres[:, 1])
    margins = space.unscaled(np.minimum(DEVIATIONS * found.centre_errors[:, None], space.sides))
    sizes = [round(size) for size in found.sizes]
    _write_csv(out / "clusters.csv", header, centres[:, order], sizes, digits=12)
    size_margins = [math.ceil(DEVIATIONS * found.size_error)] * len(sizes)
    _write_csv(out / "errors.csv", header, margins[:, order], size_margins, digits=3)


def _write_csv(path: Path, header: list[str], values: np.ndarray, sizes: Iterable[int], digits: int) -> None:
    rows = [[*(float(f"{value:.{digits}g}") for value in row), size] for row, size in zip(values, sizes, strict=True)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _tables(schema: Schema, options: Mapping[str, Any]) -> dict[str, list[Field]]:
    centre = number_fields(*map(heading, ClusterOptions.model_validate(options).chosen(schema)))
    return {name: [*centre, Field(name="size", type="integer")] for name in ("clusters.csv", "errors.csv")}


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
    return ExpectedError("centre error", float(f"{error:.3g}"), explanation, error >= _USELESS_ERROR)


CLUSTERS = Product(
    name="clusters",
    title="Clusters",
    summary="The centres and sizes of k groups, with error bars. It never says which group a row is in.",
    question="What groups do people fall into?",
    error_in_brief="A centre is off by about {percent}% of each range.",
    takes=("table", "mobility"),
    options=ClusterOptions,
    fit=kmeans.cluster,
    extend=kmeans.extend,
    joint_fit=kmeans.cluster,
    joint_queries=joint.RULES,
    write=_write,
    expected_error=_expected_error,
    compare_with_raw=fidelity.compare,
    tables=_tables,
    check_order=_check_order,
)
