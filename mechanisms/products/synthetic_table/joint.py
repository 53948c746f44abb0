"""The queries that an owner answers for a joint order, each with its check."""

from mechanisms.products.synthetic_table.steps import RowsByStep, possible_steps
from mechanisms.releases import query_rules
from mechanisms.schema.model import Schema


def _rows_by_step(query: RowsByStep, schema: Schema) -> None:
    query_rules.check_bound(query)
    (field,) = query_rules.check_columns([query.column], schema, 1)
    query_rules.need(not field.is_category, "A category column has no steps.")
    query_rules.need(
        query.steps == possible_steps(schema, field), "Its steps are not those that the column's bounds give."
    )


RULES: query_rules.Rules = {
    **query_rules.HEAD_COUNT,
    **query_rules.BOUNDING,
    **query_rules.MARGINALS,
    RowsByStep: query_rules.Rule(("table",), _rows_by_step, lambda query: len(query.steps)),
}
