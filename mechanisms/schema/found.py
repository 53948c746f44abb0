"""A schema with the domains that were found for it, which its rules must still fit.

Rules are public, so a found domain is widened by what they need. That reads no row, and costs nothing.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from mechanisms.schema.fields import MAX_CODES, OTHER, Field
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying.contradictions import find_contradiction
from mechanisms.schema.obeying.forcing import settled
from mechanisms.schema.obeying.search import Effort, Row, Search, TooIntricateError
from mechanisms.schema.obeying.tangles import Tangle, tangled
from mechanisms.schema.rules import declared_rules, named_categories, parse_rule
from mechanisms.schema.statements import History, StatedRule


def with_found(schema: Schema, found: Mapping[str, Field | None]) -> Schema:
    """None leaves a column out, with what was stated of it. This never refuses, since a listing has paid by now."""
    fields = {name: field for name, field in found.items() if field}
    declared = _without(schema, found.keys() - fields.keys())
    fitted = _with(declared, {name: _with_named(field, declared) for name, field in fields.items()})
    while (wider := _nearer_to_its_rules(fitted, declared)) is not None:
        fitted = wider
    widened = [name for name, field in fields.items() if fitted[name] != field]
    return fitted.declaring(widened).with_fields(list(fitted.fields))


def _without(schema: Schema, names: Collection[str]) -> Schema:
    order, fixed = schema.history.order, schema.history.fixed
    history = History(
        order=None if order in names else order, fixed=fixed and tuple(n for n in fixed if n not in names)
    )
    rules = tuple(filter(None, (_rule_without(rule, names) for rule in schema.rules)))
    fields = tuple(field for field in schema.fields if field.name not in names)
    return schema.model_copy(update={"fields": fields, "history": history, "rules": rules})


def _rule_without(rule: StatedRule, names: Collection[str]) -> StatedRule | None:
    if any(name in names for name in rule.ordered or rule.given or ()):
        return None
    then = {name: wanted for name, wanted in (rule.then or {}).items() if name not in names}
    return rule if rule.ordered else rule.model_copy(update={"then": then}) if then else None


def _with(schema: Schema, fields: Mapping[str, Field]) -> Schema:
    return schema.model_copy(update={"fields": tuple(fields.get(field.name, field) for field in schema.fields)})


def _with_named(field: Field, schema: Schema) -> Field:
    named, found = set(named_categories(schema, field.name)) - {OTHER}, field.constraints.enum
    return field if found is None or named <= set(found) else field.naming(named)


def _nearer_to_its_rules(fitted: Schema, declared: Schema) -> Schema | None:
    """None once the rules fit. One that no wider bounds could be found for is left out."""
    rules = declared_rules(fitted)
    for indices in tangled(rules):
        with suppress(TooIntricateError):
            if not (contradiction := find_contradiction(Tangle.of(fitted, [rules[at] for at in indices]), Effort())):
                continue
            wider = _widened(fitted, declared, [fitted.rules[at] for at in indices], contradiction.case)
            if wider.fields != fitted.fields:
                return wider
        return fitted.model_copy(update={"rules": fitted.rules[: indices[-1]] + fitted.rules[indices[-1] + 1 :]})
    return None


def _widened(fitted: Schema, declared: Schema, rules: list[StatedRule], case: tuple[int, ...]) -> Schema:
    """So that a row meets the premises of `case`, in as few columns as that takes."""
    names = sorted({name for rule in rules for name in rule.columns})
    opened = {name: declared[name] for name in names if not (declared[name].is_declared or fitted[name].is_category)}
    middles = {name: np.array([math.floor(sum(fitted.limits(name)) / 2)], float) for name in opened}

    def solve(fields: Mapping[str, Field]) -> tuple[Tangle, Row | None]:
        schema = _with(fitted, fields)
        tangle = Tangle.of(schema, [parse_rule(rule, schema) for rule in rules])
        liked = {name: int(tangle.columns[name].locate(middles[name])[0]) for name in fields}
        return tangle, Search(tangle, Effort(), liked).row(case)

    for name in list(opened):
        if solve(fewer := {other: field for other, field in opened.items() if other != name})[1]:
            opened = fewer
    tangle, row = solve(opened)
    if row is None:
        return fitted
    lows = {name: tangle.columns[name].lows[[row[name]]] for name in [*opened, *names]}
    highs = {name: tangle.columns[name].highs[[row[name]]] for name in lows}
    values = settled(tangle, lows, highs, lows | middles, {})
    return _with(fitted, {name: _taking_in(float(values[name][0]), fitted, name, tangle) for name in opened})


def _taking_in(value: float, schema: Schema, name: str, tangle: Tangle) -> Field:
    """A lone value far off, such as 9999-12-31, becomes a code, so that the range stays narrow."""
    field, (low, high), column = schema[name], schema.limits(name), tangle.columns[name]
    if math.isnan(value) or low <= value <= high:
        return field
    at, spelt = column.locate(np.array(value)), schema.spell(name, value)
    is_code = column.lows[at] == column.highs[at] and max(low - value, value - high) > high - low
    if is_code and len(field.codes) < MAX_CODES and value not in schema.codes(name):
        return field.model_copy(update={"codes": (*field.codes, spelt)})
    return (
        field if value in schema.codes(name) else field.constrained(**{"minimum" if value < low else "maximum": spelt})
    )
