"""What a table's fit gets: the rules to keep, and counts of blocks that pull the mixture toward keeping them."""

from collections.abc import Collection, Sequence

from mechanisms.privacy.budget import Budget
from mechanisms.products.synthetic_table.certainties.blocks import Column, Joints
from mechanisms.products.synthetic_table.certainties.learning import Learner
from mechanisms.products.synthetic_table.certainties.sieve import Sieve
from mechanisms.products.synthetic_table.certainties.stating import as_rules, beside, forbidden_by, observed
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Rule

_LEARNED_SLACK = 0.125  # a rule's deviation beside a marginal's: less leaves fewer rows to mend, and bends the rest
_DECLARED_SLACK = 0.5  # more, since real rows may break it, and the fit would rather drop them than move them
_MAX_OBSERVED = 200  # more take longer to fit


def find_certainties(
    schema: Schema,
    sieve: Sieve,
    columns: Sequence[Column],
    given: Collection[str],
    joints: Joints,
    known: Sequence[Rule],
    budget: Budget,
) -> tuple[tuple[Rule, ...], list[Observation]]:
    """The rules that it learns beside those `known`, and the blocks that have rows after all.

    It may leave part of `budget` unspent.
    """
    learner, rows = Learner(sieve, budget), sieve.rows
    empty = learner.empty_blocks(columns, given, joints)
    counted = [
        each
        for block, count in learner.checked.items()
        if block not in empty
        for each in observed([block.first, block.second], count.rows / rows, (count.deviation / rows) ** 2)
    ]
    return beside(schema, known, list(as_rules(empty, joints))), counted


def blocks_to_fit(
    columns: Sequence[Column],
    known: Sequence[Rule],
    learned: Sequence[Rule],
    counted: Sequence[Observation],
    variance: float,
) -> list[Observation]:
    """`variance` is that of the surest marginal."""
    zeros = [
        each
        for rules, slack in ((known, _DECLARED_SLACK), (learned, _LEARNED_SLACK))
        for sides in forbidden_by(rules, {column.name: column for column in columns})
        for each in observed(sides, 0, slack**2 * variance)
    ]
    return [*zeros, *counted][:_MAX_OBSERVED]
