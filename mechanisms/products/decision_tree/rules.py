"""A tree in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from mechanisms.products.decision_tree.model import Branch, Leaf, Tree
from mechanisms.products.shared.noisy_counts import is_faint
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_MOST_NAMED = 12
_DIGITS = 5  # of a column's range, that a threshold shows


@dataclass(frozen=True)
class Rule:
    conditions: list[str]
    leaf: Leaf


def rules(tree: Tree) -> list[Rule]:
    """One for each leaf. A column that is asked about twice gives one condition."""

    def under(node: Branch | Leaf, path: list[tuple[Branch, bool]]) -> Iterator[Rule]:
        if isinstance(node, Leaf):
            columns = dict.fromkeys(branch.column for branch, _ in path)
            steps = ([step for step in path if step[0].column == column] for column in columns)
            yield Rule([condition(tree.public_schema, each) for each in steps], node)
        else:
            yield from under(node.left, [*path, (node, True)])
            yield from under(node.right, [*path, (node, False)])

    return list(under(tree.root, []))


def condition(schema: Schema, steps: list[tuple[Branch, bool]]) -> str:
    """What holds of one column in a row that took these branches, each to the left or not."""
    field = schema[steps[0][0].column]
    missing = all((branch.missing == "left") == left for branch, left in steps)
    if field.is_category:
        sets = [(set(branch.among or ()), left) for branch, left in steps]
        said = dict(zip(field.categories, field.categories_alone, strict=True))
        kept = [said[name] for name in said if all((name in among) == left for among, left in sets)]
        rest = [said[name] for name in said if any((name in among) != left for among, left in sets)]
        if len(rest) + (not missing) < len(kept):
            return f"{field.name} is not {_either(rest, not missing)}"
        return f"{field.name} is {_either(kept, missing)}"
    if any(left and branch.below is None for branch, left in steps):
        return f"{field.name} is missing"
    cuts = [(branch.below, left) for branch, left in steps if branch.below is not None]
    low = max((cut for cut, left in cuts if not left), default=None)
    high = min((cut for cut, left in cuts if left), default=None)
    if low is not None and high is not None and low >= high:
        return f"{field.name} is missing"
    limits = [f"{sign} {_threshold(schema, field, cut)}" for sign, cut in (("≥", low), ("<", high)) if cut is not None]
    if not limits:
        return f"{field.name} is not missing"
    return f"{field.name} {' and '.join(limits)}{', or missing' if missing else ''}"


def support(leaf: Leaf, classes: list[str]) -> str:
    """It gives no more digits than the noise leaves."""
    rows, right = sum(leaf.counts), leaf.counts[classes.index(leaf.label)]
    if leaf.noise and is_faint(right, leaf.noise):
        return "too few rows: mostly noise"
    rounded = round(rows, -math.floor(math.log10(max(leaf.noise or 1, 1))))
    return f"{right / rows:.0%} of about {rounded:,} rows" if rows else "few or no rows"


def _threshold(schema: Schema, field: Field, cut: float) -> str:
    """Rounded up, so that it splits values of as many decimals, and of at least two, just as `cut` does."""
    if field.type != "number":
        return str(schema.spell(field.name, cut))
    low, high = schema.limits(field.name)
    steps = 10 ** max(2, _DIGITS - math.ceil(math.log10(high - low or 1)))
    return str(math.ceil(Fraction(str(cut)) * steps) / steps).removesuffix(".0")


def _either(names: list[str], missing: bool) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"one of {len(names) - _MOST_NAMED:,} more"]
    *first, last = [*names, "missing"] if missing else names
    return f"{', '.join(first)} or {last}" if first else last
