"""What a table's fit gets: the rules to keep, and counts of blocks that pull the mixture toward keeping them."""

from collections.abc import Collection, Sequence

from mechanisms.privacy.budget import Budget
from mechanisms.products.synthetic_table.certainties.blocks import Column, Joints
from mechanisms.products.synthetic_table.certainties.learning import Learner
from mechanisms.products.synthetic_table.certainties.sieve import Sieve
from mechanisms.products.synthetic_table.certainties.stating import as_rule, beside, forbidden_by, observed
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Rule

_FIRMNESS = 0.5  # a rule's deviation beside a marginal's: lower leaves fewer rows to mend, and bends the rest more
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
    """The rules that it learns beside those `known`. It may leave part of `budget` unspent."""
    rows = sieve.rows
    learned: tuple[Rule, ...] = ()
    counted: list[Observation] = []
    if budget.units:
        learner = Learner(sieve, budget)
        empty = learner.empty_blocks(columns, given, joints)
        learned = beside(schema, known, list(map(as_rule, empty)))
        for block, count in learner.checked.items():
            if block not in empty:
                counted += observed([block.first, block.second], count.rows / rows, (count.deviation / rows) ** 2)
    variance = _FIRMNESS**2 * min((seen.variance for _, seen in joints), default=rows) / rows**2
    forbidden = forbidden_by([*known, *learned], {column.name: column for column in columns})
    zeros = [each for sides in forbidden for each in observed(sides, 0, variance)]
    return learned, [*zeros, *counted][:_MAX_OBSERVED]
