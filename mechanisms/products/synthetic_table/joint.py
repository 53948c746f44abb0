"""The queries that an owner answers for a joint order, each with its check."""

from mechanisms.products.synthetic_table.steps import RowsByStep, possible_steps
from mechanisms.releases.query_rules import (
    BOUNDING,
    HEAD_COUNT,
    MARGINALS,
    Rule,
    Rules,
    check_bound,
    check_columns,
    need,
)
from mechanisms.schema.model import Schema


def _rows_by_step(query: RowsByStep, schema: Schema) -> None:
    check_bound(query)
    (field,) = check_columns([query.column], schema, 1)
    need(not field.is_category, "A category column has no steps.")
    need(query.steps == possible_steps(schema, field), "Its steps are not those that the column's bounds give.")


RULES: Rules = {
    **HEAD_COUNT,
    **BOUNDING,
    **MARGINALS,
    RowsByStep: Rule(("table",), _rows_by_step, lambda query: len(query.steps)),
}
