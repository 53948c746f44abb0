"""Between blocks, rules and what the mixture is fitted to."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Joints, Side, alike_sides
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.schema.conditions import Clause
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying.contradictions import find_contradiction
from mechanisms.schema.obeying.search import Effort, TooIntricateError
from mechanisms.schema.obeying.tangles import Tangle, tangled
from mechanisms.schema.rules import Implication, Rule


def as_rules(blocks: Sequence[Block], joints: Joints) -> Iterator[Implication]:
    """A rule's outcome is what a broken row draws again. So a rare value is the condition, and keeps its share.

    Of values that always go together, all follow the most measured, both ways, and so gain as many rows as they lose.
    """
    measured = Counter(axis.column for query, _ in joints for axis in query.axes)
    mutual = [block for block in blocks if block.converse in blocks]
    groups: dict[Side, dict[Column, Side]] = defaultdict(dict)
    for side, group in alike_sides(mutual).items():
        groups[group].setdefault(side.column, side)
    for sides in groups.values():
        leader, *others = sorted(
            sides.values(), key=lambda s: (s.splits_a_cell, -measured[s.column.name], s.column.name)
        )
        yield from (Implication((_clause(leader),), (_clause(other),)) for other in others)
    for block in blocks:
        if block not in mutual:
            given, forbidden = sorted((block.first, block.second), key=lambda side: (side.splits_a_cell, side.rows))
            yield Implication((_clause(given),), (_clause(forbidden.rest),))


def _clause(side: Side) -> Clause:
    """Along the number line, a span runs on over cells that have no rows."""
    column = side.column
    cells = np.flatnonzero(column.occurs[: column.ranges])
    steps = np.diff(side.fine[cells].astype(int), prepend=0, append=0)
    starts, stops = np.r_[0, cells[1:]], np.r_[cells[1:], column.ranges]
    runs = list(zip(starts[steps[:-1] > 0], stops[steps[1:] < 0] - 1, strict=True)) if len(cells) else []
    runs += [(at, at) for at in np.flatnonzero(side.fine[:-1]) if at >= column.ranges]
    spans = tuple((float(column.lows[first]), float(column.highs[last])) for first, last in runs)
    return Clause(column.name, spans, missing=bool(side.fine[-1]))


def beside(schema: Schema, declared: Sequence[Rule], learned: Sequence[Rule]) -> tuple[Rule, ...]:
    """The learned rules, without any that would make a case impossible together with the others."""
    rules = [*declared, *(rule for rule in learned if rule not in declared)]
    while culprits := [at for at in _clashing(schema, rules) if at >= len(declared)]:
        del rules[max(culprits)]
    return tuple(rules[len(declared) :])


def _clashing(schema: Schema, rules: Sequence[Rule]) -> Iterator[int]:
    for indices in tangled(rules):
        with suppress(TooIntricateError):
            if found := find_contradiction(Tangle.of(schema, [rules[at] for at in indices]), Effort()):
                yield from (indices[at] for at in found.causes)


def forbidden_by(rules: Sequence[Rule], columns: Mapping[str, Column]) -> Iterator[list[Side]]:
    """The combinations of fine cells that no row may have."""
    for rule in rules:
        if isinstance(rule, Implication) and set(rule.columns) <= set(columns):
            given = [columns[clause.column].where(clause, True) for clause in rule.given]
            for clause in rule.then:
                if all(side.column.name != clause.column for side in given):
                    yield [*given, columns[clause.column].where(clause, False)]


def observed(sides: Sequence[Side], share: float, variance: float) -> Iterator[Observation]:
    """That so many rows lie on all the sides, as far as the model's cells can tell."""
    pools = tuple(side.whole_cells[None].astype(np.float32) for side in sides)
    if all(pool.any() for pool in pools):
        columns = tuple(side.column.number for side in sides)
        yield Observation(columns, np.full([1] * len(sides), share), variance, pools)
