"""`decision-tree`, as the registry knows it."""

from pathlib import Path

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import expected_bound
from mechanisms.privacy.curator import Curator
from mechanisms.products.decision_tree import fidelity, growing
from mechanisms.products.decision_tree.deriving import derive_tree
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.decision_tree.picture import to_svg
from mechanisms.products.shared.label_options import LabelOptions
from mechanisms.releases.contract import Derivation, ExpectedError, Loading, Product, percent
from mechanisms.schema.model import Schema

MAX_DEPTH = 10
_QUOTED_DEPTH = 3
_USELESS_LOSS = 0.2  # few trees gain more than this over always guessing the commonest class


class ShapeOptions(LabelOptions):
    depth: int | None = pydantic.Field(
        None, ge=1, le=MAX_DEPTH, title="Depth", description="By default, deeper with more people and a larger ε."
    )
    embedding: int | None = pydantic.Field(
        None, ge=1, le=MAX_DEPTH, title="Embedding", description="Levels chosen in one draw. By default, two to four."
    )

    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.depth and self.embedding and self.embedding > self.depth:
            raise InputError("embedding cannot be more than depth.", "options")


class TreeOptions(ShapeOptions):
    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.embedding and not schema.undeclared:
            plan = growing.Plan(self.depth or self.embedding, self.embedding)
            if not growing.is_computable(plan, schema, self.label):
                raise InputError(
                    f"embedding: {self.embedding} levels in one draw are too many to compute at depth {plan.depth}. "
                    "Choose fewer, or derive the tree from a synthetic table.",
                    "options",
                )


def _grow(
    curator: Curator, budget: Budget, in_all: Budget, options: TreeOptions, earlier: growing.Grown | None
) -> growing.Grown:
    return growing.grow(curator, budget, in_all, options.label, options.depth, options.embedding, earlier)


def _write(tree: Tree, options: ShapeOptions, rng: np.random.Generator, out: Path) -> None:
    from mechanisms.products.decision_tree.onnx_file import to_onnx

    tree.save(out)
    (out / "tree.onnx").write_bytes(to_onnx(tree))
    (out / "tree.svg").write_text(to_svg(tree), encoding="utf-8")


def _derive(source: Path, options: ShapeOptions, rng: np.random.Generator, out: Path) -> None:
    _write(derive_tree(source, options.label, options.depth, options.embedding, rng), options, rng, out)


def _expected_error(schema: Schema, budget: Budget, people: int, options: TreeOptions) -> ExpectedError:
    """A draw falls short of the best tree by about its scale times the log of the number of trees that matter.

    The best tree's depth does not follow ε, or a larger order would be held to a higher standard and look worse.
    """
    clear = growing.clarity(expected_bound(schema), budget, people)
    depth = options.depth or options.embedding or _QUOTED_DEPTH
    plan = growing.choose_plan(schema, options.label, clear, people, depth, options.embedding)
    choices = 2 * depth * np.log(growing.public_split_count(schema, options.label) + 1)
    loss = min(0.5, float(choices * len(plan.layers) / clear))
    explanation = f"Noise may cost about {percent(loss)} points of accuracy, beside the best tree of depth {depth}."
    if growing.choose_plan(schema, options.label, clear, people, options.depth, options.embedding).depth > depth:
        explanation += " This ε is likely to allow a deeper tree, which may do better."
    return ExpectedError("accuracy lost", float(f"{loss:.3g}"), explanation, loss >= _USELESS_LOSS)


DECISION_TREE = Product(
    name="decision-tree",
    title="Decision tree",
    summary="A small tree that predicts one column from the others, as JSON, ONNX and a picture.",
    question="Can I predict an outcome?",
    error_in_brief="About {percent} points of accuracy are lost.",
    takes=("table",),
    options=TreeOptions,
    fit=lambda curator, schema, budget, options, rng: _grow(curator, budget, budget, options, None),
    extend=lambda curator, grown, spent, budget, options, rng: _grow(curator, budget, spent + budget, options, grown),
    write=lambda grown, options, rng, out: _write(grown.tree(), options, rng, out),
    expected_error=_expected_error,
    compare_with_raw=fidelity.compare,
    loading=Loading(
        "tree.json",
        'nodes = [pandas.read_json("tree.json", typ="series")["root"]]\n'
        "for node in nodes:  # each question and leaf, level by level\n"
        '    nodes += [node.pop(side) for side in ("left", "right") if side in node]\n\n'
        "table = pandas.DataFrame(nodes)",
    ),
    derivations={"synthetic-table": Derivation(ShapeOptions, _derive)},
)
