"""The queries that an owner answers for a joint order, each with its check."""

from mechanisms.privacy.made_columns import (
    MOST_SCORE,
    Change,
    Course,
    Distance,
    End,
    Gap,
    Level,
    Made,
    Phase,
    Position,
    Previous,
    Rarest,
)
from mechanisms.privacy.views import Viewed
from mechanisms.products.synthetic_table.certainties import joint as certainties
from mechanisms.products.synthetic_table.steps import RowsByStep, possible_steps
from mechanisms.releases import query_rules
from mechanisms.schema.domains import MAX_COLUMNS
from mechanisms.schema.model import Schema


def _rows_by_step(query: RowsByStep, schema: Schema) -> None:
    query_rules.check_bound(query)
    (field,) = query_rules.check_columns([query.column], schema, 1)
    query_rules.need(not field.is_category, "A category column has no steps.")
    query_rules.need(
        query.steps == possible_steps(schema, field), "Its steps are not those that the column's bounds give."
    )


def _viewed(query: Viewed, schema: Schema) -> None:
    view, inner = query.view, query.query
    query_rules.need(view.kept is None, "Its view must show every column.")
    query_rules.need(len(view.made) <= MAX_COLUMNS, f"It may make at most {MAX_COLUMNS} columns.")
    for made in view.made:
        query_rules.need(made.of_person or not view.of_people, "A view of people takes only columns of people.")
        _check_made(made, schema)
    names = [field.name for field in view.schema(schema).fields]
    query_rules.need(len(set(names)) == len(names), "It makes a column twice.")
    query_rules.need(type(inner) in RULES, "Its own query is not one that a synthetic table asks.")
    if isinstance(inner, Viewed):
        # Each made column could otherwise be an order, which takes a sort and is kept, however narrow the table.
        is_plain = all(isinstance(made, Distance | Phase) for made in inner.view.made) and not inner.view.of_people
        query_rules.need(
            view.of_people and is_plain, "A view within a view may only make phases and distances of people."
        )
    RULES[type(inner)].check(inner, view.schema(schema))


def _check_made(made: Made, schema: Schema) -> None:
    if isinstance(made, Level | Rarest | Previous | Change):
        query_rules.check_axes([made.axis], schema)
    if isinstance(made, Level) and made.scores:
        query_rules.need(len(made.scores) == made.axis.size(schema), "It needs a score for each cell.")
        query_rules.within("scores", [score or 0 for score in made.scores], -MOST_SCORE, MOST_SCORE)
    if isinstance(made, Course | End | Gap | Phase):
        query_rules.check_columns([made.column], schema, 1)
    if isinstance(made, Rarest | Position | Gap | Previous | Change) and made.order is not None:
        query_rules.check_columns([made.order], schema, 1)
    if isinstance(made, Distance):
        fields = query_rules.check_columns([made.anchor, made.follower], schema, 2)
        query_rules.need(not any(field.is_category for field in fields), "Categories have no distance.")


def _passes(query: Viewed) -> int:
    return RULES[type(query.query)].passes(query.query) + query_rules.PASSES_OF_A_SORT


RULES: query_rules.Rules = {
    **query_rules.HEAD_COUNT,
    **query_rules.BOUNDING,
    **query_rules.MARGINALS,
    **certainties.RULES,
    RowsByStep: query_rules.Rule(("table",), _rows_by_step, lambda query: len(query.steps)),
    Viewed: query_rules.Rule(("table",), _viewed, _passes),
}
