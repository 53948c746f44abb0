"""A model's own rules, as a buyer reads them."""

from mechanisms.privacy.made_columns import is_made
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.schema.conditions import Clause, Span
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Implication, Rule
from mechanisms.schema.statements import StatedRule
from mechanisms.schema.words import condition_in_words, rule_in_words, value_in_words


def learned_in_words(model: TableModel) -> list[str]:
    rules = [*model.rules, *(model.history.people.rules if model.history else ())]
    return list(dict.fromkeys(_rule(model.schema, rule) for rule in rules if not any(map(is_made, rule.columns))))


def _rule(schema: Schema, rule: Rule) -> str:
    if not isinstance(rule, Implication):
        return rule_in_words(StatedRule(ordered=rule.columns))
    given, then = (", and ".join(_clause(schema, clause) for clause in each) for each in (rule.given, rule.then))
    return f"If {given}, then {then}"


def _clause(schema: Schema, clause: Clause) -> str:
    name, field = clause.column, schema[clause.column]
    if field.is_category:
        held = {low for low, _ in clause.spans}
        values = [value for at, value in enumerate(field.categories_alone) if at in held]
        if len(values) < len(field.constraints.enum or ()) or len(values) < 3 or clause.missing:
            return condition_in_words({name: values + [None] * clause.missing})
    if field.is_category or (clause.spans == (schema.limits(name),) and not clause.missing):
        return f"{value_in_words(name)} is not missing"
    parts = [*(_span(schema, name, span) for span in clause.spans), *[None] * clause.missing]
    return " or ".join(condition_in_words({name: part}) for part in parts)


def _span(schema: Schema, name: str, span: Span) -> dict[str, object]:
    """An end that is the column's own goes without saying."""
    ends = zip(("minimum", "maximum"), span, schema.limits(name), strict=True)
    said = {key: schema.spell(name, end) for key, end, limit in ends if end != limit or span[0] == span[1]}
    return {**said} or {"minimum": schema.spell(name, span[0])}
