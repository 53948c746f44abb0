"""The outline and the rules on the page of a `decision-tree` release, read from the release's own file."""

from typing import Any

from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.decision_tree.model import FILE, Branch, Leaf, Tree
from mechanisms.products.decision_tree.rules import condition, rules, support

_OPEN_LEVELS = 4  # at most 31 lines, before the reader opens any


def context(files: OwnedFiles) -> dict[str, Any]:
    with files.open(FILE) as content:
        tree = Tree.model_validate_json(content.read())
    commonest_first = sorted(rules(tree), key=lambda rule: -sum(rule.leaf.counts))
    return {
        "outline": _outline(tree, tree.root, 0),
        "is_overstated": commonest_first[0].leaf.noise is None,
        "rules": [{"conditions": rule.conditions, **_prediction(tree, rule.leaf)} for rule in commonest_first],
    }


def _outline(tree: Tree, node: Branch | Leaf, level: int) -> dict[str, Any]:
    if isinstance(node, Leaf):
        return _prediction(tree, node)
    return {
        "question": condition(tree.public_schema, [(node, True)]),
        "is_open": level < _OPEN_LEVELS,
        "answers": [("Yes", _outline(tree, node.left, level + 1)), ("No", _outline(tree, node.right, level + 1))],
    }


def _prediction(tree: Tree, leaf: Leaf) -> dict[str, Any]:
    return {"label": leaf.label, "support": support(leaf, tree.classes)}
