"""`tree.onnx`. ONNX's own tree operator compares single-precision floats, so the tree is built of plain operators."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mechanisms.products.decision_tree.model import Branch, Leaf, Tree, sides_of
from mechanisms.products.shared.labels import features
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.prefixes import pattern_of

_PLAIN = 8, {"": 17, "ai.onnx.ml": 2}
_WITH_GROUPS = 9, {"": 20, "ai.onnx.ml": 2}  # the first versions that can match a prefix


def to_onnx(tree: Tree) -> bytes:
    fields, graph = features(tree.public_schema, tree.label), _Graph()
    columns = {name: _column(graph, tree.public_schema[name]) for name in tree.columns}

    def class_under(node: Branch | Leaf) -> str:
        if isinstance(node, Leaf):
            return graph.constant(np.int64(tree.classes.index(node.label)))
        left = _goes_left(graph, node, tree.public_schema[node.column], columns[node.column])
        return graph.add("Where", left, class_under(node.left), class_under(node.right))

    # A tree of one leaf gives one number, which every row must get.
    each_row = graph.add("Expand", class_under(tree.root), graph.add("Shape", fields[0].name))
    classes = graph.constant(np.array(tree.classes, dtype=object))
    graph.nodes.append(helper.make_node("Gather", [classes, each_row], [tree.label]))
    inputs = [_rows(field.name, TensorProto.STRING if field.is_category else TensorProto.DOUBLE) for field in fields]
    has_groups = any(tree.public_schema[name].prefix_groups for name in columns)
    ir_version, opsets = _WITH_GROUPS if has_groups else _PLAIN
    model = helper.make_model(
        helper.make_graph(graph.nodes, "decision-tree", inputs, [_rows(tree.label, TensorProto.STRING)]),
        ir_version=ir_version,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        producer_name="stoa",
    )
    return bytes(model.SerializeToString(deterministic=True))


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f" {len(self.nodes)}"  # no column's name starts with a space
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value)))


def _rows(name: str, kind: int) -> Any:
    return helper.make_tensor_value_info(name, kind, ["rows"])


def _column(graph: _Graph, field: Field) -> str:
    """As `Partition` gives it. Cuts lie within the bounds, so clamping would change no answer."""
    if not field.is_category:
        return graph.add("Round", field.name) if field.type == "integer" else field.name
    missing = len(field.categories)
    codes = {name: code for code, name in enumerate(field.categories)} | {"": missing}
    if field.type == "boolean":
        codes |= {case(name): code for name, code in codes.items() for case in (str.title, str.upper)}
    named = graph.add(
        "LabelEncoder",
        field.name,
        domain="ai.onnx.ml",
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=-1,
    )
    unnamed = graph.constant(np.int64(codes.get(OTHER, missing)))
    for group in sorted(field.prefix_groups, key=len):  # so that the longest has the last word
        is_held = graph.add("RegexFullMatch", field.name, pattern=pattern_of(group))
        unnamed = graph.add("Where", is_held, graph.constant(np.int64(codes[group])), unnamed)
    return graph.add("Where", graph.add("Less", named, graph.constant(np.int64(0))), unnamed, named)


def _goes_left(graph: _Graph, branch: Branch, field: Field, column: str) -> str:
    if field.is_category:
        return graph.add("Gather", graph.constant(sides_of(branch, field)), column)
    below = graph.constant(np.float64(-math.inf if branch.below is None else branch.below))
    # Every comparison with NaN is false.
    if branch.missing == "left":
        return graph.add("Not", graph.add("GreaterOrEqual", column, below))
    return graph.add("Less", column, below)
