"""Makes made-up rows obey rules: by drawing again what breaks them, and at last by force."""

from collections.abc import Collection, Sequence

import numpy as np

from mechanisms.products.synthetic_table.draws import Draws, Rows, some
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying.forcing import forced
from mechanisms.schema.rules import Implication, Rule

_TRIES = 12  # more mend rows that the model finds unlikely either way, and take longer
_TRIES_OF_THE_OUTCOME = 3  # before the condition is drawn again as well


def mend(draws: Draws, rows: Rows, declared: Sequence[Rule], kept: Collection[str] = ()) -> None:
    """Afterwards all rows obey `declared`, and nearly all the model's own rules. `kept` columns change last."""
    schema, rules = draws.model.widened, (*draws.model.rules, *declared)
    ruled = {name for rule in rules for name in rule.columns}
    suspect = np.arange(len(next(iter(rows.values()))))
    for attempt in range(_TRIES if rules else 0):
        places, changed = _places(schema, {name: rows[name][suspect] for name in ruled}), np.zeros(len(suspect), bool)
        for rule in rules:
            broken = rule.broken(places) & ~changed
            if (names := _to_draw(rule, attempt, kept)) and broken.any():
                for name, values in draws.again(some(rows, suspect[broken]), names).items():
                    rows[name][suspect[broken]] = values
                changed |= broken
        suspect = suspect[changed]
        if not len(suspect):
            break
    if declared:
        places = _places(schema, {name: rows[name] for rule in declared for name in rule.columns})
        for name, values in forced(schema, declared, places, draws.rng, kept).items():
            field = schema[name]
            rows[name] = (
                np.nan_to_num(values, nan=len(field.categories)).astype(np.intp) if field.is_category else values
            )


def _to_draw(rule: Rule, attempt: int, kept: Collection[str]) -> list[str]:
    free = [name for name in rule.columns if name not in kept]
    if isinstance(rule, Implication) and attempt < _TRIES_OF_THE_OUTCOME:
        return [clause.column for clause in rule.then if clause.column in free] or free
    return free


def _places(schema: Schema, rows: Rows) -> Rows:
    return {
        name: np.where(values < len(schema[name].categories), values, np.nan) if schema[name].is_category else values
        for name, values in rows.items()
    }
