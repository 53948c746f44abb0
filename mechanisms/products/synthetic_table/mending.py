"""Makes made-up rows obey rules: by drawing again what breaks them, and at last by force."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from mechanisms.products.synthetic_table.draws import Draws, Rows, some
from mechanisms.schema.conditions import Clause
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying.forcing import forced
from mechanisms.schema.rules import Implication, Places, Rule

_NUDGES, _NUDGED_AT_ONCE = 24, 50_000  # more reach a thinner part of a cell, and take more time and memory
_OUTCOME, _CONDITION, _ROW = 3, 7, 16  # the tries by which each has been drawn again; more change less of a row


def mend(draws: Draws, rows: Rows, declared: Sequence[Rule], kept: Collection[str] = ()) -> None:
    """Afterwards all rows obey `declared`, and nearly all the model's own rules. `kept` columns change last."""
    schema, rules = draws.model.widened, (*draws.model.rules, *declared)
    ruled = {name for rule in rules for name in rule.columns}
    suspect = _nudge(draws, rows, rules, kept)
    for attempt in range(_ROW if rules else 0):
        places, changed = places_of(schema, {name: rows[name][suspect] for name in ruled}), np.zeros(len(suspect), bool)
        alike: dict[tuple[str, ...], list[np.ndarray]] = defaultdict(list)
        for rule in rules:
            broken = _breaking(rule, places)
            broken = broken[~changed[broken]]
            if len(broken) and (names := _to_draw(rule, attempt, draws, kept)):
                alike[names].append(suspect[broken])
                changed[broken] = True
        for names, parts in alike.items():
            which = np.concatenate(parts)
            for name, values in draws.again(some(rows, which), names).items():
                rows[name][which] = values
        suspect = suspect[changed]
        if not len(suspect):
            break
    if declared:
        places = places_of(schema, {name: rows[name] for rule in declared for name in rule.columns})
        for name, values in forced(schema, declared, places, draws.rng, kept).items():
            field = schema[name]
            rows[name] = (
                np.nan_to_num(values, nan=len(field.categories)).astype(np.intp) if field.is_category else values
            )


def _nudge(draws: Draws, rows: Rows, rules: Sequence[Rule], kept: Collection[str]) -> np.ndarray:
    """Moves numbers within their cells, where that mends a rule. Gives the rows that broke any.

    The model cannot see an end that lies inside one of its cells. Drawn anew, rows would leave that cell.
    """
    schema, was_broken = draws.model.widened, np.zeros(len(next(iter(rows.values()))), bool)
    places = places_of(schema, {name: rows[name] for rule in rules for name in rule.columns})
    for rule in rules:
        was_broken[broken := _breaking(rule, places)] = True
        for clause in rule.then if isinstance(rule, Implication) and len(broken) else ():
            if not schema[name := clause.column].is_category and name not in kept:
                wrong = broken[~clause.holds(rows[name][broken])]
                for part in np.split(wrong, range(_NUDGED_AT_ONCE, len(wrong), _NUDGED_AT_ONCE)):
                    rows[name][part] = _nudged(draws, clause, rows[name][part])
    return np.flatnonzero(was_broken)


def _nudged(draws: Draws, clause: Clause, numbers: np.ndarray) -> np.ndarray:
    """For each, the first of some draws from its cell that meets the clause, or else itself."""
    values = draws.values[clause.column]
    others = values.within(np.repeat(values.cells(numbers), _NUDGES), draws.rng).reshape(-1, _NUDGES)
    fits = clause.holds(others)
    return np.where(fits.any(axis=1), others[np.arange(len(others)), fits.argmax(axis=1)], numbers)


def _breaking(rule: Rule, places: Places) -> np.ndarray:
    """The rows' numbers. A condition seldom holds, so looking there first spares most of the work."""
    if not (isinstance(rule, Implication) and rule.given):
        return np.flatnonzero(rule.broken(places))
    met = np.flatnonzero(rule.given[0].holds(places[rule.given[0].column]))
    return np.asarray(met[rule.broken({name: places[name][met] for name in rule.columns})])


def _to_draw(rule: Rule, attempt: int, draws: Draws, kept: Collection[str]) -> tuple[str, ...]:
    """Real rows keep a learned rule, so a row that goes on breaking it is unlike them, and is drawn anew."""
    free = tuple(name for name in rule.columns if name not in kept)
    if isinstance(rule, Implication) and attempt < _OUTCOME:
        return tuple(clause.column for clause in rule.then if clause.column in free) or free
    if free and attempt >= _CONDITION and isinstance(rule, Implication) and rule in draws.model.rules:
        return tuple(name for name in draws.values if name not in kept)
    return free


def places_of(schema: Schema, rows: Rows) -> Rows:
    return {
        name: np.where(values < len(schema[name].categories), values, np.nan) if schema[name].is_category else values
        for name, values in rows.items()
    }
