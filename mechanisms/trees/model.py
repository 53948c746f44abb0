"""A decision tree in the data's own terms, as `tree.json` holds it."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pydantic

from mechanisms import formats
from mechanisms.data.partition import Partition
from mechanisms.data.schema import Field, Schema
from mechanisms.errors import InputError
from mechanisms.labels import classes_of
from mechanisms.privacy.tree_counts import Shape, TreeSpace, leaves

FILE = "tree.json"


class Leaf(pydantic.BaseModel):
    label: str
    counts: list[int]
    """Noisy rows of each class."""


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
            return cls.model_validate(formats.parse((folder / FILE).read_bytes(), FILE))
        except formats.NewerFormat:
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


def build_tree(schema: Schema, space: TreeSpace, shape: Shape, counts: np.ndarray, deviation: float) -> Tree:
    """`counts` has a row for each leaf. A leaf that is faint beside `deviation` leans on the nodes above it.
    Branches that no row can take, or whose leaves agree, are folded away."""
    classes, splits = classes_of(schema[space.label.column]), dict(shape)
    totals = dict(zip(leaves(shape), counts, strict=True))
    for node in sorted(splits, reverse=True):
        totals[node] = totals[2 * node] + totals[2 * node + 1]

    def built(node: int, above: np.ndarray, possible: dict[int, set[int]]) -> Branch | Leaf:
        evidence = np.maximum(totals[node], 0) + (deviation + 1e-3) * above
        if node not in splits:
            return Leaf(label=classes[evidence.argmax()], counts=np.maximum(totals[node], 0).tolist())
        split, shares = space.splits[splits[node]], evidence / evidence.sum()
        cells = possible.get(split.axis, set(range(space.axes[split.axis].size(schema))))
        sides = {2 * node: cells & {*split.left}, 2 * node + 1: cells - {*split.left}}
        children = [built(child, shares, possible | {split.axis: kept}) for child, kept in sides.items() if kept]
        left, right = children[0], children[-1]
        if left is right:
            return left
        if isinstance(left, Leaf) and isinstance(right, Leaf) and left.label == right.label:
            return Leaf(label=left.label, counts=np.maximum(totals[node], 0).tolist())
        return Branch(**_question(schema, space, splits[node]), left=left, right=right)

    root = built(1, np.full(len(classes), 1 / len(classes)), {})
    return Tree(label=space.label.column, classes=list(classes), table_schema=schema.to_dict(), root=root)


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
