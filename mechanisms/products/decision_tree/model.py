"""A decision tree in the data's own terms, as `tree.json` holds it."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.format_versions import Format, NewerFormat
from mechanisms.privacy.tree_counts import Shape, TreeSpace, leaves
from mechanisms.products.decision_tree.estimating import Counts, estimate, sums_under
from mechanisms.products.shared.labels import classes_of
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

FORMAT = Format(version=1)
FILE = "tree.json"


class Leaf(pydantic.BaseModel):
    label: str
    counts: list[int]
    """Estimated rows of each class."""
    noise: float | None = None
    """The deviation of the noise that each class was counted with. A tree without it has counts cut off at zero."""


class Branch(pydantic.BaseModel):
    """A row goes left if its number is below `below`, or its category is among `among`; with neither, none does."""

    column: str
    below: float | None = None
    among: list[str] | None = None
    missing: Literal["left", "right"]
    left: "Branch | Leaf"
    right: "Branch | Leaf"


class Tree(pydantic.BaseModel):
    format: Literal[1] = 1
    label: str
    classes: list[str]
    table_schema: dict[str, Any]
    root: Branch | Leaf

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1, exclude_none=True), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate(FORMAT.parse((folder / FILE).read_bytes(), FILE))
        except NewerFormat:
            raise
        except (OSError, ValueError, RecursionError):
            raise InputError(
                f"{folder} has no readable {FILE}. Give the folder of a decision-tree release, as it was downloaded.",
                "release",
            ) from None

    @cached_property
    def public_schema(self) -> Schema:
        return Schema.parse(self.table_schema)

    @property
    def columns(self) -> list[str]:
        """The columns that it asks about."""

        def under(node: Branch | Leaf) -> list[str]:
            return [] if isinstance(node, Leaf) else [node.column, *under(node.left), *under(node.right)]

        return list(dict.fromkeys(under(self.root)))

    def predict_rows(self, rows: Partition) -> np.ndarray:
        schema = self.public_schema
        columns = {name: rows.codes(name) if schema[name].is_category else rows.numbers(name) for name in self.columns}
        return self.predict(columns, rows.rows)

    def predict(self, columns: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        """Each row's index in `classes`. Columns are as `Partition` gives them: category codes, or numbers with NaN."""
        schema, predicted = self.public_schema, np.empty(rows, dtype=np.int64)

        def descend(node: Branch | Leaf, here: np.ndarray) -> None:
            if isinstance(node, Leaf):
                predicted[here] = self.classes.index(node.label)
                return
            left = _goes_left(node, schema[node.column], columns[node.column][here])
            descend(node.left, here[left])
            descend(node.right, here[~left])

        descend(self.root, np.arange(rows))
        return predicted


def build_tree(schema: Schema, space: TreeSpace, shape: Shape, counts: Counts, overall: Counts | None = None) -> Tree:
    """`counts` has a row for each leaf, and `overall` is a separate count of the classes.
    Branches that no row can take, or whose leaves agree, are folded away."""
    classes, splits = classes_of(schema[space.label.column]), dict(shape)
    measured = dict(zip(leaves(shape), counts.values, strict=True))
    reached = {leaf: measured[leaf] for leaf in _reachable(schema, space, splits, 1, {})}
    totals, widths = sums_under(estimate(reached, counts.deviation, overall))

    def leaf_at(node: int, label: str) -> Leaf:
        noise = float(f"{counts.deviation * math.sqrt(widths[node]):.3g}")
        return Leaf(label=label, counts=np.rint(totals[node]).astype(int).tolist(), noise=noise)

    def built(node: int, above: np.ndarray) -> Branch | Leaf:
        evidence = totals[node] + 1e-3 * above  # an empty leaf answers as the nodes above it do
        if node not in splits:
            return leaf_at(node, classes[evidence.argmax()])
        children = [built(child, evidence / evidence.sum()) for child in (2 * node, 2 * node + 1) if child in totals]
        left, right = children[0], children[-1]
        if left is right:
            return left
        if isinstance(left, Leaf) and isinstance(right, Leaf) and left.label == right.label:
            return leaf_at(node, left.label)
        return Branch(**_question(schema, space, splits[node]), left=left, right=right)

    root = built(1, np.full(len(classes), 1 / len(classes)))
    return Tree(label=space.label.column, classes=list(classes), table_schema=schema.to_dict(), root=root)


def _reachable(
    schema: Schema, space: TreeSpace, splits: dict[int, int], node: int, possible: dict[int, set[int]]
) -> Iterator[int]:
    """The leaves under `node` that a row can reach. The others' counts are noise alone."""
    if node not in splits:
        yield node
        return
    split = space.splits[splits[node]]
    cells = possible.get(split.axis, set(range(space.axes[split.axis].size(schema))))
    for child, kept in ((2 * node, cells & {*split.left}), (2 * node + 1, cells - {*split.left})):
        if kept:
            yield from _reachable(schema, space, splits, child, possible | {split.axis: kept})


def _question(schema: Schema, space: TreeSpace, index: int) -> dict[str, Any]:
    split = space.splits[index]
    axis = space.axes[split.axis]
    field, missing = schema[axis.column], axis.size(schema) - 1
    present = [cell for cell in split.left if cell != missing]
    question: dict[str, Any] = {"column": axis.column, "missing": "left" if missing in split.left else "right"}
    if present and field.is_category:
        categories = field.categories
        question["among"] = [categories[cell] for cell in present]
    elif present:
        question["below"] = axis.cuts[max(present)]
    return question


def sides_of(branch: Branch, field: Field) -> np.ndarray:
    """Whether each category code goes left."""
    among = set(branch.among or ())
    return np.array([*(name in among for name in field.categories), branch.missing == "left"])


def _goes_left(branch: Branch, field: Field, values: np.ndarray) -> np.ndarray:
    if field.is_category:
        return np.asarray(sides_of(branch, field)[values])
    below = -math.inf if branch.below is None else branch.below
    return np.where(np.isnan(values), branch.missing == "left", values < below)
