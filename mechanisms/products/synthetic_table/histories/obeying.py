"""Rules that tie a row to its person or its time, which cannot be drawn again."""

from collections.abc import Collection, Sequence

import numpy as np

from mechanisms.products.synthetic_table.draws import Draws, Rows
from mechanisms.products.synthetic_table.mending import places_of
from mechanisms.products.synthetic_table.values import Values
from mechanisms.schema.rules import Implication, Ordered, Rule

_ROUNDS = 3  # more place the values that found no partner at first


def hand_over(draws: Draws, rows: Rows, rules: Sequence[Rule], kept: Collection[str]) -> None:
    """A value that its person may not have goes to someone who may, in exchange. Drawn anew, it would be lost."""
    schema = draws.model.widened
    for rule in [rule for rule in rules if isinstance(rule, Implication)] * _ROUNDS:
        moved = [clause.column for clause in rule.given if clause.column not in kept]
        stuck = [clause for clause in rule.then if clause.column in kept]
        if not (moved and stuck):
            continue
        places = places_of(schema, {name: rows[name] for name in rule.columns})
        is_met, is_allowed, is_open = (
            np.all([clause.holds(places[clause.column]) for clause in clauses], axis=0)
            for clauses in (rule.given, rule.then, stuck)
        )
        givers, takers = (draws.rng.permutation(np.flatnonzero(e)) for e in (is_met & ~is_open, is_allowed & ~is_met))
        givers, takers = givers[: len(takers)], takers[: len(givers)]
        for name in moved:
            rows[name][givers], rows[name][takers] = rows[name][takers], rows[name][givers]


def within_limits(times: np.ndarray, column: Values, fixed: Rows, declared: Sequence[Rule]) -> np.ndarray:
    """Each time on its side of the fixed columns that it is declared to keep to. Rows keep their order."""
    ruler, ordinary = column.ruler, column.are_ordinary(times)
    for rule in declared:
        if (
            isinstance(rule, Ordered)
            and column.name in rule.columns
            and set(rule.columns) - {column.name} <= set(fixed)
        ):
            own = rule.columns.index(column.name)
            limits = fixed[rule.columns[1 - own]]
            limits = np.where(np.isin(limits, rule.codes[1 - own]), np.nan, limits)
            if rule.steps != (1, 1):
                limits = limits // rule.steps[1 - own] * rule.steps[own] + (rule.steps[own] - 1) * (not own)
            marks = (np.ceil if own else np.floor)(limits / ruler.step)
            times = np.where(ordinary, (np.fmax if own else np.fmin)(times, ruler.values(marks)), times)
    return times
